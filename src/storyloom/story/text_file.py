"""A story as plain text: the character on the first line, then a scene a line."""

import re
from pathlib import Path

from storyloom.errors import StoryloomError
from storyloom.story.document import Document

_MARKER = re.compile(
    r"[-*+\u2013\u2014]\s+|[\u2022\u25e6\u25aa\u00b7\uf0b7]\s*|-(?=[^\W\d])"
    r"|(?:scene|page|shot|panel)\s*\d+\s*[-.:)\u2013\u2014]\s*"
    r"|\(?\d{1,4}[.)](?!\d)\s*|\d{1,4}(?::\s+|\t\s*|\s+[-\u2013\u2014]\s+)",
    re.IGNORECASE,
)
_LABEL = re.compile(r"(title|style|character)\s*:\s*(.*)|#+\s+(.*)", re.IGNORECASE)
_FURNITURE = re.compile(r"#*\s*scenes\s*:?|[-=_*]{3,}", re.IGNORECASE)


def parse_text(text: str, path: Path, most_lines: int) -> Document:
    document = Document(path)
    head: dict[str, str] = {}
    scenes: list[str] = []
    marked_indent = None
    for number, typed in enumerate(text.split("\n"), 1):
        if not (line := typed.strip()) or _FURNITURE.fullmatch(line):
            continue
        if len(scenes) > most_lines:
            raise document.fault(number, f"a story may have at most {most_lines} scenes.")
        indent, marker = len(typed) - len(typed.lstrip()), _MARKER.match(line)
        words = line[marker.end() :] if marker else line
        if label := _LABEL.fullmatch(line):
            key = (label[1] or "title").lower()
            if key in head or scenes:
                advice = "Text files have a title, style and character once, before the scenes."
                raise document.fault(number, f"this reads as a {key}. {advice}")
            head[key], document.lines[key,] = label[2] or label[3] or "", number
        elif not head.get("character"):
            head["character"], document.lines["characters",] = words, number
        elif not marker and marked_indent is not None and indent > marked_indent:
            scenes[-1] += " " + words  # a list item that runs over its line
        else:
            document.lines["scenes", len(scenes)] = number
            scenes.append(words)
            marked_indent = indent if marker else None
    if not scenes:
        raise StoryloomError(f"{path} has no scenes. Write the character, then a scene a line.")
    character = head.pop("character")
    document.data = {**head, "characters": {character: character}, "scenes": _unnumbered(scenes)}
    return document


def _unnumbered(scenes: list[str]) -> list[str]:
    """A bare number is part of the scene (`3 kites`), unless the scenes count up from 1."""
    if len(scenes) > 1 and all(s.startswith(f"{n} ") for n, s in enumerate(scenes, 1)):
        return [scene.split(" ", 1)[1] for scene in scenes]
    return scenes
