"""Reads the paragraphs of an OpenDocument text."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from storyloom.importing.documents.blocks import LAST_COLUMN, PAGE_BREAK, Block, Cell, Omitted
from storyloom.importing.documents.office_paragraphs import (
    MAX_BASE_STYLES,
    POINTS_IN_INCH,
    Content,
    Unseen,
    block_style,
    paragraph_blocks,
)
from storyloom.story.styled_text import Style, StyledText

_MOST_SPACES = 1000
_PARAGRAPHS = ("text:p", "text:h")
_MARKS = {"text:tab": " ", "text:line-break": "\n"}
_LEFT_OUT = {
    "text:note": "footnotes",
    "office:annotation": "comments",
    "text:deletion": "tracked deletions",
    "text:ruby-text": "pronunciation guides",
    "text:hidden-text": "hidden text",
    "text:table-of-content": "the table of contents",
}
_NO_TEXT = ("office:change-info", "dc:creator", "dc:date", "text:note-citation")
_POINTS_IN = {"in": POINTS_IN_INCH, "cm": 28.346, "mm": 2.8346, "pt": 1, "pc": 12}

_Properties = dict[str, str]


def open_document_blocks(file: Path, omitted: Omitted) -> Iterator[Block]:
    from odfdo import Document

    document = Document(file)
    reader = _Reader(document, omitted)
    page = 1
    for block in reader.blocks(document.body):
        for _ in range(block.text.count(PAGE_BREAK)):
            yield from reader.boxes_on_page.pop(page, ())
            page += 1
        yield block
    for page in sorted(reader.boxes_on_page):
        yield from reader.boxes_on_page[page]


class _Reader:
    def __init__(self, document: Any, omitted: Omitted) -> None:
        self.boxes_on_page: dict[int, list[Block]] = defaultdict(list)
        """The text boxes that are anchored to a page. A file has them before all its text."""
        self._omitted = omitted
        self._styles: dict[tuple[str, str], Any] = {}
        for family in ("paragraph", "text"):
            for style in document.get_styles(family):
                if style.name:  # a family's defaults have none
                    self._styles[family, style.name] = style
        self._inherited: dict[tuple[str, str], tuple[list[str], _Properties]] = {}

    def blocks(self, container: Any, cell: Cell | None = None) -> Iterator[Block]:
        for child in container.children:
            page = child.get_attribute("text:anchor-page-number")
            if child.tag in _LEFT_OUT:
                self._omitted.append((_LEFT_OUT[child.tag], _all_text(child)))
            elif child.get_attribute("text:display") == "none":
                self._omitted.append(("hidden text", _all_text(child)))
            elif child.tag in _PARAGRAPHS:
                yield from self._paragraph(child, cell)
            elif child.tag == "table:table-row":
                yield from self._row(child)
            elif page and container.tag == "office:text":
                self.boxes_on_page[int(page)] += self.blocks(child)
            elif child.tag not in _NO_TEXT:
                yield from self.blocks(child, cell)

    def _row(self, row: Any) -> Iterator[Block]:
        identity = object()
        column = 0
        end_of_span = 0
        for element in row.children:
            repeats = _count(element, "table:number-columns-repeated")
            is_covered = element.tag == "table:covered-table-cell"
            if not is_covered:
                end_of_span = column + _count(element, "table:number-columns-spanned")
            blocks = list(self.blocks(element, Cell(identity, column)))
            if not is_covered or any(block.text for block in blocks):
                yield from blocks
            else:
                # What no cell on its left covers, a cell above it does.
                first = max(column, end_of_span)
                for covered in range(first, min(column + repeats, LAST_COLUMN)):
                    yield Block("", cell=Cell(identity, covered, is_merged_upward=True))
            column += repeats

    def _paragraph(self, paragraph: Any, cell: Cell | None) -> Iterator[Block]:
        names, properties = self._style("paragraph", paragraph)
        empty = Block(
            "",
            block_style([*names, "heading"] if paragraph.tag == "text:h" else names),
            cell,
            style_name=next(iter(names), ""),
            indent=_points(properties.get("fo:margin-left", "")) / POINTS_IN_INCH,
            space_above=_points(properties.get("fo:margin-top", "")),
            space_below=_points(properties.get("fo:margin-bottom", "")),
        )
        font = properties
        if empty.style != "body":  # a heading's bold is the look of headings, not emphasis
            font = properties | {"fo:font-weight": "normal", "fo:font-style": "normal"}
        content = list(self._content(paragraph, font))
        if properties.get("fo:break-before") == "page":
            content.insert(0, StyledText.of(PAGE_BREAK))
        if properties.get("fo:break-after") == "page":
            content.append(StyledText.of(PAGE_BREAK))
        yield from paragraph_blocks(empty, content, self._omitted)

    def _content(self, element: Any, font: _Properties) -> Iterator[Content]:
        if element.text:
            yield _in_font(element.text, font)
        for child in element.children:
            if child.tag == "text:s":
                count = min(int(child.get_attribute("text:c") or 1), _MOST_SPACES)
                yield _in_font(" " * count, font)
            elif child.tag in _MARKS:
                yield _in_font(_MARKS[child.tag], font)
            elif child.tag in _LEFT_OUT:
                yield Unseen(_LEFT_OUT[child.tag], _all_text(child))
            elif child.tag.startswith("draw:"):
                yield from (block for block in self.blocks(child) if block.text)
            else:
                yield from self._content(child, font | self._style("text", child)[1])
            if child.tail:
                yield _in_font(child.tail, font)

    def _style(self, family: str, element: Any) -> tuple[list[str], _Properties]:
        """The names of the element's style and its bases, and the properties of them all."""
        key = (family, element.get_attribute("text:style-name"))
        if key in self._inherited:
            return self._inherited[key]
        chain: list[Any] = []
        style = self._styles.get(key)
        while style is not None and len(chain) < MAX_BASE_STYLES:
            chain.append(style)
            style = self._styles.get((family, style.parent_style))
        properties: _Properties = {}
        for link in reversed(chain):
            for area in link.children:
                properties |= area.attributes
        # An automatic style holds one paragraph's own formatting, under a name such as P1.
        named = [link for link in chain if link.parent.tag != "office:automatic-styles"]
        names = [link.name.replace("_20_", " ") for link in named]
        self._inherited[key] = (names, properties)
        return names, properties


def _count(element: Any, attribute: str) -> int:
    return max(1, int(element.get_attribute(attribute) or 1))


def _in_font(text: str, font: _Properties) -> Content:
    if font.get("text:display") == "none":
        return Unseen("hidden text", text)
    if font.get("style:text-line-through-style", "none") != "none":
        return Unseen("struck-out text", text)
    is_italic = font.get("fo:font-style") in ("italic", "oblique")
    is_bold = font.get("fo:font-weight") in ("bold", "600", "700", "800", "900")
    return StyledText.of(text, Style(is_italic, is_bold))


def _all_text(element: Any) -> str:
    parts = [element.text or ""]
    for child in element.children:
        if child.tag not in _NO_TEXT:
            parts.append(_all_text(child))
        if child.tag in _PARAGRAPHS or child.tag in _MARKS:
            parts.append(" ")
        parts.append(child.tail or "")
    return "".join(parts)


def _points(length: str) -> float:
    measure = re.fullmatch(r"(\d*\.?\d+)(in|cm|mm|pt|pc)", length)
    return float(measure[1]) * _POINTS_IN[measure[2]] if measure else 0
