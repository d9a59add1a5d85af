"""From a path to a document."""

import json
import re
from pathlib import Path

from storyloom.errors import StoryloomError
from storyloom.story.document import Document
from storyloom.story.yaml_file import parse_yaml

MAX_BYTES = 1_000_000


def read_document(path: Path) -> Document:
    return parse_yaml(_as_typed(_read_text(path)), path)


def _as_typed(text: str) -> str:
    """Undo what copying from a page or a chat adds, keeping every line's number."""
    text = re.sub(r"\r\n?", "\n", text).replace("\u00a0", " ")
    return re.sub(r"(?m)^```\w* *$", "", text)


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise StoryloomError(f"Cannot read the story file {path}: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise StoryloomError(f"{path} is larger than 1 MB, the limit for a story file.")
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Document(path).fault(line, "this is not UTF-8 text. Save it as UTF-8.") from None
