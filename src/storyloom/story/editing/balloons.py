"""Merges two edits of a scene's dialogue, where one of them only placed its balloons."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

from pydantic import TypeAdapter, ValidationError

from storyloom.story.dialogue import Dialogue, Speech


def with_balloons_kept(base: Any, placed: Any, reworded: Any) -> list[Any] | None:
    """Returns `reworded` with the balloons of `placed`, or None if those edits cannot be joined."""
    if not isinstance(reworded, list):
        return None
    try:
        old_speeches = _speeches(base)
        placed_speeches = _speeches(placed)
        new_speeches = _speeches(reworded)
    except ValidationError:  # one is half written
        return None
    if _words(placed_speeches) != _words(old_speeches):
        return None
    if any(_places(speech) for speech in (*old_speeches, *new_speeches)):
        return None

    merged = list(reworded)
    matcher = SequenceMatcher(None, _words(old_speeches), _words(new_speeches))
    for _, start, stop, new_start, new_stop in matcher.get_opcodes():
        indices = range(new_start, new_stop)
        for speech, index in zip(placed_speeches[start:stop], indices, strict=False):
            new = new_speeches[index]
            if _places(speech) and speech.name == new.name:
                text = new.model_dump()["text"]
                merged[index] = {"speaker": new.speaker, "text": text, **_places(speech)}
    return merged


def _speeches(dialogue: Any) -> Sequence[Speech]:
    return TypeAdapter(Dialogue).validate_python(dialogue or ())


def _words(speeches: Sequence[Speech]) -> list[str]:
    return [speech.model_dump_json(include={"speaker", "text"}) for speech in speeches]


def _places(speech: Speech) -> dict[str, list[str]]:
    points = {"balloon": speech.balloon, "tail": speech.tail}
    return {key: [str(fraction) for fraction in point] for key, point in points.items() if point}
