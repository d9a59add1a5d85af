"""The paragraphs, headings and page breaks that every kind of document is read as."""

from collections.abc import Iterable
from itertools import groupby
from typing import Literal, NamedTuple

from storyloom.story.styled_text import Style, StyledText

PAGE_BREAK = "\f"

BlockStyle = Literal["body", "title", "subtitle", "heading"]
Omitted = list[tuple[str, str]]
"""What a reader left out: the name of each kind of text, and the text."""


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
    space_above: float = 0
    space_below: float = 0
    """Both are in points."""
    styles: tuple[Style, ...] = ()
    """The italics and bold of each character, or nothing if the text has none."""

    @property
    def styled(self) -> StyledText:
        return StyledText(self.text, self.styles) if self.styles else StyledText.of(self.text)

    def with_text(self, text: StyledText) -> "Block":
        return self._replace(text=text.text, styles=text.styles)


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
