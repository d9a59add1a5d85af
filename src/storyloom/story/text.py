"""The validated string types that a story's fields use."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from storyloom.errors import KeyPath, StoryloomError
from storyloom.story.problems import StoryProblem

MAX_LENGTH = 5000
MAX_SCENES = 1000
_DEEPER_THAN_ANY_STORY = 10
NO_BREAK_SPACE = "\u00a0"

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
# Word processors and web pages leave these behind; they show nothing but would cost tokens.
_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff]")
_BREAKING_SPACES = re.compile(r"[^\S\u00a0\u2007\u202f]+")


def with_plain_spaces(text: str) -> str:
    """Returns text of the same length, for rules that look for an ordinary space."""
    return text.replace(NO_BREAK_SPACE, " ")


def on_one_line(text: str) -> str:
    """Makes each run of spaces and line ends one space, but keeps the non-breaking spaces."""
    return _BREAKING_SPACES.sub(" ", text).strip()


def single_spaced(text: str) -> str:
    """Makes each run of spaces of any kind, and of line ends, one ordinary space."""
    return " ".join(text.split())


def half_characters(data: object, key: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Yields each lone surrogate in any key or value, with its place. No file can hold one."""
    if len(key) > _DEEPER_THAN_ANY_STORY:
        return
    if isinstance(data, str):
        for surrogate in _SURROGATE.findall(data):
            yield key, surrogate
    elif isinstance(data, Mapping):
        for name, value in data.items():
            yield from half_characters(name, (*key, str(name)))
            yield from half_characters(value, (*key, str(name)))
    elif isinstance(data, list | tuple):
        for index, item in enumerate(data):
            yield from half_characters(item, (*key, index))


def _tidy(text: str) -> str:
    if len(text) > MAX_LENGTH:
        raise ValueError(f"this has {len(text)} characters, and the limit is {MAX_LENGTH}.")
    control = _CONTROL.search(text)
    if control:
        raise ValueError(f"this has the control character U+{ord(control[0]):04X}. Remove it.")
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).strip()


def _not_empty(text: str) -> str:
    if not text:
        raise StoryloomError("this is empty.", StoryProblem.EMPTY_TEXT)
    return text


def _lower_case(name: Any) -> Any:
    return name.strip().lower() if isinstance(name, str) else name


Lower = BeforeValidator(_lower_case)
"""Accepts one of a list of names in any case."""

Paragraphs = Annotated[str, AfterValidator(_tidy)]
PrintedLine = Annotated[Paragraphs, AfterValidator(on_one_line)]
PrintedPhrase = Annotated[PrintedLine, AfterValidator(_not_empty)]
Line = Annotated[Paragraphs, AfterValidator(single_spaced)]
"""A name, or words for the model. Neither depends on which kind of space was typed."""
Phrase = Annotated[Line, AfterValidator(_not_empty)]
