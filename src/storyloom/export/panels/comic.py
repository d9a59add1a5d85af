"""Lays out a comic: pages of framed panels, with captions and speech balloons."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from icu4py.breakers import CharacterBreaker, LineBreaker

from storyloom.export.book import Book, Page
from storyloom.export.canvas import BLACK, Canvas, Item, Picture, Rect, Shape, Text
from storyloom.export.page_size import PageSize
from storyloom.export.panels import balloons
from storyloom.export.typesetting.fonts import SANS, SANS_BOLD, FontSet
from storyloom.export.typesetting.lines import Passage
from storyloom.story.dialogue import Speech

_MOST_STRETCH = 1.2  # how far a panel's shape may depart from its picture's
_WORDS_SHARE = 0.42  # how far down a panel its balloons may reach


@dataclass(frozen=True)
class _Panel:
    page: Page
    caption: str = ""
    speeches: tuple[Speech, ...] = ()


def comic(
    book: Book, paper: PageSize, fonts: FontSet, panels: int | None = None
) -> Iterator[Canvas]:
    size = (paper.width * paper.height) ** 0.5 / 70  # 8.5 pt on a usual comic's page
    inner = paper.trim.inset(3.4 * size)._replace(height=paper.height - 7.6 * size)
    count = panels or _usual_count(inner, book.usual_aspect)
    lettering = _Lettering(fonts, size, book.is_rtl)
    smallest = min(_frames([book.usual_aspect] * count, inner, size), key=lambda own: own.height)
    seen = {name.casefold() for page in book.pages for name in page.regions}
    queue = [
        panel
        for page in (_with_unknown_speakers_named(own, seen) for own in book.pages)
        for panel in (lettering.panels_of(page, smallest) if book.captions else [_Panel(page)])
    ]
    for number, start in enumerate(range(0, len(queue), count), 1):
        items, area, shown = list[Item](), inner, queue[start : start + count]
        if number == 1 and book.title:
            items.append(title := _title(book.title, inner, fonts, size))
            used = title.height + size
            if book.author:
                byline = Passage(book.author, fonts, SANS).wrapped(inner.width / size / 1.2)
                items.append(
                    author := Text(
                        byline,
                        inner.x,
                        inner.y + title.height,
                        inner.width,
                        1.2 * size,
                        align="start" if byline[0].is_rtl == title.lines[0].is_rtl else "end",
                    )
                )
                used += author.height
            area = Rect(inner.x, inner.y + used, inner.width, inner.height - used)
        frames = _frames([panel.page.aspect for panel in shown], area, size)
        for panel, frame in zip(shown, frames, strict=True):
            if lettering.right_to_left:
                frame = frame._replace(x=inner.x + inner.right - frame.right)
            items += lettering.drawn(panel, frame)
        folio = Passage(str(number), fonts, SANS).wrapped(math.inf)
        items.append(Text(folio, inner.x, inner.bottom + size, inner.width, size, align="centre"))
        yield paper.canvas(items)


def _with_unknown_speakers_named(page: Page, seen: set[str]) -> Page:
    """No tail can point at someone who is never in a picture, so the balloon says who speaks."""
    dialogue = tuple(
        speech
        if not speech.name or speech.tail or speech.is_unseen or speech.name.casefold() in seen
        else speech.model_copy(update={"text": f"{speech.name}: {speech.text}"})
        for speech in page.dialogue
    )
    return replace(page, scene=page.scene.model_copy(update={"dialogue": dialogue}))


def _title(title: str, inner: Rect, fonts: FontSet, size: float) -> Text:
    passage = Passage(title, fonts, SANS_BOLD)
    size = min(2.6 * size, (0.06 * inner.width * inner.height / passage.length) ** 0.5)
    return Text(passage.balanced(inner.width / size), inner.x, inner.y, inner.width, size)


def _usual_count(inner: Rect, aspect: float) -> int:
    """Wide pictures go one to a row on an upright page, and other pictures two."""
    columns = (1 if aspect > 1.45 else 2) + (inner.width > inner.height)
    return columns * max(1, round(inner.height * columns * aspect / inner.width))


def _frames(aspects: Sequence[float], area: Rect, gutter: float) -> list[Rect]:
    """Chooses the number of rows that best fills the area, and stretches them to fill it."""

    def rows_of(count: int) -> list[Sequence[float]]:
        cuts = (round(k * len(aspects) / count) for k in range(count + 1))
        return [aspects[start:stop] for start, stop in pairwise(cuts)]

    def height_of(row: Sequence[float]) -> float:
        return (area.width - gutter * (len(row) - 1)) / sum(row)

    def stretch_of(rows: list[Sequence[float]]) -> float:
        return (area.height - gutter * (len(rows) - 1)) / sum(map(height_of, rows))

    choices = map(rows_of, range(1, len(aspects) + 1))
    rows = min(choices, key=lambda rows: abs(math.log(stretch_of(rows))))
    stretch = stretch_of(rows) if stretch_of(rows) <= _MOST_STRETCH else 1
    width = area.width * min(1, stretch * _MOST_STRETCH)
    frames, y = [], area.y
    for row in rows:
        x, height = area.centre[0] - width / 2, height_of(row) * stretch
        for aspect in row:
            frames.append(Rect(x, y, (width - gutter * (len(row) - 1)) * aspect / sum(row), height))
            x = frames[-1].right + gutter
        y += height + gutter
    return frames


@dataclass(frozen=True)
class _Lettering:
    fonts: FontSet
    size: float
    right_to_left: bool

    def panels_of(self, page: Page, frame: Rect) -> Iterator[_Panel]:
        """Repeats the picture until all the words have room, so that they never hide it."""
        waiting = deque[str | Speech](filter(None, (page.caption, *page.dialogue)))
        panel = empty = _Panel(page)
        while waiting:
            words = waiting.popleft()
            if isinstance(words, str):
                fuller = replace(panel, caption=panel.caption + words)
            else:
                fuller = replace(panel, speeches=(*panel.speeches, words))
            if self._fits(fuller, frame, self.size, _WORDS_SHARE):
                panel = fuller
            elif panel != empty:
                yield panel
                panel = empty
                waiting.appendleft(words)
            elif halves := _halves(words):
                waiting.extendleft(reversed(halves))
            else:
                panel = fuller
        yield panel

    def drawn(self, panel: _Panel, frame: Rect) -> list[Item]:
        size, picture = self.size, Picture.filling(panel.page, frame)
        while size > 0.5 * self.size and not self._fits(panel, frame, size, _WORDS_SHARE + 0.1):
            size *= 0.93
        border = Shape(frame.corners, outline=BLACK, thickness=self.size / 6)
        return [picture, border, *balloons.drawn(self._placed(panel, frame, size), size)]

    def _placed(self, panel: _Panel, frame: Rect, size: float) -> list[balloons.Balloon]:
        picture, words = Picture.filling(panel.page, frame), (panel.caption, panel.speeches)
        return balloons.place(picture, *words, self.fonts, size, self.right_to_left)

    def _fits(self, panel: _Panel, frame: Rect, size: float, share: float) -> bool:
        """A balloon that was placed by hand may be anywhere in the panel."""
        return all(
            own.box.bottom <= frame.at(0, 1 if own.speech and own.speech.balloon else share)[1]
            for own in self._placed(panel, frame, size)
        )


def _halves(words: str | Speech) -> list[str | Speech]:
    """Splits near the middle, after a sentence or a clause if one ends there."""
    text = words if isinstance(words, str) else words.text
    pieces = list(LineBreaker(text, "und"))
    pieces = pieces if pieces[1:] else list(CharacterBreaker(text.strip(), "und"))

    def cost(cut: int) -> float:
        ending = pieces[cut - 1].rstrip(" \n\"'\u201d\u2019")[-1:]
        pause = 0.25 if ending in ".!?\u3002" else 0.1 if ending in ",;:\uff0c" else 0
        return abs(cut / len(pieces) - 0.5) - pause

    if not (cut := min(range(1, len(pieces)), key=cost, default=0)):
        return []
    halves = "".join(pieces[:cut]), "".join(pieces[cut:])
    return [h if isinstance(words, str) else words.model_copy(update={"text": h}) for h in halves]
