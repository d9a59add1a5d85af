"""Which model drew a picture, told by its contents rather than by where it lies."""

import hashlib
import json
from pathlib import Path

from storyloom.builtin import MODEL_FOLDER
from storyloom.conditioning.shot import Defaults
from storyloom.record import Record

_SAMPLES, _SAMPLE_BYTES = 32, 2**16


class ModelInfo(Record):
    name: str
    """As `--model` takes it."""
    fingerprint: str
    defaults: Defaults


def public_name(model: str) -> str:
    """A name that gives away nothing of the user's disk."""
    return Path(model).name if Path(model).is_absolute() else model


def fingerprint(model: str) -> str:
    """A hub id itself, or a hash of a folder's configs and of samples spread over its weights."""
    folder = MODEL_FOLDER if model == "builtin" else Path(model)
    if not (folder / "model_index.json").is_file():
        return model
    digest = hashlib.sha256()
    for part in sorted(json.loads((folder / "model_index.json").read_bytes())):
        for file in sorted((folder / Path(part).name).glob("[!.]*")):
            if file.suffix in (".json", ".txt", ".safetensors", ".bin") and file.is_file():
                size = file.stat().st_size
                digest.update(f"{part}/{file.name}:{size}".encode())
                with file.open("rb") as stream:
                    for offset in range(0, size, max(_SAMPLE_BYTES, size // _SAMPLES)):
                        stream.seek(offset)
                        digest.update(stream.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:16]
