"""Rejects models with missing weights, which transformers would fill with random values."""

from pathlib import Path
from typing import Any

from storyloom.errors import StoryloomError


def load_complete(model_class: Any, location: str | Path, label: str, **options: object) -> Any:
    model, report = model_class.from_pretrained(location, output_loading_info=True, **options)
    if report["missing_keys"]:
        raise StoryloomError(f"{label} lacks {len(report['missing_keys'])} of its weights")
    return model


def check_complete(model: Any, label: str) -> Any:
    """Raises if weights are on the meta device, where from_single_file leaves missing ones."""
    missing = sum(weight.is_meta for weight in model.parameters())
    if missing:
        raise StoryloomError(f"{label} lacks {missing} of its weights")
    return model
