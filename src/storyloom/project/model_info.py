"""Which model, with which add-ons, drew a picture."""

import hashlib
import json
from pathlib import Path

from pydantic import Field

from storyloom.builtin import MODEL_FOLDER
from storyloom.files.digests import Digests
from storyloom.files.record import Record
from storyloom.planning.shot import ModelDefaults
from storyloom.story import Settings

Fingerprint = dict[str, str]
"""A digest for the model, and for each kind of add-on in use."""


class DetectedSettings(Record):
    """The preset, the prediction and the embeddings' words, which files decide if left out."""

    asked: str
    found: str


class ModelInfo(Record):
    name: str
    """As `--model` takes it."""
    defaults: ModelDefaults
    digests: dict[str, str] = Field(default_factory=dict)
    """By location: what each file last held, and the commit that each hub id is pinned to."""
    reading: DetectedSettings

    def reading_for(self, settings: Settings) -> str:
        """Without the model, settings that have changed can only be taken as they stand."""
        asked = asked_of(settings)
        return self.reading.found if asked == self.reading.asked else asked


def asked_of(settings: Settings) -> str:
    words = [own.word for own in settings.embedding or ()]
    return json.dumps([settings.preset, settings.prediction, words])


def public_name(model: str) -> str:
    """A name that gives away nothing of the user's disk."""
    return Path(model).name if Path(model).is_absolute() else model


def fingerprint(settings: Settings, digests: Digests, reading: str) -> Fingerprint:
    def joined(parts: list[tuple[str, object]]) -> str | None:
        digests = [(digests.digest(source), detail) for source, detail in parts]
        return hashlib.sha256(repr(digests).encode()).hexdigest()[:16] if parts else None

    model = str(MODEL_FOLDER) if settings.model == "builtin" else settings.model_at_revision
    found = {
        "model": (Digests() if settings.model == "builtin" else digests).digest(model),
        "config": settings.config and digests.digest(settings.config),
        "VAE": settings.vae and digests.digest(settings.vae),
        "LoRAs": joined(
            [(lora.source, lora.weight) for lora in settings.lora or () if lora.weight]
        ),
        "embeddings": joined([(own.source, None) for own in settings.embedding or ()]),
        "reading": reading,
    }
    return {part: digest for part, digest in found.items() if digest}
