"""Merges two edits of a scene's dialogue, where one only placed balloons or translated speeches."""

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
    if len(placed_speeches) != len(old_speeches):
        return None
    if not all(map(_says_the_same, old_speeches, placed_speeches)):
        return None
    if any(_places(speech) for speech in (*old_speeches, *new_speeches)):
        return None

    merged = list(reworded)
    matcher = SequenceMatcher(None, _words(old_speeches), _words(new_speeches))
    for _, start, stop, new_start, new_stop in matcher.get_opcodes():
        pairs = zip(range(start, stop), range(new_start, new_stop), strict=False)
        for old_index, index in pairs:
            placed_speech = placed_speeches[old_index]
            new = new_speeches[index]
            is_translated = _text(placed_speech) != _text(old_speeches[old_index])
            if placed_speech.name == new.name and (is_translated or _places(placed_speech)):
                text = _with_translations(old_speeches[old_index], placed_speech, new)
                merged[index] = {"speaker": new.speaker, "text": text, **_places(placed_speech)}
    return merged


def _text(speech: Speech) -> Any:
    return speech.model_dump()["text"]


def _says_the_same(old: Speech, placed: Speech) -> bool:
    text = _text(placed)
    is_translated = isinstance(text, dict) and _text(old) in text.values()
    return old.speaker == placed.speaker and (text == _text(old) or is_translated)


def _with_translations(old: Speech, placed: Speech, new: Speech) -> Any:
    """The new words take the place of the old ones, in whichever language those were."""
    text = _text(placed)
    if text == _text(old) or not isinstance(_text(new), str):
        return _text(new)
    return {
        language: _text(new) if words == _text(old) else words for language, words in text.items()
    }


def _speeches(dialogue: Any) -> Sequence[Speech]:
    return TypeAdapter(Dialogue).validate_python(dialogue or ())


def _words(speeches: Sequence[Speech]) -> list[str]:
    return [speech.model_dump_json(include={"speaker", "text"}) for speech in speeches]


def _places(speech: Speech) -> dict[str, list[str]]:
    points = {"balloon": speech.balloon, "tail": speech.tail}
    return {key: [str(fraction) for fraction in point] for key, point in points.items() if point}
