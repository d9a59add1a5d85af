"""Sets text over a picture, where the picture is quiet, and makes sure that it can be read."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor

from storyloom.export.canvas import BLACK, BOOK_INK, WHITE, Alignment, Picture, Rect, Text, Wash
from storyloom.export.typesetting.lines import Passage

LEAST_CONTRAST = 4.5  # WCAG's level AA
_BUSY = 0.012  # the mean change between neighbouring pixels at which detail disturbs reading
_SAMPLE_WIDTH = 400
_COLUMN_SHARES = (1, 0.62, 0.44)

Array = np.typing.NDArray[np.floating]


class Position(NamedTuple):
    """A text in one of the places where it could go."""

    text: Text
    penalty: float = 0
    """How much quieter the picture must be there, for this place to be chosen."""


def luminance(colours: Array) -> Array:
    """WCAG's relative luminance, of sRGB values from 0 to 1 on the last axis."""
    linear = np.where(colours <= 0.04045, colours / 12.92, ((colours + 0.055) / 1.055) ** 2.4)
    result: Array = linear @ np.array([0.2126, 0.7152, 0.0722], np.float32)
    return result


def contrast(background: Array, ink: str) -> float:
    """The contrast of `ink` with all but the worst hundredth of the background."""
    behind = luminance(background) + 0.05
    letters = luminance(_rgb(ink)) + 0.05
    return float(np.percentile(np.maximum(behind / letters, letters / behind), 1))


def text_block(passage: Passage, area: Rect, size: float, leading: float = 1.4) -> Text:
    """Centres a few lines. More are aligned at their start, which is easier to read."""
    lines = passage.balanced(area.width / size)
    width = max(line.width for line in lines) * size
    x = area.centre[0] - width / 2
    align: Alignment = "centre" if len(lines) <= 3 else "start"
    return Text(lines, x, area.y, width, size, BOOK_INK, align, leading)


def fitted(passage: Passage, area: Rect, largest: float) -> Text:
    """Centred lines at the largest size that fits the area without breaking a word."""
    size = min(largest, area.width / max(1, min(passage.longest_word, 20)))
    text = text_block(passage, area, size, 1.15)
    while text.height > area.height:
        text = text_block(passage, area, text.size * 0.92, 1.15)
    return replace(text, align="centre")


def positions(passage: Passage, area: Rect, size: float) -> Iterator[Position]:
    """Yields the text at the area's edges, at its full width and in narrower columns."""
    for share in _COLUMN_SHARES:
        column = area._replace(width=share * area.width)
        if share < 1 and passage.longest_word * size > column.width:
            continue
        text = text_block(passage, column, size)
        most_height_share = 0.42 if share == 1 else 0.6
        if text.height > most_height_share * area.height:
            continue
        is_narrow = text.width < 0.8 * area.width
        places_across = (0.5, 0, 1) if is_narrow else (0.5,)
        for down in (0, 1):
            for across in places_across:
                x = area.x + across * (area.width - text.width)
                y = area.y + down * (area.height - text.height)
                penalty = 0.006 * (1 - share)
                if across != 0.5:
                    penalty += 0.004
                yield Position(replace(text, x=x, y=y), penalty)


class Backdrop:
    """A small copy of a picture, to judge what lies behind a text."""

    def __init__(self, picture: Picture) -> None:
        self._box = picture.box
        image = picture.page.opened()
        size = (_SAMPLE_WIDTH, max(2, round(_SAMPLE_WIDTH / picture.page.aspect)))
        self._colours = np.asarray(image.resize(size, Image.Resampling.BICUBIC), np.float32) / 255
        self._edges = np.hypot(*np.gradient(self._colours, axis=(0, 1))).max(2)

    def quietest(self, choices: Sequence[Position]) -> Text:
        def cost(position: Position) -> float:
            behind = self._behind(position.text)
            variety = self._colours[behind].std((0, 1)).max()
            return float(4 * self._edges[behind].mean() + 0.3 * variety + position.penalty)

        return min(choices, key=cost).text

    def legible(self, text: Text) -> tuple[Text, tuple[Wash, ...]]:
        """Chooses dark or white letters. If neither is enough, it fades the picture behind them."""
        behind = self._behind(text)
        colours = self._colours[behind]
        least = 11 if self._edges[behind].mean() > _BUSY else 0
        white_wash = _wash_needed(colours, BOOK_INK, WHITE, least)
        black_wash = _wash_needed(colours, WHITE, BLACK, least)
        # Dark letters print more sharply, so white ones must need a clearly fainter wash.
        black_wash_cost = black_wash + 2 if black_wash > least else black_wash
        if white_wash == black_wash_cost:
            is_dark_ink = contrast(colours, BOOK_INK) >= contrast(colours, WHITE)
        else:
            is_dark_ink = white_wash < black_wash_cost
        if is_dark_ink:
            return replace(text, colour=BOOK_INK), self._washes(text, WHITE, white_wash)
        return replace(text, colour=WHITE), self._washes(text, BLACK, black_wash)

    def _washes(self, text: Text, colour: str, twentieths: int) -> tuple[Wash, ...]:
        if twentieths == 0:
            return ()
        box = self._box
        area = text.box.inset(-0.3 * text.size)
        fractions = Rect(
            (area.x - box.x) / box.width,
            (area.y - box.y) / box.height,
            area.width / box.width,
            area.height / box.height,
        )
        feather = min(1.3 * text.size, 32) / box.width
        return (Wash(fractions, colour, twentieths / 20, feather),)

    def _behind(self, text: Text) -> tuple[slice, slice]:
        area = text.box.inset(-0.3 * text.size)
        density = _SAMPLE_WIDTH / self._box.width
        rows, columns = self._edges.shape
        top = min(max(0, int((area.y - self._box.y) * density)), rows - 1)
        left = min(max(0, int((area.x - self._box.x) * density)), columns - 1)
        height = int(area.height * density) + 2
        width = int(area.width * density) + 2
        return slice(top, top + height), slice(left, left + width)


def _wash_needed(colours: Array, ink: str, wash: str, least: int) -> int:
    """The least opacity of the wash that gives enough contrast, in twentieths."""
    for twentieths in range(least, 20):
        washed = colours + (_rgb(wash) - colours) * twentieths / 20
        if contrast(washed, ink) >= LEAST_CONTRAST + 0.3:
            return twentieths
    return 20


def _rgb(colour: str) -> Array:
    return np.array(ImageColor.getrgb(colour), np.float32) / 255
