"""Reads a plain text story: the character on the first line, then one scene on each line."""

import re
from pathlib import Path

from storyloom.errors import StoryloomError
from storyloom.story.readers.document import Document
from storyloom.story.text import MAX_LENGTH, MAX_SCENES, with_plain_spaces

_BULLET = r"[-*+\u2013\u2014]\s+|[\u2022\u25e6\u25aa\u00b7\uf0b7]\s*|-(?=[^\W\d])"
_NUMBERED = r"(?:scene|page|shot|panel)\s*\d+"
_NUMBER = (
    rf"{_NUMBERED}\s*[-.:)\u2013\u2014]\s*|\(?\d{{1,4}}[.)\u3001](?!\d)\s*|\(?[a-z]\)\s+"
    r"|\d{1,4}(?::\s+|\t\s*|\s+[-\u2013\u2014]\s+)"
)
_MARKER = re.compile(f"(?:{_BULLET})?(?:{_NUMBER})|{_BULLET}", re.IGNORECASE)
_LABEL = re.compile(r"(title|style|character)s?\s*:\s*(.*)|#+\s+(.*)", re.IGNORECASE)
_HEADING_OR_RULE = re.compile(rf"#*\s*(?:scenes|{_NUMBERED})\s*[.:]?|[-=_*]{{3,}}", re.IGNORECASE)


def parse_text(text: str, path: Path) -> Document:
    document = Document(path)
    head: dict[str, str] = {}
    items: list[str] = []  # the character, then the scenes
    marked_indent, any_marked = None, False
    for number, typed in enumerate(text.splitlines(), 1):
        if not (line := typed.strip()) or _HEADING_OR_RULE.fullmatch(line):
            continue
        if len(items) > MAX_SCENES + 1:
            raise document.error(number, f"a story may have at most {MAX_SCENES} scenes.")
        if _HEADING_OR_RULE.fullmatch(line := line.replace("**", "")):
            continue
        indent, marker = len(typed) - len(typed.lstrip()), _MARKER.match(line)
        words = line[marker.end() :] if marker else line
        if label := _LABEL.fullmatch(line):
            key, words = (label[1] or "title").lower(), label[2] or label[3] or ""
            if key in head or len(items) > (key != "character"):
                advice = "Text files have a title, style and character once, before the scenes."
                raise document.error(number, f"this reads as a {key}. {advice}")
            if key != "character":
                head[key], document.lines[key,] = words, number
            if key != "character" or not words:
                continue
        if not marker and marked_indent is not None and indent > marked_indent:
            items[-1] += " " + words  # a list item that runs over its line
            if len(items[-1]) > MAX_LENGTH:
                raise document.error(number, f"this item runs over {MAX_LENGTH} characters.")
            continue
        document.lines[("scenes", len(items) - 1) if items else ("characters",)] = number
        any_marked |= bool(marker and items)
        marked_indent = indent if marker else None
        items.append(words)
    if len(items) < 2:
        raise StoryloomError(f"{path} has no scenes. Write the character, then a scene a line.")
    character, *scenes = items
    # A bare number is part of the scene (`3 kites`), unless the lines count up from 1.
    counted = all(with_plain_spaces(scene).startswith(f"{n} ") for n, scene in enumerate(scenes, 1))
    if counted and len(scenes) > 1 and not any_marked:
        scenes = [with_plain_spaces(scene).split(" ", 1)[1] for scene in scenes]
    document.data = {**head, "characters": {character: character}, "scenes": scenes}
    return document
