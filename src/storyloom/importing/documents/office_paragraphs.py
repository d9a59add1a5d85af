"""What Word and OpenDocument paragraphs have in common: styles, runs of text and text boxes."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from storyloom.importing.documents.blocks import PAGE_BREAK, Block, BlockStyle, Omitted
from storyloom.story.styled_text import StyledText, joined

MAX_BASE_STYLES = 10
"""A style may be based on itself."""
POINTS_IN_INCH = 72


class Unseen(NamedTuple):
    """Text that is left out, and the name of its kind."""

    what: str
    text: str


Content = StyledText | Unseen | Block
"""A part of a paragraph. A `Block` is a paragraph of a text box that is anchored there."""


def block_style(style_names: Iterable[str]) -> BlockStyle:
    names = " ".join(style_names).lower()
    if "title" in names:
        return "subtitle" if "subtitle" in names else "title"
    return "heading" if "heading" in names else "body"


def paragraph_blocks(empty: Block, content: list[Content], omitted: Omitted) -> Iterator[Block]:
    """Yields the paragraph in the format of `empty`, with each text box on its anchor's page."""
    for what, parts in groupby(content, lambda part: isinstance(part, Unseen) and part.what):
        if what:
            omitted.append((what, "".join(part.text for part in parts if isinstance(part, Unseen))))
    runs: list[StyledText] = []
    boxes: list[Block] = []
    for part in content:
        if isinstance(part, Block):
            boxes.append(part)
        elif isinstance(part, StyledText):
            if boxes and part.text == PAGE_BREAK:
                yield from _text_and_boxes(empty, runs, boxes)
                runs = []
                boxes = []
            runs.append(part)
    if content:
        yield from _text_and_boxes(empty, runs, boxes)
    else:
        yield empty


def _text_and_boxes(empty: Block, runs: list[StyledText], boxes: list[Block]) -> Iterator[Block]:
    text = joined(runs)
    # A paragraph whose words are all left out is no empty line, unless it keeps a cell's place.
    if text or empty.cell:
        yield empty.with_text(text)
    yield from boxes
