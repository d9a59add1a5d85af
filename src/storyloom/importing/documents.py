"""Reads Markdown and plain text as paragraphs, headings and page breaks."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from typing import Any, Literal, NamedTuple

from storyloom.story.text import with_plain_spaces

PAGE_BREAK = "\f"
# Authors put --- right under a page's last line, where Markdown would make that a heading.
_MARKDOWN_BREAK = re.compile(
    r"(?im)^ {0,3}(?:-{3,}|\\newpage|\\pagebreak) *$|\f|<hr ?/?>"
    r"|<(?:!--|div|p)[^<>]{0,200}(?:page[- ]?break|break-(?:after|before))[^<>]{0,200}>"
)
_SPACE_AFTER_MARK = re.compile(r"(?m)^([#>]+)\u00a0")
_HTML = re.compile(
    r"(?is)<!--(?:(?!<!--).)*?-->"
    r"|</?(?:p|div|span|center|[abiu]|em|strong|small|big|su[bp]|font|img|h\d)"
    r"(?:[ \u00a0]+[\w-]+=[^<>]*)?/?>"
)


BlockStyle = Literal["body", "title", "subtitle", "heading"]


class Block(NamedTuple):
    text: str
    """Its plain words, without Markdown's marks. It may hold a `PAGE_BREAK` anywhere."""
    style: BlockStyle = "body"
    cell: tuple[object, object] | None = None
    """In a table, what identifies its row and its cell."""
    style_name: str = ""
    """The name of its paragraph style in an office file, such as `Scene Heading`."""
    indent: float = 0
    """Its left indent in an office file, in inches."""


def as_table(blocks: Iterable[Block]) -> list[list[str]]:
    """Returns the rows of a document's tables. A paragraph outside them is a row of one cell."""
    rows = []
    for row, group in groupby(blocks, lambda block: block.cell and block.cell[:1]):
        cells = groupby(group, lambda block: block.cell or object())
        texts = [_cell_text(paragraphs) for _, paragraphs in cells]
        if row:
            rows.append(texts)
        else:
            rows += [[text] for text in texts if text]
    return rows


def _cell_text(paragraphs: Iterable[Block]) -> str:
    text = "\n".join(paragraph.text for paragraph in paragraphs)
    return text.replace(PAGE_BREAK, "").strip()


def markdown_blocks(text: str) -> Iterator[Block]:
    from markdown_it import MarkdownIt

    text = _SPACE_AFTER_MARK.sub(r"\1 ", text)
    front_matter = re.match(r"---\n((?:[\w-]+:.*\n|[ -]+ .*\n)+)---\n", text)
    if front_matter:
        for key, value in re.findall(r"(?im)^(title|author): *(.+)", front_matter[1]):
            unquoted = value.strip(" \u00a0\"'")
            yield Block(f"{key}: {unquoted}")
        text = text[front_matter.end() :]
    text = _MARKDOWN_BREAK.sub("\n***\n", text)
    text = _HTML.sub("", re.sub(r"(?i)<br ?/?>\n?", "\n", text))
    # A list's numbers, a dash before speech and a word in angle brackets are the author's text.
    parser = MarkdownIt("commonmark", {"html": False}).disable(["list", "code"])
    width = _wrapping_width(text)
    heading_tag = ""
    for token in parser.parse(text):
        if token.type == "heading_open":
            heading_tag = token.tag
        elif token.type == "hr":
            yield Block(PAGE_BREAK)
        elif token.type == "fence":
            yield from text_blocks(token.content)
        elif token.type == "inline":
            words = "".join(map(_inline_text, token.children or ()))
            if heading_tag:
                yield Block(words, "title" if heading_tag == "h1" else "heading")
            else:
                yield Block(_unwrapped(words.split("\n"), width))
            heading_tag = ""


def text_blocks(text: str) -> Iterator[Block]:
    """Blank lines separate paragraphs. In a text with none, each unwrapped line is a paragraph."""
    body = re.search(r"(?s)\n\*\*\*\s?START\sOF\sTH[^\n]*(.*)\n\*\*\*\s?END\sOF\sTH", f"\n{text}")
    if body:
        text = body[1]  # Project Gutenberg's licence surrounds it
    text = "\n".join(line.strip(" \t") for line in text.split("\n")).strip("\n")
    width = _wrapping_width(text)
    paragraphs = [_unwrapped(typed.split("\n"), width) for typed in re.split(r"\n\n+", text)]
    if len(paragraphs) == 1:
        paragraphs = paragraphs[0].split("\n")
    yield from map(Block, paragraphs)


def _wrapping_width(text: str) -> int | None:
    """The length at which an editor broke the lines, if lines end in the middle of sentences."""
    lengths = sorted(
        len(line)
        for line, following in pairwise(text.split("\n"))
        if line[-1:].isalpha() and following[:1].islower()
    )
    if not lengths:
        return None
    usual = lengths[len(lengths) // 2]
    return usual if 55 <= usual <= 120 else None


def _unwrapped(lines: list[str], width: int | None) -> str:
    """Joins lines that an editor broke, and keeps the shorter lines of verse."""
    parts = [lines[0]]
    for line, following in pairwise(lines):
        next_word = with_plain_spaces(following).partition(" ")[0]
        is_broken = width and len(line) + len(next_word) > width - 8
        parts += [" " if is_broken else "\n", following]
    return "".join(parts)


def _inline_text(token: Any) -> str:
    if token.type in ("softbreak", "hardbreak"):
        return "\n"
    if token.type == "image":
        return f"[Illustration: {token.content}]"
    return str(token.content) if token.type in ("text", "code_inline") else ""
