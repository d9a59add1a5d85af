"""Records which model and add-ons drew a picture."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from storyloom.builtin import MODEL_FOLDERS
from storyloom.files.digests import Digests
from storyloom.files.record import Record
from storyloom.planning.shot import ModelDefaults
from storyloom.story import Settings

Fingerprint = dict[str, str]
"""A digest for the model, and for each kind of add-on in use."""


class DetectedSettings(Record):
    """The preset, prediction type and embedding words, which are detected if they are not set."""

    asked: str
    """Their values in the settings, as JSON."""
    found: str
    """Their values after detection from the model's files."""
    inputs: str | None = None
    """A digest of the names and files that they were detected from. Early projects have none."""


class ModelInfo(Record):
    name: str
    """The model's name, as `--model` takes it."""
    defaults: ModelDefaults
    digests: dict[str, str] = Field(default_factory=dict)
    """The last known digest of each local path, and the pinned commit of each hub id."""
    reading: DetectedSettings
    """The settings that were detected when the model was last inspected."""

    def detected_for(self, settings: Settings) -> str:
        """Returns the detected values, or the requested ones if the settings have since changed."""
        asked = requested_settings(settings)
        return self.reading.found if asked == self.reading.asked else asked

    def was_read_from(self, settings: Settings, digests: Digests) -> bool:
        """Whether these settings and files are the recorded reading's, as far as is known."""
        if requested_settings(settings) != self.reading.asked:
            return False
        if self.reading.inputs:
            return self.reading.inputs == reading_inputs(settings, digests)
        files = {digests.digest(file) for file in _read_files(settings)}
        same_name = public_name(self.name) == public_name(settings.model_name)
        return same_name and files <= {*self.digests.values()}


def reading_inputs(settings: Settings, digests: Digests) -> str:
    """Digests the names and contents of the files from which a preset is detected."""
    files = [(public_name(file), digests.digest(file)) for file in _read_files(settings)]
    return hashlib.sha256(repr(files).encode()).hexdigest()[:16]


def _read_files(settings: Settings) -> list[str]:
    loras = [lora.source for lora in settings.lora or () if lora.weight]
    return loras if settings.model in MODEL_FOLDERS else [settings.model_at_revision, *loras]


def requested_settings(settings: Settings) -> str:
    words = [embedding.word for embedding in settings.embedding or ()]
    return json.dumps([settings.preset, settings.prediction, words])


def public_name(model: str) -> str:
    """Returns the model's name without its folders, so that shared pictures reveal no paths."""
    return Path(model).name if Path(model).is_absolute() else model


def fingerprint(settings: Settings, digests: Digests, detected: str) -> Fingerprint:
    def joined(parts: Sequence[tuple[str, object]]) -> str | None:
        pairs = [(digests.digest(source), detail) for source, detail in parts]
        return hashlib.sha256(repr(pairs).encode()).hexdigest()[:16] if parts else None

    bundled = MODEL_FOLDERS.get(settings.model_name)
    model = str(bundled) if bundled else settings.model_at_revision
    loras = [(lora.source, lora.weight) for lora in settings.lora or () if lora.weight]
    by_part = {
        "model": (Digests() if bundled else digests).digest(model),
        "config": settings.config and digests.digest(settings.config),
        "VAE": settings.vae and digests.digest(settings.vae),
        "LoRAs": joined(loras),
        "embeddings": joined([(embedding.source, None) for embedding in settings.embedding or ()]),
        "reading": detected,
    }
    return {part: digest for part, digest in by_part.items() if digest}
