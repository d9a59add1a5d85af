"""Load a transformers model whole. Left alone, it fills what a file lacks with random weights."""

from pathlib import Path
from typing import Any

from storyloom.errors import StoryloomError


def load_whole(kind: Any, location: str | Path, called: str, **options: object) -> Any:
    model, report = kind.from_pretrained(location, output_loading_info=True, **options)
    if report["missing_keys"]:
        raise StoryloomError(f"{called} lacks {len(report['missing_keys'])} of its weights")
    return model
