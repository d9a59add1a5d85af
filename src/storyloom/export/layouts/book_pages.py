"""Designs each kind of page in a picture book."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import quantiles

from storyloom.errors import warn
from storyloom.export.book import Book, Page
from storyloom.export.canvas import BOOK_INK, Canvas, Item, Picture, Rect, Shape, Text
from storyloom.export.layouts.overlay import Backdrop, Position, fitted, positions, text_block
from storyloom.export.layouts.page_frame import PageFrame, area_of, placed_in
from storyloom.export.layouts.tints import tint
from storyloom.export.page_size import PageSize
from storyloom.export.typesetting.fonts import SERIF, SERIF_BOLD, SERIF_ITALIC, FontSet
from storyloom.export.typesetting.lines import Passage
from storyloom.story.book_layouts import PICTURE_SHARE
from storyloom.story.styled_text import styled

_SMALLEST_TYPE = 11
_MOST_CROP = 0.13  # of a picture whose scene has no layout


class PageDesigner:
    """Each method takes the number of its first page, and returns one page or more."""

    def __init__(self, book: Book, paper: PageSize, fonts: FontSet) -> None:
        self._book = book
        self._paper = paper
        self._fonts = fonts
        self._margin = max(paper.least_margin, 0.08 * min(paper.width, paper.height))
        # One size serves the whole book, and is smaller in a book of long captions.
        lengths = [0, 0, *(self._passage(words).length for words in book.words)]
        usual = max(1, quantiles(lengths, n=10, method="inclusive")[8])
        fitting = (0.11 * paper.width * paper.height / usual / 1.4) ** 0.5
        largest = min(paper.width, paper.height) / 27
        self.size = max(_SMALLEST_TYPE, round(min(largest, max(fitting, 0.62 * largest))))

    def frame(self, number: int) -> PageFrame:
        paper = self._paper
        is_left = (number % 2 == 0) != self._book.is_rtl
        inner = paper.bleed if paper.bleeds_at_spine else 0
        whole = Rect(0, 0, paper.width + paper.bleed + inner, paper.height + 2 * paper.bleed)
        trim = Rect(paper.bleed if is_left else inner, paper.bleed, paper.width, paper.height)
        return PageFrame(number, is_left, whole, trim, trim.inset(self._margin))

    def blank(self, number: int) -> list[Canvas]:
        return [self.frame(number).canvas([])]

    def title(self, number: int) -> list[Canvas]:
        book = self._book
        frame = self.frame(number)
        safe = frame.safe
        gap = 1.3 * self.size
        title = None
        if book.title:
            room = safe._replace(height=0.3 * safe.height)
            largest = min(safe.width, safe.height) / 10.5
            title = fitted(Passage(book.title, self._fonts, SERIF_BOLD), room, largest)
        author = None
        if book.author:
            room = safe._replace(height=0.12 * safe.height)
            author = fitted(Passage(book.author, self._fonts, SERIF_ITALIC), room, self.size)
        words_height = sum(text.height + gap for text in (title, author) if text)
        middle = safe.centred(0.56 * safe.width, min(0.5 * safe.height, safe.height - words_height))
        page = book.cover or book.pages[0]
        picture = middle.largest_inside(page.aspect)

        items: list[Item] = []
        y = safe.y + 0.42 * (safe.height - words_height - picture.height)
        if title:
            items.append(replace(title, y=y))
            y += title.height + gap
        items.append(Picture.within(page, picture._replace(y=y)))
        if author:
            items.append(replace(author, y=y + picture.height + gap))
        return [frame.canvas(items)]

    def copyright(self, number: int) -> list[Canvas]:
        size = max(8, 0.42 * self.size)
        passage = Passage(self._book.copyright, self._fonts, SERIF)
        return self._flowed(number, passage, size, 1, numbered=False)

    def dedication(self, number: int) -> list[Canvas]:
        passage = Passage(self._book.dedication, self._fonts, SERIF_ITALIC)
        return self._flowed(number, passage, 0.85 * self.size, 0.36, numbered=False)

    def text(self, number: int, words: str, background: str | None = None) -> list[Canvas]:
        return self._flowed(number, self._passage(words), self.size, 0.45, background)

    def layout_of(self, page: Page) -> str:
        """A scene with no layout fills the page if its picture has about the page's shape."""
        if page.layout:
            return page.layout
        ratio = page.aspect * self._paper.height / self._paper.width
        fits = min(ratio, 1 / ratio) >= 1 - _MOST_CROP
        return "full" if fits or page.scene.text_box else "below"

    def full(self, number: int, page: Page, words: str) -> list[Canvas]:
        frame = self.frame(number)
        picture = Picture.filling(page, frame.whole)
        if not words:
            return [frame.canvas([picture])]
        picture, text = self._with_text_over(picture, words, [frame])
        if text:
            return [frame.canvas([picture, text])]
        if page.layout or page.scene.text_box:
            warn(f"The text of page {number} is too long to go over its picture, so it is below.")
        return self.below(number, page, words)

    def spread(self, number: int, page: Page, words: str) -> list[Canvas]:
        """The two pages are laid out as one, in the coordinates of the left one."""
        left = self.frame(number)
        right = self.frame(number + 1)
        if right.is_left:
            left, right = right, left
        offset = left.trim.right - right.trim.x
        moved = replace(right, trim=right.trim.moved(offset), safe=right.safe.moved(offset))
        picture = Picture.filling(page, left.whole._replace(width=offset + right.whole.width))
        text = None
        if words:
            picture, text = self._with_text_over(picture, words, [left, moved])
        halves = {
            left.number: _half_of_spread(left, 0, picture, text),
            right.number: _half_of_spread(right, -offset, picture, text),
        }
        pages = [halves[number], halves[number + 1]]
        if words and not text:
            warn(f"The text of page {number} is too long to go over its picture, so it follows.")
            pages += self.text(number + 2, words)
        return pages

    def facing(self, number: int, page: Page, words: str) -> list[Canvas]:
        """The text comes first, and any that does not fit follows the picture."""
        passage = self._passage(words)
        first, *rest = self._flowed(number, passage, self.size, 0.45, tint(page, 0.95), skip=1)
        frame = self.frame(number + 1)
        return [first, frame.canvas([Picture.filling(page, frame.whole)]), *rest]

    def below(self, number: int, page: Page, words: str) -> list[Canvas]:
        """Makes the type smaller if need be, then the picture, and then goes on to more pages."""
        frame = self.frame(number)
        trim = frame.trim
        gap = 0.45 * self._margin
        bottom = frame.safe.bottom - 1.2 * self._folio_size
        uncropped_height = frame.whole.width / page.aspect
        # The edge is where the picture ends.
        edge = trim.y + _picture_share(page, words) * trim.height
        bleeds = True
        if not page.layout:
            bleeds = edge >= (1 - _MOST_CROP) * uncropped_height
            edge = min(edge, uncropped_height)
        if not words:
            return [frame.canvas([_picture_above(edge, page, frame, bleeds), self._folio(frame)])]

        passage = self._passage(words)
        for size in self._sizes():
            text = text_block(passage, frame.safe, size)
            if edge + gap + text.height <= bottom:
                break
        else:
            edge = max(bottom - gap - text.height, trim.y + 0.45 * trim.height)
            least_shown = 0.78 if page.layout else 1 - _MOST_CROP
            bleeds = edge >= least_shown * uncropped_height
        count = max(1, int((bottom - edge - gap + 0.01) / (text.leading * text.size)))
        here = replace(text, lines=text.lines[:count])
        rest = replace(text, lines=text.lines[count:], x=text.x - trim.x)
        space_above = min(0.45 * (trim.bottom - edge - here.height), bottom - edge - here.height)
        here = replace(here, y=edge + max(gap, space_above))
        first = frame.canvas([_picture_above(edge, page, frame, bleeds), here, self._folio(frame)])
        return [first, *self._continued(number + 1, rest, 0)]

    def _with_text_over(
        self, picture: Picture, words: str, frames: Sequence[PageFrame]
    ) -> tuple[Picture, Text | None]:
        """Returns the picture with any washes that the text needs, and no text if it cannot fit."""
        passage = self._passage(words)
        text_box = picture.page.scene.text_box
        for size in self._sizes(least=0 if text_box else 0.75):
            choices: list[Position] = []
            if text_box:
                area = area_of(text_box, frames)
                text = text_block(passage, area, size)
                if text.height <= area.height and passage.longest_word * size <= area.width:
                    choices.append(Position(placed_in(text, area, text_box)))
            else:
                for frame in frames:
                    choices += positions(passage, frame.safe, size)
            if choices:
                backdrop = Backdrop(picture)
                text, washes = backdrop.legible(backdrop.quietest(choices))
                return replace(picture, washes=washes), text
        return picture, None

    def _flowed(
        self,
        number: int,
        passage: Passage,
        size: float,
        down: float,
        background: str | None = None,
        numbered: bool = True,
        skip: int = 0,
    ) -> list[Canvas]:
        """Pages of text alone. `down` is the share of the spare height that goes above it."""
        frame = self.frame(number)
        if not passage.length:
            return [frame.canvas(_background(frame, background))]
        measure = max(24 * size, 18 * self.size)
        column = frame.safe.centred(min(frame.safe.width, measure), frame.safe.height)
        text = text_block(passage, column, size, 1.5)
        text = replace(text, x=text.x - frame.trim.x)
        return list(self._continued(number, text, down, background, numbered, skip))

    def _continued(
        self,
        number: int,
        text: Text,
        down: float,
        background: str | None = None,
        numbered: bool = True,
        skip: int = 0,
    ) -> Iterator[Canvas]:
        """`text.x` is measured from the trim. `skip` pages after the first are used otherwise."""
        height = self.frame(number).safe.height
        if numbered:
            height -= 1.6 * self._folio_size
        count = max(1, int(height / (text.leading * text.size)))
        for index, start in enumerate(range(0, len(text.lines), count)):
            part = replace(text, lines=text.lines[start : start + count])
            if index == 0:
                frame = self.frame(number)
                y = frame.safe.y + down * (height - part.height)
            else:
                frame = self.frame(number + skip + index)
                y = frame.safe.y
            items = _background(frame, background)
            items.append(replace(part, x=text.x + frame.trim.x, y=y))
            if numbered:
                items.append(self._folio(frame))
            yield frame.canvas(items)

    def _sizes(self, least: float = 0.75) -> list[int]:
        smallest = max(_SMALLEST_TYPE, round(least * self.size))
        return list(range(self.size, smallest - 1, -1))

    def _passage(self, words: str) -> Passage:
        return Passage(styled(words), self._fonts, SERIF)

    @property
    def _folio_size(self) -> float:
        return max(8, 0.45 * self.size)

    def _folio(self, frame: PageFrame) -> Text:
        """The page's number, in its outer corner."""
        lines = self._passage(str(frame.number)).wrapped(math.inf)
        size = self._folio_size
        width = lines[0].width * size
        x = frame.safe.x if frame.is_left else frame.safe.right - width
        lowest = frame.trim.bottom - max(self._paper.least_margin, 0.55 * self._margin)
        return Text(lines, x, lowest - size, width, size, BOOK_INK, leading=1)


def _background(frame: PageFrame, colour: str | None) -> list[Item]:
    if colour is None:
        return []
    return [Shape(frame.whole.corners, colour)]


def _half_of_spread(frame: PageFrame, shift: float, picture: Picture, text: Text | None) -> Canvas:
    items: list[Item] = [replace(picture, box=picture.box.moved(shift), visible=frame.whole)]
    if text:
        shifted = replace(text, x=text.x + shift)
        if shifted.box.overlaps(frame.safe):
            items.append(shifted)
    return frame.canvas(items)


def _picture_share(page: Page, words: str) -> float:
    """The most of the page's height that a picture takes when its text is below it."""
    if not words:
        return 0.86
    if page.layout:
        return PICTURE_SHARE
    return PICTURE_SHARE + 0.02


def _picture_above(edge: float, page: Page, frame: PageFrame, bleeds: bool) -> Picture:
    if bleeds:
        return Picture.filling(page, frame.whole._replace(height=edge))
    return Picture.within(page, frame.safe._replace(height=edge - frame.safe.y))
