"""Chooses the reader for a story file. To add a format, write its file and list it here."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from storyloom.errors import StoryloomError
from storyloom.story.readers.decoding import decoded
from storyloom.story.readers.document import Document
from storyloom.story.readers.json_file import looks_like_json, parse_json
from storyloom.story.readers.other_kinds import BINARY_KINDS, needs_import, refuse_other_kinds
from storyloom.story.readers.text_file import parse_text
from storyloom.story.readers.yaml_file import looks_like_yaml, parse_yaml
from storyloom.story.readers.yaml_spacing import with_plain_spacing
from storyloom.story.text import with_plain_spaces

MAX_BYTES = 1_000_000


@dataclass(frozen=True)
class Reader:
    endings: tuple[str, ...]
    recognises: Callable[[str], bool]
    """Whether a text is in this format. It decides for a .txt file or an unknown ending."""
    parse: Callable[[str, Path], Document]


READERS = (
    Reader((".json",), looks_like_json, parse_json),
    Reader((".yaml", ".yml"), looks_like_yaml, parse_yaml),
    Reader((), lambda _: True, parse_text),
)
# No reader lists .txt, since editors add it to story.yaml without being asked.
STORY_ENDINGS = (*(ending for reader in READERS for ending in reader.endings), ".txt")


def read_document(path: Path, *, already_drawn: bool = False) -> Document:
    """Reads a story file of any supported format into plain data.

    A file that is `already_drawn` stays its project's story, even if it looks like a manuscript.
    """
    ending = path.suffix.lower()
    if ending in BINARY_KINDS and path.is_file():
        raise needs_import(path, BINARY_KINDS[ending])
    if ending == ".fdx":  # it may well be over the limit for a story file
        raise needs_import(path, "screenplay")
    text = plain_lines(read_text(path))
    if text.startswith("{\\rtf"):
        raise StoryloomError(f"{path} is rich text. Save it as plain text.")
    parse = _reader_for(path, text).parse
    if not already_drawn and not is_story_data(path, text):
        refuse_other_kinds(path, text)
    document = parse(text, path)
    if isinstance(document.data, dict):
        document.data.pop("$schema", None)
    return document


def is_yaml(path: Path, text: str) -> bool:
    return _reader_for(path, text).parse is parse_yaml


def is_story_data(path: Path, text: str) -> bool:
    """Whether a file is YAML or JSON, rather than some kind of plain text."""
    return _reader_for(path, text).parse is not parse_text


def _reader_for(path: Path, text: str) -> Reader:
    for reader in READERS:
        if path.suffix.lower() in reader.endings:
            return reader
    return next(reader for reader in READERS if reader.recognises(with_plain_spaces(text)))


def as_typed(text: str) -> str:
    """Returns a YAML file's text as it was before pasting or saving changed its spacing."""
    return with_plain_spacing(plain_lines(text))


def plain_lines(text: str) -> str:
    """Removes code fences and normalises line ends, keeping the line numbers."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return re.sub(r"(?m)^```\w*[ \u00a0]*$", "", text)


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise StoryloomError(f"Cannot read the story file {path}: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise StoryloomError(f"{path} is larger than 1 MB, the limit for a story file.")
    return decoded(data, path)
