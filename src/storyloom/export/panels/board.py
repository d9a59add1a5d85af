"""Lays out a storyboard: numbered frames, each with its action, dialogue and notes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from storyloom.errors import StoryloomError, counted
from storyloom.export.book import Book, Page
from storyloom.export.canvas import (
    BLACK,
    WHITE,
    Alignment,
    Canvas,
    Item,
    Picture,
    Rect,
    Shape,
    Text,
)
from storyloom.export.page_size import PageSize
from storyloom.export.problems import ExportProblem
from storyloom.export.typesetting.fonts import SANS, SANS_BOLD, SANS_ITALIC, FontSet
from storyloom.export.typesetting.lines import Line, Passage, attributed
from storyloom.story.styled_text import StyledText, styled

_GREY = "#666666"
_RULE = "#c4c4c4"
# Columns and rows, by the number of panels and whether the paper is landscape.
_GRIDS = {(3, False): (1, 3), (6, False): (2, 3), (3, True): (3, 1), (6, True): (3, 2)}
# These four are in ems.
_LEADING = 1.25
_LABEL_WIDTH = 5.0
_SECTION_GAP = 0.55
_HEADING_HEIGHT = 1.6
_MOST_ROWS = 200  # more than any panel holds


@dataclass(frozen=True)
class _Section:
    """A paragraph under a frame."""

    label: str
    passage: Passage
    colour: str


@dataclass(frozen=True)
class _Row:
    """A line of a panel's text. The first of each section has a label."""

    line: Line
    label: str = ""
    colour: str = BLACK


@dataclass(frozen=True)
class _Panel:
    page: Page
    number: str
    rows: list[_Row]
    size: float
    continues: bool = False
    """Whether it holds only the text that did not fit in the panel before it."""


def board(book: Book, paper: PageSize, fonts: FontSet, panels: int = 6) -> Iterator[Canvas]:
    if panels not in (3, 6):
        raise StoryloomError(
            f"A board has 3 or 6 panels on a page, not {panels}.",
            ExportProblem.WRONG_OPTION,
            option="panels",
        )
    designer = _BoardDesigner(book, paper, fonts, panels)
    cells: list[_Panel] = []
    for page, shot_number in zip(book.pages, book.shot_numbers, strict=True):
        cells += designer.panels_of(page, shot_number)
    starts = range(0, len(cells), panels)
    for number, start in enumerate(starts, 1):
        items = designer.page_head(f"Page {number} of {len(starts)}")
        for place, panel in enumerate(cells[start : start + panels]):
            items += designer.drawn(panel, place)
        yield Canvas(paper.width, paper.height, items)


