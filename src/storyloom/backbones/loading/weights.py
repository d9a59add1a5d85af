"""Load models whole. Left alone, transformers fills what a file lacks with random weights."""

from pathlib import Path
from typing import Any

from storyloom.errors import StoryloomError


def load_complete(kind: Any, location: str | Path, called: str, **options: object) -> Any:
    model, report = kind.from_pretrained(location, output_loading_info=True, **options)
    if report["missing_keys"]:
        raise StoryloomError(f"{called} lacks {len(report['missing_keys'])} of its weights")
    return model


def check_complete(model: Any, called: str) -> Any:
    """From a single file, diffusers leaves what is lacking with no values at all."""
    if lacking := sum(weight.is_meta for weight in model.parameters()):
        raise StoryloomError(f"{called} lacks {lacking} of its weights")
    return model
