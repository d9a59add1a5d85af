"""The paragraphs, headings and page breaks that every kind of document is read as."""

from collections.abc import Iterable
from itertools import groupby
from typing import Literal, NamedTuple

from storyloom.story.styled_text import Style, StyledText

PAGE_BREAK = "\f"
LAST_COLUMN = 100
"""A file can say that a cell is millions of columns wide."""

BlockStyle = Literal["body", "title", "subtitle", "heading"]
Omitted = list[tuple[str, str]]
"""What a reader left out: the name of each kind of text, and the text."""


class Cell(NamedTuple):
    row: object
    """What identifies its row."""
    column: int
    """Counted from 0. It is the first, for a cell that is merged across several."""
    is_merged_upward: bool = False


class Block(NamedTuple):
    text: str
    """Its plain words, without Markdown's marks. It may hold a `PAGE_BREAK` anywhere."""
    style: BlockStyle = "body"
    cell: Cell | None = None
    """Where it is, in a table."""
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
    above: dict[int, str] = {}
    for row, group in groupby(blocks, lambda block: block.cell and block.cell.row):
        if row is None:
            texts = [_cell_text([paragraph]) for paragraph in group]
            rows += [[text] for text in texts if text]
        else:
            rows.append(_row_texts(group, above))
    return rows


def _row_texts(blocks: Iterable[Block], above: dict[int, str]) -> list[str]:
    """A merged cell's text holds for each of its rows that has anything else in it.

    `above` has the text of each column in the row before, and is brought up to date.
    """
    cells = {
        cell: _cell_text(paragraphs)
        for cell, paragraphs in groupby(blocks, lambda block: block.cell)
        if cell
    }
    is_used = any(cells.values())
    before = dict(above)
    above.clear()
    texts: list[str] = []
    for cell, text in cells.items():
        if cell.is_merged_upward and not text:
            above[cell.column] = before.get(cell.column, "")
        else:
            above[cell.column] = text
        texts += [""] * (min(cell.column, LAST_COLUMN) - len(texts))
        texts.append(above[cell.column] if is_used else "")
    return texts


def _cell_text(paragraphs: Iterable[Block]) -> str:
    text = "\n".join(paragraph.text for paragraph in paragraphs)
    return text.replace(PAGE_BREAK, "").strip()
