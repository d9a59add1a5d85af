"""Reads the paragraphs of a Word file."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from storyloom.importing.documents.blocks import PAGE_BREAK, Block, Cell, Omitted
from storyloom.importing.documents.office_paragraphs import (
    MAX_BASE_STYLES,
    POINTS_IN_INCH,
    Content,
    Unseen,
    block_style,
    paragraph_blocks,
)
from storyloom.story.styled_text import Style, StyledText

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_TWIPS_IN_POINT = 20
_MOST_EMPTY_LINES = 3
_MARKS = {"tab": " ", "ptab": " ", "cr": "\n", "noBreakHyphen": "-"}
_NO_TEXT = ("pPr", "rPr", "moveFrom", "Fallback")
_LEFT_OUT = {"del": "tracked deletions", "rt": "pronunciation guides"}
_OTHER_PARTS = {
    "footnotes": "footnotes",
    "endnotes": "footnotes",
    "comments": "comments",
    "header": "headers and footers",
    "footer": "headers and footers",
}
_CONTENTS_STYLE = re.compile(r"(?i)toc ?(?:\d|heading)")
# Word can also store a word with its reading as an equation: EQ \o\ad(\s\up 9(reading),word)
_RUBY_FIELD = re.compile(r"\\s\\up ?\d+\((?P<reading>[^()]*)\)[,;](?P<word>[^()]*)\)")

_Properties = dict[str, dict[str, str]]
"""The attributes of each child of a `pPr` or `rPr`, all without their namespace."""


def word_blocks(file: Path, omitted: Omitted) -> Iterator[Block]:
    import docx
    from docx.oxml import parse_xml

    document = docx.Document(str(file))
    yield from _Reader(document.styles.element, omitted).blocks(document.element.body)
    for link in document.part.rels.values():
        what = _OTHER_PARTS.get(link.reltype.rpartition("/")[2])
        if what and not link.is_external:
            paragraphs = parse_xml(link.target_part.blob).iter(f"{_W}p")
            omitted += [(what, _all_text(paragraph)) for paragraph in paragraphs]


class _Reader:
    def __init__(self, styles: Any, omitted: Omitted) -> None:
        self._styles = {style.get(f"{_W}styleId"): style for style in styles.iter(f"{_W}style")}
        self._inherited: dict[tuple[str, str], _Properties] = {}
        self._omitted = omitted
        self._field_code = ""

    def blocks(self, container: Any) -> Iterator[Block]:
        content: list[Content] = []
        empty_lines = 0
        for paragraph, cell in self._paragraphs(container, None):
            empty_lines = empty_lines + 1 if len(paragraph) == 0 and cell is None else 0
            if empty_lines > _MOST_EMPTY_LINES:
                continue
            style_id = _value(paragraph, "pPr", "pStyle") or "Normal"
            properties = self._properties(style_id, "pPr", paragraph)
            empty = self._format(style_id, properties)._replace(cell=cell)
            if _CONTENTS_STYLE.fullmatch(empty.style_name):
                self._omitted.append(("the table of contents", _all_text(paragraph)))
                continue
            if _is_on(properties, "pageBreakBefore"):
                content.append(StyledText.of(PAGE_BREAK))
            font = self._properties(style_id, "rPr")
            if empty.style != "body":  # a heading's bold is the look of headings, not emphasis
                font = {name: value for name, value in font.items() if name not in ("b", "i")}
            content += self._content(paragraph, font)
            if _runs_on(paragraph, properties):
                continue
            section_type = _value(paragraph, "pPr", "sectPr", "type")
            if "sectPr" in properties and section_type != "continuous":
                content.append(StyledText.of(PAGE_BREAK))
            yield from paragraph_blocks(empty, content, self._omitted)
            content = []
        if content:
            yield from paragraph_blocks(Block(""), content, self._omitted)

    def _paragraphs(self, container: Any, cell: Cell | None) -> Iterator[tuple[Any, Cell | None]]:
        for child in container:
            tag = _local(child.tag)
            if tag == "p":
                yield child, cell
            elif tag == "tr":
                for element, place in _cells(child):
                    yield from self._paragraphs(element, place)
            elif _value(child, "sdtPr", "docPartObj", "docPartGallery") == "Table of Contents":
                self._omitted.append(("the table of contents", _all_text(child)))
            elif tag != "Fallback":
                yield from self._paragraphs(child, cell)

    def _format(self, style_id: str, properties: _Properties) -> Block:
        names = [_value(style, "name") for style in self._chain(style_id)] or [style_id]
        indents = properties.get("ind", {})
        spacing = properties.get("spacing", {})
        return Block(
            "",
            block_style(names),
            style_name=names[0],
            indent=_points(indents.get("left") or indents.get("start")) / POINTS_IN_INCH,
            space_above=_points(spacing.get("before")),
            space_below=_points(spacing.get("after")),
        )

    def _content(self, element: Any, font: _Properties) -> Iterator[Content]:
        for child in element:
            tag = _local(child.tag)
            if tag == "t":
                yield _in_font(child.text or "", font)
            elif tag == "br":
                yield _in_font(PAGE_BREAK if child.get(f"{_W}type") == "page" else "\n", font)
            elif tag in _MARKS:
                yield _in_font(_MARKS[tag], font)
            elif tag in _LEFT_OUT:
                yield Unseen(_LEFT_OUT[tag], _all_text(child))
            elif tag == "instrText":
                self._field_code += child.text or ""
            elif tag == "fldChar":
                yield from self._ruby_field(font)
            elif tag == "txbxContent":
                yield from self.blocks(child)
            elif tag == "r":
                run_font = self._properties(_value(child, "rPr", "rStyle"), "rPr", child)
                yield from self._content(child, font | run_font)
            elif tag not in _NO_TEXT:
                yield from self._content(child, font)

    def _ruby_field(self, font: _Properties) -> Iterator[Content]:
        ruby = _RUBY_FIELD.search(self._field_code)
        self._field_code = ""
        if ruby:
            yield Unseen("pronunciation guides", ruby["reading"])
            yield _in_font(ruby["word"], font)

    def _properties(self, style_id: str, tag: str, element: Any = None) -> _Properties:
        """Those of the style and its bases, and over them those of the element."""
        if (style_id, tag) not in self._inherited:
            inherited: _Properties = {}
            for style in reversed(self._chain(style_id)):
                inherited = _overlaid(inherited, style.find(_W + tag))
            self._inherited[style_id, tag] = inherited
        direct = None if element is None else element.find(_W + tag)
        return _overlaid(self._inherited[style_id, tag], direct)

    def _chain(self, style_id: str) -> list[Any]:
        chain: list[Any] = []
        while style_id in self._styles and len(chain) < MAX_BASE_STYLES:
            chain.append(self._styles[style_id])
            style_id = _value(chain[-1], "basedOn")
        return chain


def _cells(row: Any) -> Iterator[tuple[Any, Cell]]:
    identity = object()
    column = int(_value(row, "trPr", "gridBefore") or 0)
    for element in row.iter(f"{_W}tc"):
        if next(element.iterancestors(f"{_W}tr")) is not row:  # it is in a table within a cell
            continue
        merge = element.find(f"{_W}tcPr/{_W}vMerge")
        is_merged_upward = merge is not None and merge.get(f"{_W}val") != "restart"
        yield element, Cell(identity, column, is_merged_upward)
        column += max(1, int(_value(element, "tcPr", "gridSpan") or 1))


def _overlaid(inherited: _Properties, element: Any) -> _Properties:
    if element is None:
        return inherited
    properties = dict(inherited)
    for child in element:
        name = _local(child.tag)
        attributes = {_local(key): value for key, value in child.items()}
        properties[name] = properties.get(name, {}) | {"val": "on"} | attributes
    return properties


def _is_on(properties: _Properties, name: str) -> bool:
    return name in properties and properties[name]["val"] not in ("0", "false", "off")


def _in_font(text: str, font: _Properties) -> Content:
    if _is_on(font, "vanish"):
        return Unseen("hidden text", text)
    if text != PAGE_BREAK and (_is_on(font, "strike") or _is_on(font, "dstrike")):
        return Unseen("struck-out text", text)
    return StyledText.of(text, Style(is_italic=_is_on(font, "i"), is_bold=_is_on(font, "b")))


def _runs_on(paragraph: Any, properties: _Properties) -> bool:
    """Whether it is a drop capital, or the mark that ends it is deleted or hidden."""
    if properties.get("framePr", {}).get("dropCap") in ("drop", "margin"):
        return True
    if paragraph.getnext() is None:  # nothing joins two cells of a table
        return False
    mark = _overlaid({}, paragraph.find(f"{_W}pPr/{_W}rPr"))
    return "del" in mark or "moveFrom" in mark or _is_on(mark, "vanish")


def _all_text(element: Any) -> str:
    parts = []
    for child in element.iter():
        if _local(child.tag) in ("t", "delText"):
            parts.append(child.text or "")
        elif _local(child.tag) in ("p", "tab", "br"):
            parts.append(" ")
    return "".join(parts)


def _value(element: Any, *path: str) -> str:
    found = element.find("/".join(_W + tag for tag in path))
    return "" if found is None else str(found.get(f"{_W}val", ""))


def _points(twips: str | None) -> float:
    return int(twips) / _TWIPS_IN_POINT if twips and twips.isdecimal() else 0


def _local(tag: object) -> str:
    return str(tag).rpartition("}")[2]
