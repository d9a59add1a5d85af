"""Lays out a comic: pages of framed panels, under the title on the first."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from storyloom.export.book import Book, Page
from storyloom.export.canvas import Alignment, Canvas, Item, Rect, Text
from storyloom.export.page_size import PageSize
from storyloom.export.panels.lettering import Lettering, Panel
from storyloom.export.typesetting.fonts import SANS, SANS_BOLD, FontSet
from storyloom.export.typesetting.lines import Passage
from storyloom.story.styled_text import as_typed

_MOST_STRETCH = 1.2  # how far a panel's shape may depart from its picture's
_MOST_HEADING_SHARE = 0.25  # of the first page's height, for each of the title and the author
_LEAST_ROW_HEIGHT = 4  # in gutters, unless the user gives the number of panels

_Row = Sequence[float]
"""The aspects of pictures that stand side by side."""


def comic(
    book: Book, paper: PageSize, fonts: FontSet, panels: int | None = None
) -> Iterator[Canvas]:
    size = (paper.width * paper.height) ** 0.5 / 70  # 8.5 pt on a usual comic's page
    gutter = size
    inner = paper.trim.inset(3.4 * size)._replace(height=paper.height - 7.6 * size)
    per_page = panels or _usual_count(inner, book.usual_aspect, gutter)
    lettering = Lettering(fonts, size, book.is_rtl)
    usual_frames = _frames([book.usual_aspect] * per_page, inner, gutter)
    smallest = min(usual_frames, key=lambda frame: frame.height)
    all_panels = list(_panels(book, lettering, smallest))
    for number, start in enumerate(range(0, len(all_panels), per_page), 1):
        items: list[Item] = []
        area = inner
        if number == 1 and book.title:
            heading = _heading(book, inner, fonts, size)
            items += heading
            used = sum((text.height for text in heading), start=size)
            area = Rect(inner.x, inner.y + used, inner.width, inner.height - used)
        shown = all_panels[start : start + per_page]
        frames = _frames([panel.page.aspect for panel in shown], area, gutter)
        for panel, frame in zip(shown, frames, strict=True):
            if book.is_rtl:
                frame = frame._replace(x=inner.x + inner.right - frame.right)
            items += lettering.drawn(panel, frame)
        folio = Passage(str(number), fonts, SANS).wrapped(math.inf)
        items.append(Text(folio, inner.x, inner.bottom + size, inner.width, size, align="centre"))
        yield paper.canvas(items)


def _panels(book: Book, lettering: Lettering, frame: Rect) -> Iterator[Panel]:
    pictured = {name.casefold() for page in book.pages for name in page.regions}
    for page in book.pages:
        if book.captions:
            yield from lettering.panels_of(_with_unknown_speakers_named(page, pictured), frame)
        else:
            yield Panel(page)


def _with_unknown_speakers_named(page: Page, pictured: set[str]) -> Page:
    """No tail can point at someone who is never in a picture, so the balloon says who speaks."""
    dialogue = []
    for speech in page.dialogue:
        is_unknown = speech.name and speech.name.casefold() not in pictured
        if is_unknown and not speech.tail and not speech.is_unseen:
            named = f"{as_typed(speech.name)}: {speech.text}"
            dialogue.append(speech.model_copy(update={"text": named}))
        else:
            dialogue.append(speech)
    return replace(page, scene=page.scene.model_copy(update={"dialogue": tuple(dialogue)}))


def _heading(book: Book, inner: Rect, fonts: FontSet, size: float) -> list[Text]:
    """The title and the author. Long ones are set smaller, so that the panels keep their room."""
    room = inner._replace(height=_MOST_HEADING_SHARE * inner.height)
    passage = Passage(book.title, fonts, SANS_BOLD)
    fitting = (0.06 * inner.width * inner.height / max(1, passage.length)) ** 0.5
    title_size = _size_that_fits(passage, room, min(2.6 * size, fitting))
    title_lines = passage.balanced(inner.width / title_size)
    title = Text(title_lines, inner.x, inner.y, inner.width, title_size)
    if not book.author:
        return [title]

    passage = Passage(book.author, fonts, SANS)
    author_size = _size_that_fits(passage, room, 1.2 * size)
    lines = passage.wrapped(inner.width / author_size)
    align: Alignment = "start" if lines[0].is_rtl == title_lines[0].is_rtl else "end"
    return [title, Text(lines, inner.x, title.box.bottom, inner.width, author_size, align=align)]


def _size_that_fits(passage: Passage, room: Rect, largest: float) -> float:
    size = largest
    while passage.count_lines(room.width / size) * Text.leading * size > room.height:
        size *= 0.92
    return size


def _usual_count(inner: Rect, aspect: float, gutter: float) -> int:
    """Wide pictures go one to a row on an upright page, and other pictures two."""
    columns = 1 if aspect > 1.45 else 2
    if inner.width > inner.height:
        columns += 1
    rows = round(inner.height * columns * aspect / inner.width)
    most_rows = int(inner.height / (_LEAST_ROW_HEIGHT * gutter))
    return columns * max(1, min(rows, most_rows))


def _frames(aspects: Sequence[float], area: Rect, gutter: float) -> list[Rect]:
    """Chooses the number of rows that best fills the area, and stretches them to fill it."""

    def height_of(row: _Row) -> float:
        return (area.width - gutter * (len(row) - 1)) / sum(row)

    def stretch_of(rows: list[_Row]) -> float:
        return (area.height - gutter * (len(rows) - 1)) / sum(map(height_of, rows))

    def is_possible(rows: list[_Row]) -> bool:
        """On a narrow page, the gutters alone can be wider or higher than the area."""
        return all(height_of(row) > 0 for row in rows) and stretch_of(rows) > 0

    choices = [_in_rows(aspects, count) for count in range(1, len(aspects) + 1)]
    rows = min(filter(is_possible, choices), key=lambda rows: abs(math.log(stretch_of(rows))))
    stretch = stretch_of(rows)
    if stretch > _MOST_STRETCH:
        stretch = 1
    # Rows that are squeezed a lot are made narrower too, but must still hold their gutters.
    longest_row = max(len(row) for row in rows)
    least_width = min(area.width, gutter * longest_row)
    width = max(least_width, area.width * min(1, stretch * _MOST_STRETCH))

    frames = []
    y = area.y
    for row in rows:
        x = area.centre[0] - width / 2
        height = height_of(row) * stretch
        pictures_width = width - gutter * (len(row) - 1)
        for aspect in row:
            frame = Rect(x, y, pictures_width * aspect / sum(row), height)
            frames.append(frame)
            x = frame.right + gutter
        y += height + gutter
    return frames


def _in_rows(aspects: Sequence[float], count: int) -> list[_Row]:
    cuts = [round(index * len(aspects) / count) for index in range(count + 1)]
    return [aspects[start:stop] for start, stop in pairwise(cuts)]
