"""Draws the built-in world's backgrounds, and whole pictures with characters on them."""

from functools import cache

from PIL import Image

from storyloom.builtin.animals import sprite
from storyloom.builtin.pen import Pen
from storyloom.builtin.world import SIZE, Picture


def render(picture: Picture) -> Image.Image:
    image = backdrop(picture.place).copy()
    for figure in picture.figures:
        cut_out = sprite(figure.look, figure.facing)
        image.paste(cut_out, (figure.x, figure.y), cut_out)
    return image


@cache
def backdrop(place: str) -> Image.Image:
    """Draws a place with no characters in it."""
    pen = Pen(SIZE, SIZE)
    _PLACES[place](pen)
    return pen.finish().convert("RGB")


def _fill_below(pen: Pen, top: float, colour: str) -> None:
    pen.box(0, top, SIZE, SIZE, colour)


def _cloud(pen: Pen, x: float, y: float) -> None:
    pen.line([(x - 6, y + 2), (x + 6, y + 2)], 5, "#ffffff")
    pen.oval(x, y, 4.5, 4, "#ffffff")


def _fir(pen: Pen, x: float, top: float, colour: str) -> None:
    pen.box(x - 1.2, top + 18, x + 1.2, top + 26, "#7a5540")
    for drop, half in ((0, 5), (5, 6.5), (10, 8)):
        y = top + drop
        pen.shape([(x, y), (x + half, y + 11), (x - half, y + 11)], colour)


def _snow(pen: Pen) -> None:
    _fill_below(pen, 0, "#b9cdea")
    pen.oval(48, 50, 36, 16, "#e2ebf8")
    pen.oval(12, 62, 62, 20, "#fbfdff")
    _fir(pen, 7, 20, "#4f8a86")
    _fir(pen, 57, 15, "#6a9fa0")
    for x, y in ((6, 6), (18, 12), (30, 5), (42, 11), (55, 6), (26, 22), (44, 25)):
        pen.oval(x, y, 1.5, 1.5, "#ffffff")


def _sea(pen: Pen) -> None:
    _fill_below(pen, 0, "#b5ecf7")
    pen.oval(9, 9, 5.5, 5.5, "#ffe27a")
    _fill_below(pen, 28, "#2fa8cc")
    for x, y in ((3, 34), (24, 36), (52, 38), (10, 41)):
        pen.line([(x, y), (x + 6, y)], 1.3, "#a4e6f2")
    pen.oval(32, 66, 70, 21, "#ffffff")
    pen.oval(32, 68, 70, 20.5, "#f8e3ad")
    pen.shape([(56, 13), (56, 26), (48, 26)], "#ffffff")
    pen.shape([(47, 27), (62, 27), (59, 31), (50, 31)], "#d9564a")


def _forest(pen: Pen) -> None:
    _fill_below(pen, 0, "#9fd0a0")
    for x in (20, 33, 46):
        pen.box(x - 1.5, 0, x + 1.5, 48, "#78b088")
    _fill_below(pen, 46, "#3f7d4f")
    for x in (5, 59):
        pen.box(x - 3, 0, x + 3, 51, "#6f4e3c")
    for x, y, colour in ((22, 0, "#3d8757"), (43, 1, "#3d8757"), (3, 6, "#276645")):
        pen.oval(x, y, 14, 11, colour)
    pen.oval(62, 6, 13, 12, "#276645")


def _meadow(pen: Pen) -> None:
    _fill_below(pen, 0, "#93d2fa")
    _cloud(pen, 12, 9)
    _cloud(pen, 51, 14)
    pen.oval(52, 50, 36, 15, "#8fce6a")
    pen.oval(10, 60, 62, 19, "#b9e26f")
    for x, y, petals in ((4, 47, "#ffffff"), (6, 58, "#ff8fa8"), (59, 48, "#ff8fa8")):
        pen.oval(x, y, 2.7, 2.7, petals)
        pen.oval(x, y, 1.1, 1.1, "#ffc83a")
    pen.oval(57, 59, 2.7, 2.7, "#ffffff")
    pen.oval(57, 59, 1.1, 1.1, "#ffc83a")


def _desert(pen: Pen) -> None:
    _fill_below(pen, 0, "#ffcf9e")
    pen.oval(51, 12, 7.5, 7.5, "#fff4cf")
    pen.oval(54, 52, 34, 18, "#dd9355")
    pen.oval(8, 62, 62, 20, "#efb46a")
    pen.line([(7, 25), (7, 47)], 4, "#5c9a62")
    pen.line([(2, 30), (2, 36), (7, 38), (12, 34), (12, 28)], 2.4, "#5c9a62")


def _city(pen: Pen) -> None:
    _fill_below(pen, 0, "#e6dcf5")
    houses = ((0, 10, "#c98a8a"), (16, 20, "#9c9cc9"), (32, 6, "#b3a5cf"), (48, 16, "#7fa6b8"))
    for left, top, colour in houses:
        pen.box(left, top, left + 16, 48, colour)
        for y in range(top + 4, 42, 8):
            for x in (left + 3, left + 10):
                pen.box(x, y, x + 3, y + 4, "#fff3c4")
    _fill_below(pen, 46, "#c9c6d1")
    _fill_below(pen, 51, "#6c6a7d")


def _night(pen: Pen) -> None:
    _fill_below(pen, 0, "#2c3577")
    pen.oval(52, 10, 6.5, 6.5, "#fff0b0")
    pen.oval(48.8, 8, 5.5, 5.5, "#2c3577")
    for x, y in ((6, 6), (18, 12), (30, 6), (4, 22), (59, 27), (40, 18), (10, 34)):
        pen.oval(x, y, 1.2, 1.2, "#fff0b0")
    pen.oval(32, 64, 58, 21, "#47619c")


def _home(pen: Pen) -> None:
    _fill_below(pen, 0, "#f9dfd0")
    pen.box(3, 5, 21, 25, "#ffffff")
    for x, y in ((5, 7), (13, 7), (5, 16), (13, 16)):
        pen.box(x, y, x + 6, y + 7, "#a5d8f3")
    _fill_below(pen, 46, "#b9825a")
    pen.oval(32, 58, 28, 6.5, "#9a5f8f")
    pen.line([(57, 16), (57, 48)], 1.5, "#6f4e3c")
    pen.shape([(53.5, 8), (60.5, 8), (63, 17), (51, 17)], "#ffc857")


_PLACES = {
    "snow": _snow,
    "sea": _sea,
    "forest": _forest,
    "meadow": _meadow,
    "desert": _desert,
    "city": _city,
    "night": _night,
    "home": _home,
}
