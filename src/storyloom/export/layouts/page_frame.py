"""The areas of a book's page, and the place in them of a `text_box` that the user gave."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from storyloom.export.canvas import Canvas, Item, Rect, Text
from storyloom.story.regions import Box


@dataclass(frozen=True)
class PageFrame:
    number: int
    is_left: bool
    whole: Rect
    """The page with its bleed."""
    trim: Rect
    safe: Rect
    """The part inside the margins."""

    def canvas(self, items: Sequence[Item]) -> Canvas:
        return Canvas(self.whole.width, self.whole.height, list(items), self.trim)


def area_of(text_box: Box, frames: Sequence[PageFrame]) -> Rect:
    """Returns the part of a `text_box` that is inside the margins of the page that has most."""
    pages = frames[0].trim._replace(width=frames[-1].trim.right - frames[0].trim.x)
    left, top = pages.at(*text_box[:2])
    right, bottom = pages.at(*text_box[2:])
    whole = Rect(left, top, right - left, bottom - top)
    parts = [whole.within(frame.safe) for frame in frames]
    return max(parts, key=lambda part: part.width)


def placed_in(text: Text, area: Rect, text_box: Box) -> Text:
    """Centres the text in a `text_box`, unless that is at one edge of the page, as `top` is."""
    left, top, right, bottom = text_box
    x = area.x + _share_before(left, right) * (area.width - text.width)
    y = area.y + _share_before(top, bottom) * (area.height - text.height)
    return replace(text, x=x, y=y)


def _share_before(start: float, end: float) -> float:
    """The share of the spare room that goes before a text whose box has these edges."""
    if start == 0 and end != 1:
        return 0
    if end == 1 and start != 0:
        return 1
    return 0.5
