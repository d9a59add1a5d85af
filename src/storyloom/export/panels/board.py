"""Lays out a storyboard: numbered frames, each with its action, dialogue and notes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from storyloom.errors import StoryloomError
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

_GREY, _RULE = "#666666", "#c4c4c4"
# Columns and rows, by the number of panels and whether the paper is landscape.
_GRIDS = {(3, False): (1, 3), (6, False): (2, 3), (3, True): (3, 1), (6, True): (3, 2)}
_LEADING, _LABEL_WIDTH, _SECTION_GAP = 1.25, 5.0, 0.55  # in ems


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
    layout = _Board(book, paper, fonts, panels)
    shots = zip(book.pages, book.shot_numbers, strict=True)
    cells = [panel for page, number in shots for panel in layout.panels_of(page, number)]
    starts = range(0, len(cells), panels)
    for number, start in enumerate(starts, 1):
        items = layout.heading(f"Page {number} of {len(starts)}")
        for place, panel in enumerate(cells[start : start + panels]):
            items += layout.drawn(panel, place)
        yield Canvas(paper.width, paper.height, items)


class _Board:
    def __init__(self, book: Book, paper: PageSize, fonts: FontSet, panels: int) -> None:
        self._book, self._fonts = book, fonts
        self._columns, rows = _GRIDS[panels, paper.width > paper.height]
        short_side = min(paper.width, paper.height)
        self._em = em = short_side / 70  # 8.5 pt on A4
        self._size, self._gap, self._bar = (1.15 if panels == 3 else 1) * em, 1.9 * em, 1.75 * em
        self._inner = inner = Rect(0, 0, paper.width, paper.height).inset(3.6 * em)
        self._title = Passage(book.title or "Storyboard", fonts, SANS_BOLD)
        lines = self._title.count_lines(0.6 * inner.width / (1.7 * em))
        self._title_size = 1.7 * em / max(1, lines) ** 0.6
        self._top = inner.y + 4.2 * em
        width = (inner.width + self._gap) / self._columns - self._gap
        self._cell = Rect(0, 0, width, (inner.bottom - self._top + self._gap) / rows - self._gap)
        self._frame, self._words = self._divided(book.usual_aspect)
        self._under_bar = Rect(0, self._bar, width, self._cell.height - self._bar)

    def _divided(self, aspect: float) -> tuple[Rect, Rect]:
        """Puts the text below the frame or beside it, whichever leaves the larger frame."""
        (_, _, width, height), bar, gap = self._cell, self._bar, self._em
        above = min(width, 0.7 * (height - bar) * aspect)
        beside = min(0.6 * width, (height - bar) * aspect)
        if beside > above:
            frame = Rect(0, bar, beside, beside / aspect)
            return frame, Rect(beside + gap, 0, width - beside - gap, height)
        frame = Rect(0, bar, above, above / aspect)
        return frame, Rect(0, frame.bottom, width, height - frame.bottom)

    def heading(self, page_number: str) -> list[Item]:
        inner, em, pages = self._inner, self._em, self._book.pages
        facts = [f"{len(pages)} shot{'s' * (len(pages) > 1)}", page_number]
        if all(durations := [page.scene.duration or 0 for page in pages]):
            facts.insert(1, "{}:{:02} running time".format(*divmod(round(sum(durations)), 60)))
        facts[:0] = filter(None, [self._book.author])
        width, size, rule = 0.6 * inner.width, self._title_size, inner.y + 2.6 * em
        title = self._title.wrapped(width / size)
        left = inner.x + max(line.width for line in title) * size + em
        right = Rect(left, rule - 1.9 * em, inner.right - left, 1.5 * em)
        return [
            Text(title, inner.x, rule - (len(title) * 1.2 + 0.2) * size, width, size, leading=1.2),
            self._label("  \u00b7  ".join(facts), right, em, SANS, _GREY, "end"),
            Shape([(inner.x, rule), (inner.right, rule)], outline=BLACK, thickness=em / 7),
        ]

    def panels_of(self, page: Page, number: str) -> Iterator[_Panel]:
        """Makes the type smaller if need be, and then goes on in panels that have no picture."""
        sections, area = self._sections(page, number), self._words
        for size in (share * self._size for share in (1, 0.92, 0.84)):
            rows = self._rows(sections, area, size)
            if self._count_fitting(rows, area, size) == len(rows):
                break
        continues = False
        while rows or not continues:
            count = self._count_fitting(rows, self._under_bar if continues else area, size)
            yield _Panel(page, number, rows[:count], size, continues)
            rows, continues = rows[count:], True

    def _sections(self, page: Page, number: str) -> list[tuple[str, Passage, str]]:
        """Each paragraph under a frame, with its label and colour."""
        scene, parts = page.scene, list[tuple[str, str | None, Path]]()
        if not self._fits_in_bar(scene.shot or "", number):
            parts.append(("SHOT", scene.shot, SANS_BOLD))
        if self._book.captions:
            parts += [("ACTION", page.prompt, SANS), ("CAPTION", page.caption, SANS)]
            for index, speech in enumerate(page.dialogue):
                words = attributed(f"{speech.name.upper()} {speech.direction}".strip(), speech.text)
                parts.append(("" if index else "DIALOGUE", words, SANS_BOLD))
            parts.append(("NOTES", scene.notes, SANS_ITALIC))
        return [
            (label, Passage(text, self._fonts, face), _GREY if label == "NOTES" else BLACK)
            for label, text, face in parts
            if text
        ]

    def _rows(
        self, sections: list[tuple[str, Passage, str]], area: Rect, size: float
    ) -> list[_Row]:
        width = area.width / size - (_LABEL_WIDTH if self._has_label_column else 0)
        return [
            _Row(line, "" if index else label, colour)
            for label, passage, colour in sections
            for index, line in enumerate(passage.wrapped(width))
        ]

    @property
    def _has_label_column(self) -> bool:
        return self._words.width > 22 * self._size

    def _bottoms(self, rows: list[_Row], size: float) -> Iterator[float]:
        extra = _SECTION_GAP + (0 if self._has_label_column else 1)
        return accumulate((_LEADING + extra * bool(row.label)) * size for row in rows)

    def _count_fitting(self, rows: list[_Row], area: Rect, size: float) -> int:
        return max(sum(y <= area.height for y in self._bottoms(rows[:200], size)), bool(rows))

    def drawn(self, panel: _Panel, place: int) -> list[Item]:
        row, column = divmod(place, self._columns)
        x = self._inner.x + column * (self._cell.width + self._gap)
        y = self._top + row * (self._cell.height + self._gap)
        frame, area = (
            own._replace(x=own.x + x, y=own.y + y)
            for own in (self._frame, self._under_bar if panel.continues else self._words)
        )
        items: list[Item] = []
        if not panel.continues:
            items += [
                Shape(frame.corners, fill="#eeeeee"),
                Picture.within(panel.page, frame),
                Shape(frame.corners, outline=BLACK, thickness=self._em / 9),
            ]
        bar = Rect(x, y, frame.width, self._bar)
        return [*items, *self._bar_items(panel, bar), *self._text_items(panel, area)]

    def _bar_items(self, panel: _Panel, bar: Rect) -> list[Item]:
        em, scene = self._em, panel.page.scene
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
        size, height = panel.size, _LEADING * panel.size
        indent = _LABEL_WIDTH * size if self._has_label_column else 0
        bottom = 0.0
        for row, bottom in zip(panel.rows, self._bottoms(panel.rows, size), strict=True):
            top = area.y + bottom - height
            if row.label:
                label = Rect(area.x, top + (0.22 if indent else -0.95) * size, area.width, size)
                yield self._label(row.label, label, 0.74 * size, SANS_BOLD, _GREY)
                if row is not panel.rows[0]:
                    y = label.y - 0.42 * size
                    yield Shape([(area.x, y), (area.right, y)], outline=_RULE, thickness=0.35)
            x, width = area.x + indent, self._words.width - indent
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
        lines = Passage(text, self._fonts, face).wrapped(float("inf"))
        return Text(lines, box.x, box.y, box.width, size, colour, align, box.height / size)
