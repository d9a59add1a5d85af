"""Reads Word and OpenDocument files as paragraphs, headings and page breaks."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from storyloom.errors import needs_extra
from storyloom.importing.documents import PAGE_BREAK, Block, BlockStyle
from storyloom.importing.source_files import (
    MAX_TEXT,
    check_archive,
    check_length,
    damage_explained,
)

# A style may be based on itself.
_MAX_BASE_STYLES = 10
_WORD_MARKS = {"tab": " ", "cr": "\n", "noBreakHyphen": "-"}
_WORD_LEFT_OUT = ("del", "moveFrom", "pPr", "txbxContent")
_OPEN_DOCUMENT_MARKS = {"text:tab": " ", "text:line-break": "\n"}
_OPEN_DOCUMENT_LEFT_OUT = ("text:note", "office:annotation", "draw:frame")


class _Format(NamedTuple):
    style: BlockStyle
    starts_page: bool
    ends_page: bool = False
    style_name: str = ""
    indent: float = 0

    def block(self, text: str) -> Block:
        if self.starts_page:
            text = PAGE_BREAK + text
        if self.ends_page:
            text += PAGE_BREAK
        return Block(text, self.style, style_name=self.style_name, indent=self.indent)


def office_blocks(file: Path) -> list[Block]:
    check_archive(file)
    read_blocks = _word_blocks if file.suffix.lower() == ".docx" else _open_document_blocks
    blocks = []
    length = 0
    with damage_explained(file), needs_extra("office", f"Reading {file.suffix}"):
        for block in read_blocks(file):
            length += len(block.text)
            check_length(file, length)
            blocks.append(block)
    return blocks


def _block_style(style_names: Iterable[str]) -> BlockStyle:
    names = " ".join(style_names).lower()
    if "title" in names:
        return "subtitle" if "subtitle" in names else "title"
    return "heading" if "heading" in names else "body"


def _word_blocks(file: Path) -> Iterator[Block]:
    """Tracked changes are read as accepted. Headers, comments and footnotes are left out."""
    import docx
    from docx.oxml.ns import qn

    document = docx.Document(str(file))
    body = document.element.body
    styles = {style.style_id: style for style in document.styles}

    @cache
    def format_of(style_id: str) -> _Format:
        return _word_format(styles.get(style_id))

    fallback_copies = set(body.xpath(".//*[local-name()='Fallback']//w:p"))
    section_ends = set(body.xpath(".//w:p[w:pPr/w:sectPr[not(w:type/@w:val='continuous')]]"))
    cell_tag = qn("w:tc")
    follows_empty = False
    for paragraph in body.iter(qn("w:p")):
        if paragraph in fallback_copies:
            continue
        cell = next(paragraph.iterancestors(cell_tag), None)
        is_empty = len(paragraph) == 0 and cell is None
        if is_empty and follows_empty:  # a run of empty lines says no more than one does
            continue
        follows_empty = is_empty
        properties = paragraph.pPr
        paragraph_format = format_of(None if properties is None else properties.style)
        if properties is not None and properties.pageBreakBefore_val is not None:
            paragraph_format = paragraph_format._replace(starts_page=properties.pageBreakBefore_val)
        if properties is not None and properties.ind_left is not None:
            paragraph_format = paragraph_format._replace(indent=properties.ind_left.inches)
        if paragraph in section_ends:
            paragraph_format = paragraph_format._replace(ends_page=True)
        block = paragraph_format.block(_word_text(paragraph))
        yield block if cell is None else block._replace(cell=(cell.getparent(), cell))


def _word_format(style: Any) -> _Format:
    chain: list[Any] = []
    while style is not None and len(chain) < _MAX_BASE_STYLES:
        chain.append(style)
        style = getattr(style, "base_style", None)
    starts_page = False
    indent = 0
    for link in reversed(chain):
        properties = link.element.pPr
        if properties is not None and properties.pageBreakBefore_val is not None:
            starts_page = properties.pageBreakBefore_val
        if properties is not None and properties.ind_left is not None:
            indent = properties.ind_left.inches
    names = [link.name or "" for link in chain]
    return _Format(_block_style(names), starts_page, False, next(iter(names), ""), indent)


def _word_text(element: Any) -> str:
    namespace, brace, tag = str(element.tag).rpartition("}")
    if tag == "br":
        return PAGE_BREAK if element.get(f"{namespace}{brace}type") == "page" else "\n"
    if tag == "t":
        return str(element.text or "")
    if tag in _WORD_LEFT_OUT:
        return ""
    return _WORD_MARKS.get(tag) or "".join(map(_word_text, element))


def _open_document_blocks(file: Path) -> Iterator[Block]:
    from odfdo import Document

    document = Document(file)
    styles: dict[Any, Any] = {
        style.get_attribute("style:name"): style for style in document.get_styles("paragraph")
    }

    @cache
    def format_of(style_name: str, tag: str) -> _Format:
        return _open_document_format(styles, style_name, is_heading=tag == "text:h")

    row_number = 0
    cell_number = 0
    aside = "ancestor::text:note or ancestor::office:annotation or ancestor::text:tracked-changes"
    paragraphs = document.body.get_elements(f".//*[self::text:p or self::text:h][not({aside})]")
    for paragraph in paragraphs:
        style_name = paragraph.get_attribute("text:style-name") or ""
        block = format_of(style_name, paragraph.tag).block(_open_document_text(paragraph))
        cell = paragraph.parent
        if cell is not None and cell.tag == "table:table-cell":
            if _is_first_child(paragraph):
                cell_number += 1
                if _is_first_child(cell):
                    row_number += 1
            block = block._replace(cell=(row_number, cell_number))
        yield block


def _open_document_format(styles: dict[Any, Any], style_name: str, is_heading: bool) -> _Format:
    chain: list[Any] = []
    style = styles.get(style_name)
    while style is not None and len(chain) < _MAX_BASE_STYLES:
        chain.append(style)
        style = styles.get(style.parent_style or "")
    properties: dict[str, str] = {}
    for link in reversed(chain):
        properties |= link.get_properties() or {}
    names = [link.name for link in chain]
    if is_heading:
        names.append("heading")
    return _Format(
        _block_style(names),
        starts_page=properties.get("fo:break-before") == "page",
        ends_page=properties.get("fo:break-after") == "page",
    )


def _open_document_text(element: Any) -> str:
    if element.tag == "text:s":
        return " " * min(int(element.get_attribute("text:c") or 1), MAX_TEXT // 1000)
    if element.tag in _OPEN_DOCUMENT_LEFT_OUT:
        return ""
    if element.tag in _OPEN_DOCUMENT_MARKS:
        return _OPEN_DOCUMENT_MARKS[element.tag]
    inner = "".join(_open_document_text(child) + (child.tail or "") for child in element.children)
    return str(element.text) + inner


def _is_first_child(element: Any) -> bool:
    return not element.xpath("preceding-sibling::*[1]")
