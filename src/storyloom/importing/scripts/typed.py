"""Tells what each line of a screenplay is, in Fountain, plain text or a word processor's file."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from storyloom.importing.documents.blocks import PAGE_BREAK, Block
from storyloom.importing.scripts.elements import (
    OUTLINE,
    PAGE_MARKS,
    Element,
    ElementKind,
    element_of,
    is_omitted,
    is_transition,
    kind_of_style,
    left_out,
)
from storyloom.importing.scripts.framing import is_camera_line
from storyloom.importing.scripts.lines import Line, opens_the_script, script_lines
from storyloom.story.readers.other_kinds import COMIC_PAGE, is_heading
from storyloom.story.styled_text import styled

_CUE_INDENT = 10
"""A speaker is at least so many characters further in than the action is."""
_CHARACTERS_IN_AN_INCH = 10
_IN_A_SPEECH = ("character", "parenthetical", "dialogue")
_SENTENCE_END = re.compile(r"(?:[.!?:\u2026\u2014]|--)[\"'\u201d\u2019)]*$")
_FOUNTAIN_MARKS: dict[ElementKind, str] = {
    "heading": ".",
    "shot": "!!",
    "action": "!",
    "character": "@",
    "note": ">",
    "left out": "=",
}


@dataclass
class _Paragraph:
    kind: ElementKind
    lines: list[str]


def typed_elements(file: Path, text: str, is_wrapped: bool = True) -> Iterator[Element]:
    """`is_wrapped` says whether a paragraph may run over several lines."""
    elements, lines = script_lines(file, text)
    yield from elements
    for paragraph in _Reader(lines, is_wrapped).paragraphs():
        typed = " ".join(paragraph.lines)
        if paragraph.kind != "left out":
            yield element_of(paragraph.kind, styled(typed))
        else:
            yield left_out(PAGE_MARKS if COMIC_PAGE.fullmatch(typed) else OUTLINE, typed)


def has_script_styles(blocks: Sequence[Block]) -> bool:
    return {"character", "dialogue"} <= {kind_of_style(block.style_name) for block in blocks}


def document_text(blocks: Sequence[Block]) -> str:
    """Writes a document as Fountain, with a mark for each paragraph whose style says what it is."""
    is_styled = has_script_styles(blocks)
    lines = []
    has_begun = False
    for block in blocks:
        # Only the page break that ends a title page means anything.
        has_break = PAGE_BREAK in block.text and not has_begun
        if has_break and block.text.startswith(PAGE_BREAK):
            lines.append(PAGE_BREAK)
        text = "\n".join(line.strip() for line in document_lines(block)).strip()
        kind = kind_of_style(block.style_name)
        if not is_styled:
            lines += document_lines(block)
        elif text and kind in ("dialogue", "parenthetical"):
            lines.append(text)
        elif text:
            lines += ["", _marked(kind, text)]
        has_begun = has_begun or kind == "heading" or opens_the_script(block.text.strip())
        if has_break and not has_begun and not block.text.startswith(PAGE_BREAK):
            lines.append(PAGE_BREAK)
    return "\n".join(lines)


def document_lines(block: Block) -> list[str]:
    indent = " " * round(block.indent * _CHARACTERS_IN_AN_INCH)
    return [indent + line.as_markdown() for line in block.styled.without(PAGE_BREAK).split("\n")]


def _marked(kind: ElementKind | None, text: str) -> str:
    if kind in ("heading", "shot"):  # their styles show them in capitals
        text = text.upper()
    plain = styled(text).text
    if kind is None or is_heading(plain) or is_transition(plain):
        return text
    return _FOUNTAIN_MARKS[kind] + text


def _begins_a_scene(text: str) -> bool:
    return is_heading(text) or is_omitted(text)


def _is_cue(text: str) -> bool:
    name, bracket, rest = text.rstrip("^ ").partition("(")
    if bracket and not rest.endswith(")"):
        return False
    return re.sub(r"\bMa?c(?=[A-Z])", "", name).isupper() and not is_camera_line(name.strip())


def _forced(line: Line) -> _Paragraph | None:
    """Reads the sign with which Fountain begins a line to say what it is."""
    typed = line.typed
    if typed.startswith("!!"):
        return _Paragraph("shot", [typed[2:]])
    if typed.startswith(("#", "=")):
        return _Paragraph("left out", [typed.strip("#= ")])
    if typed.startswith(">"):
        return _Paragraph("note", [typed[1:].removesuffix("<")])
    if typed.startswith(".") and line.plain[1:2].isalnum():
        return _Paragraph("heading", [typed[1:]])
    if typed.startswith("!"):
        return _Paragraph("action", [typed[1:]])
    if typed.startswith("@"):
        return _Paragraph("character", [typed[1:]])
    if typed.startswith("~"):
        return _Paragraph("dialogue", [typed[1:]])
    return None


class _Reader:
    def __init__(self, lines: list[Line], is_wrapped: bool) -> None:
        self._lines = lines
        self._is_wrapped = is_wrapped
        # A heading's number may stand in the margin.
        indents = [line.indent for line in lines if not _begins_a_scene(line.plain)]
        self._margin = min(indents, default=0)
        openings = [
            following
            for line, following in pairwise(lines)
            if is_heading(line.plain) or is_heading(following.plain) or _is_cue(following.plain)
        ]
        # Text that was copied from a PDF, or typed in Word, may have no empty lines.
        self._has_gaps = 2 * sum(line.is_after_gap for line in openings) >= len(openings)

    def paragraphs(self) -> list[_Paragraph]:
        paragraphs = [_Paragraph("note", [])]
        edge = Line("", "", is_after_gap=True)
        padded = [edge, *self._lines, edge]
        for before, line, following in zip(padded, padded[1:], padded[2:], strict=False):
            last = paragraphs[-1]
            if self._goes_on_speaking(last.kind, before, line, following):
                _add_spoken(paragraphs, line)
                continue
            is_apart = line.is_after_gap or not self._has_gaps or last.kind != "action"
            paragraph = _forced(line) or self._unforced(line, following, is_apart)
            if paragraph.kind == last.kind == "action" and self._goes_on(before, line):
                last.lines += paragraph.lines
            else:
                paragraphs.append(paragraph)
        return paragraphs

    def _unforced(self, line: Line, following: Line, is_apart: bool) -> _Paragraph:
        kind: ElementKind = "action"
        if line.plain == "OMITTED":  # with no number, it may be about the heading above it
            kind = "note"
        elif _begins_a_scene(line.plain) and (is_apart or line.plain.isupper()):
            kind = "heading"
        elif is_transition(line.plain) and is_apart:
            kind = "note"
        elif COMIC_PAGE.fullmatch(line.plain) and line.plain[-1].isdigit():
            kind = "left out"
        elif is_apart and self._is_speaker(line, following):
            kind = "character"
        return _Paragraph(kind, [line.typed])

    def _is_speaker(self, line: Line, following: Line) -> bool:
        if not following.plain or not _is_cue(line.plain):
            return False
        if _begins_a_scene(following.plain) and following.plain.isupper():
            return False
        is_laid_out = line.indent >= self._margin + _CUE_INDENT and following.indent > self._margin
        if following.is_after_gap:
            return is_laid_out and following.indent < line.indent
        return self._has_gaps or is_laid_out or not _SENTENCE_END.search(line.plain[-1])

    def _goes_on(self, before: Line, line: Line) -> bool:
        """Whether a line belongs to the same paragraph as the line before it."""
        if line.is_after_gap:
            return False
        return self._has_gaps or (self._is_wrapped and not _SENTENCE_END.search(before.plain))

    def _goes_on_speaking(
        self, kind: ElementKind, before: Line, line: Line, following: Line
    ) -> bool:
        if kind not in _IN_A_SPEECH:
            return False
        if line.is_after_gap:
            is_awaited = kind != "dialogue" and line.indent > self._margin
            return is_awaited and not self._is_speaker(line, following)
        if self._has_gaps or kind == "character":
            return True
        if _begins_a_scene(line.plain) or is_transition(line.plain):
            return False
        if self._is_speaker(line, following) and line.indent >= before.indent:
            return False
        if before.indent > self._margin:
            return line.indent > self._margin
        return kind == "parenthetical" or line.plain[0] == "(" or self._goes_on(before, line)


def _add_spoken(paragraphs: list[_Paragraph], line: Line) -> None:
    last = paragraphs[-1]
    is_bracket_open = last.kind == "parenthetical" and ")" not in last.lines[-1]
    if is_bracket_open and ")" in line.plain:
        last.lines.append(line.typed)
    elif line.plain.startswith("(") and ")" not in line.plain[:-1]:
        paragraphs.append(_Paragraph("parenthetical", [line.typed]))
    elif last.kind == "dialogue":
        last.lines.append(line.typed.removeprefix("~"))
    else:
        paragraphs.append(_Paragraph("dialogue", [line.typed.removeprefix("~")]))
