"""Reads YAML with every scalar as a string, so that `1984` and `no` stay as they were typed."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from storyloom.errors import KeyPath, StoryloomError, excerpt
from storyloom.story.readers.document import Document
from storyloom.story.readers.keys import comparable_key, key_in_data
from storyloom.story.readers.yaml_spacing import with_plain_spacing

_MAX_DEPTH = 8
_MAX_VALUES = 40_000
_MAX_CHARACTERS = 2_000_000
_NULLS = ("", "~", "null", "Null", "NULL")
_QUOTE_IT = "put the whole text in quotes"
_ADVICE = f"Check the indentation; if text has : # [ {{ * @ % or a quote, {_QUOTE_IT}."


def looks_like_yaml(text: str) -> bool:
    return bool(re.search(r"(?im)^characters *: *(?:$|[{#])", text))


def parse_yaml(text: str, path: Path, advice: str = _ADVICE) -> Document:
    text = with_plain_spacing(text)
    document = Document(path)
    try:
        _Reader(text, document).read()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        begun = error.context_mark.line + 1 if error.context_mark else line
        since = f" {error.context} from line {begun}" if begun != line else ""
        if re.match(r" *\t", "".join(text.split("\n")[line - 1 : line])):
            advice = "Indent with spaces, not tabs."
        raise document.error(line, f"{error.problem}{since}. {advice}") from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise document.error(line, "there is a control character here. Remove it.") from None
    return document


class _Reader:
    """Builds data from parser events, so that limits hold before a whole file is parsed."""

    def __init__(self, text: str, document: Document) -> None:
        self._text, self._document = text, document
        self._events: Iterator[Any] = yaml.parse(text, yaml.CBaseLoader)
        self._anchors: dict[str, tuple[object, int, int]] = {}
        self._unused: dict[str, Any] = {}
        self._values = self._characters = 0

    def read(self) -> None:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (data := self._value(event, ())) is not None:
                if self._document.data is not None:
                    raise self._error(event, "a second story starts here. Keep one to a file.")
                self._document.data = data
        for anchor in self._unused.values():
            raise self._error(anchor, f"YAML would drop the word after a leading &; {_QUOTE_IT}.")
        if self._document.data is None:
            raise StoryloomError(f"{self._document.path} is empty.")

    def _value(self, event: Any, location: KeyPath) -> object:
        self._document.lines.setdefault(location, _line(event))
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if len(location) > _MAX_DEPTH:
            raise self._error(event, f"this is nested more than {_MAX_DEPTH} deep.")
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self._error(event, f"YAML reads a leading ! as a tag; {_QUOTE_IT}.")
        values, characters = self._values, self._characters
        self._count(event, 1, len(getattr(event, "value", "")))
        value: object
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            items = (self._value(item, (*location, n)) for n, item in enumerate(self._children()))
            value = ["" if item is None else item for item in items]
        else:
            value = self._mapping(location)
        if event.anchor:
            size = self._values - values, self._characters - characters
            self._anchors[event.anchor] = (value, *size)
            if isinstance(value, str):
                self._unused[event.anchor] = event
        return value

    def _scalar(self, event: Any) -> str | None:
        text: str = event.value
        if event.style:  # quoted, or a block
            return text
        # `door #4` would lose its number to a comment. A real comment has a space after its #.
        if cut := re.compile(r"[ \t]+#[^\s#].*").match(self._text, event.end_mark.index):
            raise self._error(
                event,
                f"YAML would drop {excerpt(cut[0].strip())} as a comment. If it is part of your "
                f"text, {_QUOTE_IT}; if not, put a space after the #.",
            )
        typed = self._text[event.start_mark.index : event.end_mark.index]
        if item := re.search(r"\n *- ", typed):
            line = _line(event) + typed.count("\n", 0, item.end())
            message = "this dash is indented too far, so YAML joins it to the line above."
            raise self._document.error(line, message)
        return None if text in _NULLS else text

    def _mapping(self, location: KeyPath) -> dict[str, object]:
        mapping: dict[str, object] = {}
        merged: dict[str, object] = {}
        lines: dict[str, int] = {}
        for event in self._children():
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error(event, f"a key should be a plain word here; {_QUOTE_IT}.")
            name = event.value.strip()
            key = key_in_data(name, location)
            same = comparable_key(name, location)
            if same in lines:
                message = f"the key {excerpt(name)} is already on line {lines[same]}. Keep one."
                raise self._error(event, message)
            lines[same] = self._document.lines[(*location, key)] = _line(event)
            following = next(self._events)
            value = self._value(following, (*location, key))
            if value is None and following.start_mark.index == following.end_mark.index:
                self._refuse_stray_words(event)
            if key == "<<" and isinstance(value, dict):
                merged = value
            else:
                mapping[key] = value
        return merged | mapping

    def _refuse_stray_words(self, key: Any) -> None:
        """Raises for text like `{prompt: wet, cold}`, where YAML reads `cold` as an empty key."""
        if not re.compile(r"\s*:").match(self._text, key.end_mark.index):
            message = f"YAML ends your text at the comma before {excerpt(key.value)}; {_QUOTE_IT}."
            raise self._error(key, message)

    def _alias(self, event: Any) -> object:
        if event.anchor not in self._anchors:
            raise self._error(event, f"YAML reads a leading * as an alias; {_QUOTE_IT}.")
        value, values, characters = self._anchors[event.anchor]
        self._unused.pop(event.anchor, None)
        self._count(event, values, characters)
        return value

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _count(self, event: Any, values: int, characters: int) -> None:
        self._values += values
        self._characters += characters
        if self._values > _MAX_VALUES or self._characters > _MAX_CHARACTERS:
            most = f"{_MAX_VALUES} values and {_MAX_CHARACTERS} characters"
            message = f"the story is too large: with aliases expanded it may have {most}."
            raise self._error(event, message)

    def _error(self, event: Any, message: str) -> StoryloomError:
        return self._document.error(_line(event), message)


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
