"""Lets a story file open although it sets a field that storyloom no longer has."""

from typing import Any

from storyloom.errors import at_setting, warn

_REMOVED = ("anchor.tracing",)


def without_removed_fields(changes: dict[str, Any]) -> dict[str, Any]:
    """Returns a story's `set` without those fields, and warns of each."""
    kept: dict[str, Any] = {}
    for key, value in changes.items():
        if isinstance(value, dict):
            kept[key] = {name: inner for name, inner in value.items() if _exists(f"{key}.{name}")}
        elif _exists(key):
            kept[key] = value
    return kept


def _exists(key: str) -> bool:
    if key.strip().lower() not in _REMOVED:
        return True
    warn(
        f"{key} no longer exists, so new pictures are drawn without it. Remove it: "
        "the pictures that were drawn with it stay done.",
        where=at_setting("set"),
    )
    return False