class _BoardDesigner:
    def __init__(self, book: Book, paper: PageSize, fonts: FontSet, panels: int) -> None:
        self._book = book
        self._fonts = fonts
        self._columns, rows = _GRIDS[panels, paper.width > paper.height]
        self._em = min(paper.width, paper.height) / 70  # 8.5 pt on A4
        self._size = 1.15 * self._em if panels == 3 else self._em
        self._gap = 1.9 * self._em
        self._bar_height = 1.75 * self._em
        self._inner = Rect(0, 0, paper.width, paper.height).inset(3.6 * self._em)
        self._title = Passage(book.title or "Storyboard", fonts, SANS_BOLD)
        title_lines = self._title.count_lines(0.6 * self._inner.width / (1.7 * self._em))
        self._title_size = 1.7 * self._em / max(1, title_lines) ** 0.6
        self._top = self._inner.y + 4.2 * self._em
        cell_width = (self._inner.width + self._gap) / self._columns - self._gap
        cell_height = (self._inner.bottom - self._top + self._gap) / rows - self._gap
        # Every panel leaves room for a heading, so that the frames of a row stay level.
        has_headings = any(page.scene.heading for page in book.pages)
        self._heading_height = _HEADING_HEIGHT * self._em if has_headings else 0
        cell_height -= self._heading_height
        self._cell = Rect(0, 0, cell_width, cell_height)
        self._under_bar = Rect(0, self._bar_height, cell_width, cell_height - self._bar_height)
        self._frame, self._words = self._divided(book.usual_aspect)

    def _divided(self, aspect: float) -> tuple[Rect, Rect]:
        """Puts the text below the frame or beside it, whichever leaves the larger frame."""
        cell = self._cell
        width_above = min(cell.width, 0.7 * self._under_bar.height * aspect)
        width_beside = min(0.6 * cell.width, self._under_bar.height * aspect)
        if width_beside > width_above:
            frame = Rect(0, self._bar_height, width_beside, width_beside / aspect)
            words = Rect(
                frame.right + self._em, 0, cell.width - frame.right - self._em, cell.height
            )
        else:
            frame = Rect(0, self._bar_height, width_above, width_above / aspect)
            words = Rect(0, frame.bottom, cell.width, cell.height - frame.bottom)
        return frame, words

    def page_head(self, page_number: str) -> list[Item]:
        inner = self._inner
        em = self._em
        rule = inner.y + 2.6 * em
        width = 0.6 * inner.width
        size = self._title_size
        title = self._title.wrapped(width / size)
        left = inner.x + max(line.width for line in title) * size + em
        facts_box = Rect(left, rule - 1.9 * em, inner.right - left, 1.5 * em)
        facts = "  \u00b7  ".join([*self._facts(), page_number])
        facts_size = min(em, facts_box.width / Passage(facts, self._fonts, SANS).length)
        return [
            Text(title, inner.x, rule - (len(title) * 1.2 + 0.2) * size, width, size, leading=1.2),
            self._label(facts, facts_box, facts_size, SANS, _GREY, "end"),
            Shape([(inner.x, rule), (inner.right, rule)], outline=BLACK, thickness=em / 7),
        ]

    def _facts(self) -> Iterator[str]:
        if self._book.author:
            yield self._book.author
        yield counted(len(self._book.pages), "shot")
        durations = [page.scene.duration or 0 for page in self._book.pages]
        if all(durations):
            minutes, seconds = divmod(round(sum(durations)), 60)
            yield f"{minutes}:{seconds:02} running time"

    def panels_of(self, page: Page, number: str) -> Iterator[_Panel]:
        """Makes the type smaller if need be, and then goes on in panels that have no picture."""
        sections = list(self._sections(page, number))
        for share in (1, 0.92, 0.84):
            size = share * self._size
            rows = self._rows(sections, size)
            count = self._count_fitting(rows, self._words, size)
            if count == len(rows):
                break
        yield _Panel(page, number, rows[:count], size)
        rows = rows[count:]
        while rows:
            count = self._count_fitting(rows, self._under_bar, size)
            yield _Panel(page, number, rows[:count], size, continues=True)
            rows = rows[count:]

    def _sections(self, page: Page, number: str) -> Iterator[_Section]:
        scene = page.scene
        if scene.heading and not self._heading_size(scene.heading):
            yield self._section("SCENE", scene.heading, SANS_BOLD)
        if scene.shot and not self._fits_in_bar(scene.shot, number):
            yield self._section("SHOT", scene.shot, SANS_BOLD)
        if not self._book.captions:
            return
        if scene.action:
            yield self._section("ACTION", styled(scene.action), SANS)
        elif page.prompt:
            yield self._section("ACTION", page.prompt, SANS)
        if page.caption:
            yield self._section("CAPTION", styled(page.caption), SANS)
        for index, speech in enumerate(page.dialogue):
            label = "DIALOGUE" if index == 0 else ""
            speaker = f"{speech.name.upper()} {speech.direction}".strip()
            yield self._section(label, attributed(speaker, styled(speech.text)), SANS_BOLD)
        if scene.notes:
            yield self._section("NOTES", scene.notes, SANS_ITALIC, _GREY)

    def _section(
        self, label: str, text: str | StyledText, face: Path, colour: str = BLACK
    ) -> _Section:
        return _Section(label, Passage(text, self._fonts, face), colour)

    def _rows(self, sections: list[_Section], size: float) -> list[_Row]:
        width = self._words.width / size
        if self._has_label_column:
            width -= _LABEL_WIDTH
        rows = []
        for section in sections:
            for index, line in enumerate(section.passage.wrapped(width)):
                label = section.label if index == 0 else ""
                rows.append(_Row(line, label, section.colour))
        return rows

    @property
    def _has_label_column(self) -> bool:
        return self._words.width > 22 * self._size

    def _bottoms(self, rows: list[_Row], size: float) -> Iterator[float]:
        before_section = _SECTION_GAP
        if not self._has_label_column:  # the label has a line of its own
            before_section += 1
        bottom = 0.0
        for row in rows:
            height = _LEADING + before_section if row.label else _LEADING
            bottom += height * size
            yield bottom

    def _count_fitting(self, rows: list[_Row], area: Rect, size: float) -> int:
        """A panel takes one row even if that does not fit, so that the text comes to an end."""
        if not rows:
            return 0
        bottoms = self._bottoms(rows[:_MOST_ROWS], size)
        return max(1, sum(bottom <= area.height for bottom in bottoms))

    def drawn(self, panel: _Panel, place: int) -> list[Item]:
        row, column = divmod(place, self._columns)
        x = self._inner.x + column * (self._cell.width + self._gap)
        top = self._top + row * (self._heading_height + self._cell.height + self._gap)
        y = top + self._heading_height
        frame = self._frame.moved(x, y)
        items: list[Item] = []
        if panel.continues:
            area = self._under_bar.moved(x, y)
        else:
            area = self._words.moved(x, y)
            items += [
                *self._heading_items(panel.page.scene.heading or "", x, top),
                Shape(frame.corners, fill="#eeeeee"),
                Picture.within(panel.page, frame),
                Shape(frame.corners, outline=BLACK, thickness=self._em / 9),
            ]
        bar = Rect(x, y, frame.width, self._bar_height)
        return [*items, *self._bar_items(panel, bar), *self._text_items(panel, area)]

    def _heading_size(self, heading: str) -> float | None:
        """Returns None if it is too long for one line above the panel, even in smaller type."""
        length = Passage(heading, self._fonts, SANS_BOLD).length
        size = min(1.1 * self._em, self._cell.width / max(1, length))
        return size if size >= 0.8 * self._em else None

    def _heading_items(self, heading: str, x: float, y: float) -> list[Item]:
        size = self._heading_size(heading)
        if not heading or not size:
            return []
        box = Rect(x, y, self._cell.width, 0.85 * self._heading_height)
        return [self._label(heading, box, size, SANS_BOLD)]

    def _bar_items(self, panel: _Panel, bar: Rect) -> list[Item]:
        em = self._em
        scene = panel.page.scene
        chip = bar._replace(width=self._chip_width(panel.number))
        rest = Rect(chip.right + 0.7 * em, bar.y, bar.right - chip.right - 0.7 * em, bar.height)
        items: list[Item] = [
            Shape(chip.corners, BLACK, BLACK, em / 9),
            self._label(panel.number.upper(), chip, 1.1 * em, SANS_BOLD, WHITE, "centre"),
        ]
        if panel.continues:
            return [*items, self._label("continued", rest, em, SANS_ITALIC, _GREY)]
        if scene.shot and self._fits_in_bar(scene.shot, panel.number):
            items.append(self._label(scene.shot.upper(), rest, 0.92 * em, SANS_BOLD))
        if scene.duration:
            items.append(self._label(f"{scene.duration:.4g} s", bar, em, SANS, BLACK, "end"))
        return items

    def _chip_width(self, number: str) -> float:
        length = Passage(number.upper(), self._fonts, SANS_BOLD).length
        return max(2.4, 1.1 * length + 1.1) * self._em

    def _fits_in_bar(self, shot: str, number: str) -> bool:
        room = self._frame.width - self._chip_width(number) - 4 * self._em
        return Passage(shot.upper(), self._fonts, SANS_BOLD).length * 0.92 * self._em <= room

    def _text_items(self, panel: _Panel, area: Rect) -> Iterator[Item]:
        size = panel.size
        height = _LEADING * size
        indent = _LABEL_WIDTH * size if self._has_label_column else 0
        bottom = 0.0
        for row, bottom in zip(panel.rows, self._bottoms(panel.rows, size), strict=True):
            top = area.y + bottom - height
            if row.label:
                label_top = top + 0.22 * size if self._has_label_column else top - 0.95 * size
                label = Rect(area.x, label_top, area.width, size)
                yield self._label(row.label, label, 0.74 * size, SANS_BOLD, _GREY)
                if row is not panel.rows[0]:
                    y = label.y - 0.42 * size
                    yield Shape([(area.x, y), (area.right, y)], outline=_RULE, thickness=0.35)
            x = area.x + indent
            width = self._words.width - indent
            yield Text([row.line], x, top, width, size, row.colour, leading=_LEADING)
        # Ruled lines fill the rest, for notes by hand.
        for number in range(1, int((area.height - bottom - 0.3 * size) / self._gap) + 1):
            y = area.y + bottom + 0.3 * size + number * self._gap
            yield Shape([(area.x, y), (area.right, y)], outline="#dddddd", thickness=0.35)

    def _label(
        self,
        text: str,
        box: Rect,
        size: float,
        face: Path,
        colour: str = BLACK,
        align: Alignment = "start",
    ) -> Text:
        lines = Passage(text, self._fonts, face).wrapped(math.inf)
        return Text(lines, box.x, box.y, box.width, size, colour, align, box.height / size)
