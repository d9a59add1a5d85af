"""Decides which keys of a story file are read in any case, and which are kept as typed."""

from storyloom.errors import KeyPath

_NAMED = ("characters", "places", "things")
_TRANSLATED = ("title", "author", "dedication", "copyright", "blurb", "caption", "alt")


def key_in_data(typed: str, parent: KeyPath) -> str:
    """Storyloom's keys are lower-cased. Names, speakers and languages are the author's words."""
    if _holds_names(parent) or _holds_languages(parent) or _field(parent) == "regions":
        return typed
    return typed.lower()


def comparable_key(typed: str, parent: KeyPath) -> str:
    """Two keys of a mapping for which this is equal are the same key, given twice."""
    return typed if _holds_names(parent) else typed.lower()


def _holds_names(parent: KeyPath) -> bool:
    holds_speakers = "dialogue" in parent[2:][-2:]
    return holds_speakers or _field(parent) in _NAMED


def _holds_languages(parent: KeyPath) -> bool:
    is_in_a_speech = "dialogue" in parent[2:]
    return is_in_a_speech or _field(parent) in _TRANSLATED


def _field(key: KeyPath) -> str | int | None:
    """Returns the last part of a key, unless that is a name, as for a character called `title`."""
    if not key or (len(key) > 1 and key[-2] in _NAMED):
        return None
    return key[-1]
