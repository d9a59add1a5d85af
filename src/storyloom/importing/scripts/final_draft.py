"""Reads a Final Draft file as a script's elements."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from storyloom.errors import StoryloomError, first_line
from storyloom.importing.scripts.elements import (
    OUTLINE,
    Element,
    ElementKind,
    element_of,
    kind_of_style,
    left_out,
    title_page,
)
from storyloom.story.readers.other_kinds import is_heading
from storyloom.story.styled_text import Style, StyledText, joined


def final_draft_elements(file: Path, text: str) -> Iterator[Element]:
    try:
        root = ElementTree.fromstring(text.strip())
    except ElementTree.ParseError as error:
        raise StoryloomError(f"{file} is damaged: {first_line(error)}.") from None
    if root.tag != "FinalDraft":
        raise StoryloomError(f"{file} is XML, but not from Final Draft, so it cannot be imported.")
    lines = [_words(paragraph) for paragraph in root.iterfind("TitlePage/Content/Paragraph")]
    yield from title_page([line for line in lines if line])
    for note in root.iter("ScriptNote"):
        yield left_out(OUTLINE, " ".join(map(_words, note.iter("Paragraph"))))
    kind: ElementKind = "action"
    for outer in root.iterfind("Content/Paragraph"):
        for summary in outer.iterfind("SceneProperties/Summary/Paragraph"):
            yield left_out(OUTLINE, _words(summary))
        for paragraph in (outer, *outer.findall("DualDialogue/Paragraph")):
            kind = _kind(paragraph, kind_before=kind)
            if kind == "left out":
                yield left_out(OUTLINE, _words(paragraph))
            else:
                yield from _elements(kind, paragraph)


def _kind(paragraph: ElementTree.Element, kind_before: ElementKind) -> ElementKind:
    paragraph_type = paragraph.get("Type", "Action").lower()
    kind = kind_of_style(paragraph_type)
    if paragraph_type == "general":
        kind = "heading" if is_heading(_words(paragraph)) else "action"
    if kind == "action" and paragraph.get("Alignment") == "Center":
        return "note"
    if kind:
        return kind
    # It is a template's own type.
    if kind_before in ("character", "parenthetical"):
        return "dialogue"
    return "note" if "act" in paragraph_type.split() else "action"


def _elements(kind: ElementKind, paragraph: ElementTree.Element) -> Iterator[Element]:
    # Final Draft stores the letters as they were typed, and shows these in capitals.
    is_in_capitals = kind == "heading" or (kind == "shot" and not _words(paragraph)[:2].isupper())
    runs = []
    for run in paragraph.findall("Text"):
        styles = run.get("Style", "").split("+")
        text = run.text or ""
        if is_in_capitals or "AllCaps" in styles:
            text = text.upper()
        if "Strikeout" in styles:
            yield left_out("struck-out text", text)
        else:
            is_italic = "Italic" in styles or "Underline" in styles
            runs.append(StyledText.of(text, Style(is_italic, is_bold="Bold" in styles)))
    yield element_of(kind, joined(runs), paragraph.get("Number", ""))


def _words(paragraph: ElementTree.Element) -> str:
    return "".join(run.text or "" for run in paragraph.findall("Text")).strip()
