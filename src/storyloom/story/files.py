"""From a path to a document."""

import json
import re
from pathlib import Path

from storyloom.errors import StoryloomError
from storyloom.story.document import Document
from storyloom.story.text_file import parse_text
from storyloom.story.yaml_file import parse_json, parse_yaml

MAX_BYTES = 1_000_000
MAX_SCENES = 1000
STARTER = Path(__file__).with_name("starter.yaml")
_YAML = (".yaml", ".yml")
STORY_ENDINGS = (*_YAML, ".json", ".txt")


def read_document(path: Path) -> Document:
    """The file as plain data, whichever of the formats it is written in."""
    text, ending = as_typed(read_text(path)), path.suffix.lower()
    if text.startswith("{\\rtf"):
        raise StoryloomError(f"{path} is rich text. Save it as plain text.")
    # Editors add .txt to story.yaml unasked, so what is inside counts as well as the ending.
    if ending == ".json" or (ending not in _YAML and re.match(r'\s*\{\s*"', text)):
        document = parse_json(text, path)
    elif is_yaml(path, text):
        document = parse_yaml(text, path)
    else:
        document = parse_text(text, path, MAX_SCENES)
    if isinstance(document.data, dict):
        document.data.pop("$schema", None)
    return document


def is_yaml(path: Path, text: str) -> bool:
    return path.suffix.lower() in _YAML or bool(re.search(r"(?im)^characters *: *(?:$|[{#])", text))


def as_typed(text: str) -> str:
    """Undo what copying from a page or a chat adds, keeping every line's number."""
    text = re.sub(r"\r\n?", "\n", text).replace("\u00a0", " ")
    return re.sub(r"(?m)^```\w* *$", "", text)


def read_text(path: Path) -> str:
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
        if data.startswith(b"PK"):
            raise StoryloomError(f"{path} is a document or archive. Save it as text.") from None
        line = data.count(b"\n", 0, error.start) + 1
        raise Document(path).fault(line, "this is not UTF-8 text. Save it as UTF-8.") from None
