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
    marked_indent = None
    has_marked_scene = False
    for number, typed in enumerate(text.splitlines(), 1):
        line = typed.strip()
        if not line or _HEADING_OR_RULE.fullmatch(line):
            continue
        if len(items) > MAX_SCENES + 1:
            raise document.error(number, f"a story may have at most {MAX_SCENES} scenes.")
        line = line.replace("**", "")
        if _HEADING_OR_RULE.fullmatch(line):
            continue
        indent = len(typed) - len(typed.lstrip())
        marker = _MARKER.match(line)
        words = line[marker.end() :] if marker else line
        label = _LABEL.fullmatch(line)
        if label:
            key = (label[1] or "title").lower()
            words = label[2] or label[3] or ""
            most_items_before = 0 if key == "character" else 1
            if key in head or len(items) > most_items_before:
                advice = "Text files have a title, style and character once, before the scenes."
                raise document.error(number, f"this reads as a {key}. {advice}")
            if key != "character":
                head[key] = words
                document.lines[(key,)] = number
                continue
            if not words:
                continue
        if not marker and marked_indent is not None and indent > marked_indent:
            items[-1] += " " + words  # a list item that runs over its line
            if len(items[-1]) > MAX_LENGTH:
                raise document.error(number, f"this item runs over {MAX_LENGTH} characters.")
            continue
        document.lines[("scenes", len(items) - 1) if items else ("characters",)] = number
        if marker and items:
            has_marked_scene = True
        marked_indent = indent if marker else None
        items.append(with_plain_spaces(words))
    if len(items) < 2:
        raise StoryloomError(f"{path} has no scenes. Write the character, then a scene a line.")
    character, *scenes = items
    if not has_marked_scene:
        scenes = _without_bare_numbers(scenes)
    document.data = {**head, "characters": {character: character}, "scenes": scenes}
    return document


def _without_bare_numbers(scenes: list[str]) -> list[str]:
    """A bare number is part of the scene (`3 kites`), unless the lines count up from 1."""
    counts_up = all(scene.startswith(f"{number} ") for number, scene in enumerate(scenes, 1))
    if counts_up and len(scenes) > 1:
        return [scene.partition(" ")[2] for scene in scenes]
    return scenes
