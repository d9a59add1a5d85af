"""Reads a JSON story with every scalar as a string, as the YAML reader does."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from storyloom.errors import KeyPath, StoryloomError
from storyloom.story.readers.document import MAX_DEPTH, MAX_VALUES, Document
from storyloom.story.readers.keys import Keys
from storyloom.story.text import NO_BREAK_SPACE

_STRING = r'"(?:[^"\\]|\\.)*+"?'
# Editing by hand leaves a comma after the last item, and pasting leaves non-breaking spaces.
_STRING_OR_LEFTOVER = re.compile(rf"({_STRING})|,(?=\s*[\]}}])|{NO_BREAK_SPACE}", re.DOTALL)
_START_OF_KEY_OR_VALUE = re.compile(rf"{_STRING}|[\[{{]|[^\s,:\]}}]+", re.DOTALL)
_TOO_DEEP = f"this is nested more than {MAX_DEPTH} deep."


def looks_like_json(text: str) -> bool:
    return bool(re.match(r'\s*\{\s*"', text))


def parse_json(text: str, path: Path) -> Document:
    document = Document(path)
    text = _STRING_OR_LEFTOVER.sub(lambda match: match[1] or " ", text)
    if text.strip() in ("", "null"):
        raise StoryloomError(f"{path} is empty.")
    try:
        # An object becomes a tuple of pairs, so that a repeated key is not lost.
        parsed = json.loads(
            text,
            object_pairs_hook=tuple,
            parse_int=str,
            parse_float=str,
            parse_constant=str,
            strict=False,
        )
    except json.JSONDecodeError as error:
        raise document.error(error.lineno, _explained(error)) from None
    except RecursionError:
        raise document.error(1, _TOO_DEEP) from None
    document.data = _Reader(text, document).value(parsed, ())
    return document


def _explained(error: json.JSONDecodeError) -> str:
    if error.doc.startswith(("//", "/*", "#"), error.pos):
        return "JSON has no comments. Remove this one, or use YAML."
    fault = error.msg.removesuffix(" at").removesuffix(" starting")
    return f"{fault}, at column {error.colno}. Check the commas, brackets and straight quotes."


class _Reader:
    """Goes through parsed JSON in the order of its text, which gives the line of each value."""

    def __init__(self, text: str, document: Document) -> None:
        self._document = document
        self._lines = _lines_of_keys_and_values(text)
        self._values = 0

    def value(self, parsed: object, key: KeyPath) -> object:
        line = next(self._lines)
        self._document.lines.setdefault(key, line)
        self._values += 1
        if len(key) > MAX_DEPTH:
            raise self._document.error(line, _TOO_DEEP)
        if self._values > MAX_VALUES:
            sentence = f"the story is too large: it may have {MAX_VALUES} values."
            raise self._document.error(line, sentence)
        if isinstance(parsed, tuple):
            return self._mapping(parsed, key)
        if isinstance(parsed, list):
            items = [self.value(item, (*key, index)) for index, item in enumerate(parsed)]
            return ["" if item is None else item for item in items]
        if isinstance(parsed, bool):
            return json.dumps(parsed)
        return parsed

    def _mapping(self, pairs: tuple[tuple[str, object], ...], parent: KeyPath) -> dict[str, object]:
        keys = Keys(self._document, parent)
        mapping = {}
        for typed, parsed in pairs:
            key = keys.read(typed, next(self._lines))
            mapping[key] = self.value(parsed, (*parent, key))
        return mapping


def _lines_of_keys_and_values(text: str) -> Iterator[int]:
    line = 1
    counted_to = 0
    for match in _START_OF_KEY_OR_VALUE.finditer(text):
        line += text.count("\n", counted_to, match.start())
        counted_to = match.start()
        yield line
