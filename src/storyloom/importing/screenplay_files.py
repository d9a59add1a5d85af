"""Reads Fountain and Final Draft as one list of a screenplay's elements."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from screenplay_tools.fountain.parser import Parser

from storyloom.errors import StoryloomError, first_line
from storyloom.importing.source_files import is_xml
from storyloom.story.readers.document import error_on_line
from storyloom.story.readers.other_kinds import BYLINE, HEADING
from storyloom.story.text import MAX_LENGTH, on_one_line, single_spaced, with_plain_spaces

_TITLE_KEY = re.compile(r"(?i)(?:title|credit|authors?|source|draft date|date|contact|notes?) *:")
_FINAL_DRAFT = {"scene heading": "heading", "general": "action", "lyrics": "dialogue"}
_KINDS = ("heading", "shot", "action", "character", "parenthetical", "dialogue", "transition")
_PRINTED = ("title", "author", "dialogue")
_EMPHASIS = re.compile(r"(?<!\\)(?<![^\W_])(\*{1,3}|_)([^\s*_](?:[^*_]*[^\s*_\\])?)\1")


class Element(NamedTuple):
    kind: str
    """title, author, heading, shot, action, character, parenthetical, dialogue or transition."""
    text: str
    number: str = ""


def screenplay_elements(file: Path, text: str) -> list[Element]:
    found = _final_draft(file, text) if is_xml(text) else _fountain(file, text)
    elements = []
    for kind, typed, number in found:
        words = on_one_line(typed) if kind in _PRINTED else single_spaced(typed)
        if words:
            elements.append(Element(kind, words, number))
    return elements


def _fountain(file: Path, text: str) -> Iterator[Element]:
    for number, line in enumerate(text.split("\n"), 1):
        if len(line) > MAX_LENGTH:
            raise error_on_line(file, number, f"this line has over {MAX_LENGTH} characters.")
    text = _without_notes(file, text)
    lines = [_plain(line) for line in text.split("\n")]
    if not _TITLE_KEY.match(with_plain_spaces(text)):
        # The library takes `FADE IN:` or any other `words:` on the first line for a title page.
        lines.insert(0, "")
    marked = "\n".join(_for_parser(lines, index) for index in range(len(lines)))
    parser = Parser()
    # An empty synopsis ends a speech, which the library would go on with after a parenthetical.
    parser.add_lines(re.sub(r"(?m)^( *\(.*\)\n\n)", r"\1=\n\n", marked).split("\n"))
    for entry in parser.script.titleEntries:
        key = entry.key.lower().rstrip("s")
        if key in ("title", "author"):
            yield Element(key, entry.text)
    for element in parser.script.elements:
        kind = element.type.value.lower()
        if kind == "character":
            extension = f" ({element.extension})" if element.extension else ""
            yield Element(kind, element.name + extension)
        elif kind == "heading":
            yield Element(kind, element.text, element.scene_number or "")
        elif kind == "action":
            for paragraph in re.split(r"\n\s*\n", element.text):
                yield Element(kind, paragraph)
        elif kind in ("dialogue", "lyric"):
            yield Element("dialogue", element.text)
        elif kind in ("parenthetical", "transition"):
            yield Element(kind, element.text)


def _without_notes(file: Path, text: str) -> str:
    """Removes cut text, which is between /* and */, and notes, which are between [[ and ]]."""
    text = re.sub(r"(?s)/\*.*?(\*/|\Z)", lambda cut: "" if cut[1] else "/*", text)
    if "/*" in text:
        raise StoryloomError(f"{file} has a /* with no */, which would hide the rest of it.")
    return re.sub(r"\[\[(?:(?!\n\n|\[\[)[^]])*\]\]", "", text).strip()


def _plain(line: str) -> str:
    """Removes emphasis, and spaces that the library would read as more dialogue."""
    for _ in range(3):  # bold, italic and underline can be nested
        line = _EMPHASIS.sub(r"\2", line)
    line = line.replace("\\*", "*").replace("\\_", "_")
    return re.sub(r"[ \t]{5,}", "    ", line).rstrip() if line != "  " else line


def _for_parser(lines: list[str], index: int) -> str:
    """Marks a speaker such as ÉLISE with @, since the library knows only A to Z as capitals."""
    if lines[index - 1].strip():
        return lines[index]
    # The library knows a heading or a speaker by its ordinary spaces.
    line = with_plain_spaces(lines[index])
    name = line.partition("(")[0].strip()
    has_speech = index + 1 < len(lines) and lines[index + 1].strip()
    if has_speech and name.isupper() and not name[0].isascii():
        return f"@{line.strip()}"
    return line


def _final_draft(file: Path, text: str) -> Iterator[Element]:
    """screenplay-tools would drop dual dialogue, and any text after a change of style."""
    try:
        root = ElementTree.fromstring(text.strip())
    except ElementTree.ParseError as error:
        raise StoryloomError(f"{file} is damaged: {first_line(error)}.") from None
    if root.tag != "FinalDraft":
        raise StoryloomError(f"{file} is XML, but not from Final Draft, so it cannot be imported.")
    yield from _title_page(root)
    kind = ""
    for outer in root.iterfind("Content/Paragraph"):
        dual_dialogue = [
            paragraph
            for dual in outer.findall("DualDialogue")
            for paragraph in dual.findall("Paragraph")
        ]
        for paragraph in (outer, *dual_dialogue):
            words = _words(paragraph)
            kind = _kind(paragraph.get("Type", "Action").lower(), words, kind_before=kind)
            yield Element(kind, words, paragraph.get("Number", ""))


def _title_page(root: ElementTree.Element) -> Iterator[Element]:
    lines = [words for words in map(_words, root.iterfind("TitlePage/Content/Paragraph")) if words]
    if lines:
        yield Element("title", lines[0])
    for line, following in pairwise([*lines, ""]):
        for typed in (line, f"{line} {following}"):
            byline = BYLINE.fullmatch(with_plain_spaces(typed))
            if byline:
                yield Element("author", typed[byline.start(1) :])
                return


def _kind(paragraph_type: str, words: str, kind_before: str) -> str:
    if paragraph_type == "general" and HEADING.match(with_plain_spaces(words)):
        return "heading"
    kind = _FINAL_DRAFT.get(paragraph_type, paragraph_type)
    if kind in _KINDS:
        return kind
    # It is a template's own type.
    if kind_before in ("character", "parenthetical"):
        return "dialogue"
    return "transition" if "act" in kind.split() else "action"


def _words(paragraph: ElementTree.Element) -> str:
    return "".join(run.text or "" for run in paragraph.findall("Text")).strip()
