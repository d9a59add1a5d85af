"""Reads YAML with every scalar as a string, so that `1984` and `no` stay as they were typed."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from storyloom.errors import KeyPath, StoryloomError, excerpt
from storyloom.story.readers.document import MAX_DEPTH, MAX_VALUES, Document
from storyloom.story.readers.keys import Keys
from storyloom.story.readers.yaml_spacing import with_plain_spacing

_MAX_CHARACTERS = 2_000_000
_NULLS = ("", "~", "null", "Null", "NULL")
_QUOTE_IT = "put the whole text in quotes"
_ADVICE = f"Check the indentation; if text has : # [ {{ * @ % or a quote, {_QUOTE_IT}."
# `door #4` would lose its number to a comment. A real comment has a space after its #.
_DOUBTFUL_COMMENT = re.compile(r"[ \t]+#[^\s#].*")
_COLON = re.compile(r"\s*:")


def looks_like_yaml(text: str) -> bool:
    return bool(re.search(r"(?m)^(?i:characters) *: *(?:$|[{#])|^series: ", text))


def parse_yaml(text: str, path: Path) -> Document:
    text = with_plain_spacing(text)
    document = Document(path)
    try:
        _Reader(text, document).read()
    except yaml.MarkedYAMLError as error:
        raise _explained(error, text, document) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise document.error(line, "there is a control character here. Remove it.") from None
    return document


def _explained(error: yaml.MarkedYAMLError, text: str, document: Document) -> StoryloomError:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    first_line = error.context_mark.line + 1 if error.context_mark else line
    fault = error.problem
    if first_line != line:
        fault = f"{fault} {error.context} from line {first_line}"
    typed = "".join(text.split("\n")[line - 1 : line])
    advice = "Indent with spaces, not tabs." if typed.lstrip(" ").startswith("\t") else _ADVICE
    return document.error(line, f"{fault}. {advice}")


class _Anchored(NamedTuple):
    """A value that an alias can repeat, and how much each repeat counts towards the limits."""

    value: object
    values: int
    characters: int


class _Reader:
    """Builds data from parser events, so that limits hold before a whole file is parsed."""

    def __init__(self, text: str, document: Document) -> None:
        self._text = text
        self._document = document
        self._events: Iterator[Any] = yaml.parse(text, yaml.CBaseLoader)
        self._anchored: dict[str, _Anchored] = {}
        self._unused_anchors: dict[str, Any] = {}
        self._values = 0
        self._characters = 0

    def read(self) -> None:
        for event in self._events:
            if not isinstance(event, yaml.NodeEvent):
                continue
            data = self._value(event, ())
            if data is None:
                continue
            if self._document.data is not None:
                raise self._error(event, "a second story starts here. Keep one to a file.")
            self._document.data = data
        if self._unused_anchors:
            first = next(iter(self._unused_anchors.values()))
            raise self._error(first, f"YAML would drop the word after a leading &; {_QUOTE_IT}.")
        if self._document.data is None:
            raise StoryloomError(f"{self._document.path} is empty.")

    def _value(self, event: Any, key: KeyPath) -> object:
        self._document.lines.setdefault(key, _line(event))
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if len(key) > MAX_DEPTH:
            raise self._error(event, f"this is nested more than {MAX_DEPTH} deep.")
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self._error(event, f"YAML reads a leading ! as a tag; {_QUOTE_IT}.")
        values_before = self._values
        characters_before = self._characters
        self._count(event, 1, len(getattr(event, "value", "")))
        value: object
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._sequence(key)
        else:
            value = self._mapping(key)
        if event.anchor:
            self._anchored[event.anchor] = _Anchored(
                value, self._values - values_before, self._characters - characters_before
            )
            if isinstance(value, str):
                self._unused_anchors[event.anchor] = event
        return value

    def _scalar(self, event: Any) -> str | None:
        text: str = event.value
        if event.style:  # quoted, or a block
            return text
        comment = _DOUBTFUL_COMMENT.match(self._text, event.end_mark.index)
        if comment:
            raise self._error(
                event,
                f"YAML would drop {excerpt(comment[0].strip())} as a comment. If it is part of "
                f"your text, {_QUOTE_IT}; if not, put a space after the #.",
            )
        typed = self._text[event.start_mark.index : event.end_mark.index]
        dash = re.search(r"\n *- ", typed)
        if dash:
            line = _line(event) + typed.count("\n", 0, dash.end())
            sentence = "this dash is indented too far, so YAML joins it to the line above."
            raise self._document.error(line, sentence)
        return None if text in _NULLS else text

    def _sequence(self, parent: KeyPath) -> list[object]:
        items = []
        for index, event in enumerate(self._children()):
            item = self._value(event, (*parent, index))
            items.append("" if item is None else item)
        return items

    def _mapping(self, parent: KeyPath) -> dict[str, object]:
        mapping: dict[str, object] = {}
        merged: dict[str, object] = {}
        keys = Keys(self._document, parent)
        for event in self._children():
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error(event, f"a key should be a plain word here; {_QUOTE_IT}.")
            key = keys.read(event.value, _line(event))
            following = next(self._events)
            value = self._value(following, (*parent, key))
            if value is None and following.start_mark.index == following.end_mark.index:
                self._refuse_stray_words(event)
            if key == "<<" and isinstance(value, dict):
                merged = value
            else:
                mapping[key] = value
        return merged | mapping

    def _refuse_stray_words(self, key: Any) -> None:
        """Raises for text like `{prompt: wet, cold}`, where YAML reads `cold` as an empty key."""
        if not _COLON.match(self._text, key.end_mark.index):
            sentence = f"YAML ends your text at the comma before {excerpt(key.value)}; {_QUOTE_IT}."
            raise self._error(key, sentence)

    def _alias(self, event: Any) -> object:
        if event.anchor not in self._anchored:
            raise self._error(event, f"YAML reads a leading * as an alias; {_QUOTE_IT}.")
        anchored = self._anchored[event.anchor]
        self._unused_anchors.pop(event.anchor, None)
        self._count(event, anchored.values, anchored.characters)
        return anchored.value

    def _children(self) -> Iterator[Any]:
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            yield event

    def _count(self, event: Any, values: int, characters: int) -> None:
        self._values += values
        self._characters += characters
        if self._values > MAX_VALUES or self._characters > _MAX_CHARACTERS:
            most = f"{MAX_VALUES} values and {_MAX_CHARACTERS} characters"
            sentence = f"the story is too large: with aliases expanded it may have {most}."
            raise self._error(event, sentence)

    def _error(self, event: Any, sentence: str) -> StoryloomError:
        return self._document.error(_line(event), sentence)


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
