"""Reads a JSON story with the YAML reader, so that it gets the same limits and line numbers."""

import json
import re
from pathlib import Path

from storyloom.story.readers.document import Document
from storyloom.story.readers.yaml_file import parse_yaml


def looks_like_json(text: str) -> bool:
    return bool(re.match(r'\s*\{\s*"', text))


def parse_json(text: str, path: Path) -> Document:
    # JSON escapes an emoji as two surrogates, which YAML refuses.
    escape = r"\\\\|(\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})"
    text = re.sub(escape, lambda m: json.loads(f'"{m[1]}"') if m[1] else m[0], text, flags=re.I)
    if comment := re.search(r"(?m)^[ \t]*/[/*]", text):
        line = text.count("\n", 0, comment.end()) + 1
        raise Document(path).error(line, "JSON has no comments. Remove this one, or use YAML.")
    advice = "Check the commas, brackets and straight quotes."
    return parse_yaml(text.replace("\t", " "), path, advice)
