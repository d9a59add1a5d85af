"""Draws the built-in world's animals. Each is drawn facing right, and mirrored to face left."""

from functools import cache

from PIL import Image, ImageOps

from storyloom.builtin.pen import INK, Pen
from storyloom.builtin.world import COLOURS, FIGURE_HEIGHT, FIGURE_WIDTH, Facing, Look

_CREAM = "#fff1da"
_WHITE = "#ffffff"
_BLUSH = "#ffc4c4"
_GOLD = "#ffd84a"


@cache
def sprite(look: Look, facing: Facing) -> Image.Image:
    """Draws a character on a transparent background."""
    pen = Pen(FIGURE_WIDTH, FIGURE_HEIGHT, outline=0.9)
    if look.accessory == "balloon":
        pen.line([(26, 10), (28.5, 24), (24, 33)], 0.9, INK, bare=True)
        pen.oval(26, 6.5, 4.6, 5.3, "#e0304f")
        pen.oval(24.6, 4.5, 1.1, 1.5, _BLUSH, bare=True)
    _ANIMALS[look.species](pen, COLOURS[look.colour])
    if look.accessory == "hat":
        pen.box(12, 5.5, 21, 13, "#4b3b8f")
        pen.shape([(12, 10), (21, 10), (21, 12.5), (12, 12.5)], _WHITE, bare=True)
        pen.line([(9, 13.6), (24, 13.6)], 1.6, "#4b3b8f")
    elif look.accessory == "crown":
        points = [(11.5, 14), (10.5, 6.5), (14, 9.5), (16.5, 5), (19, 9.5), (22.5, 6.5), (21.5, 14)]
        pen.shape(points, _GOLD)
        pen.oval(16.5, 11.4, 1.3, 1.3, "#e0304f", bare=True)
    elif look.accessory == "scarf":
        pen.line([(11.5, 36.5), (12, 30), (16.5, 31), (22, 30)], 3.6, "#13b5b1")
    image = pen.finish()
    return image if facing == "right" else ImageOps.mirror(image)


def _body(pen: Pen, coat: str, width: float = 6.5) -> None:
    pen.oval(16, 34.5, width, 7, coat)
    pen.oval(17.5, 35.5, width * 0.52, 4.2, _CREAM, bare=True)
    for x in (12.5, 20.5):
        pen.oval(x, 41.3, 2.9, 1.5, coat)


def _eyes(pen: Pen, y: float) -> None:
    for x in (14.5, 22.5):
        pen.oval(x, y, 1.35, 1.7, INK, bare=True)


def _fox(pen: Pen, coat: str) -> None:
    pen.oval(5.8, 34, 4, 6.5, coat)
    pen.oval(5.5, 30.3, 2.9, 2.7, _WHITE, bare=True)
    _body(pen, coat, 5.8)
    pen.shape([(8, 18), (7.5, 7), (15, 14)], coat)
    pen.shape([(18, 14), (24.5, 7), (25.5, 18)], coat)
    pen.shape([(7.7, 11), (7.5, 7), (11, 10.3)], INK, bare=True)
    pen.shape([(21.5, 10.3), (24.5, 7), (24.9, 11)], INK, bare=True)
    chin = [(29.5, 24), (22, 28.5), (12, 28.5), (5.5, 23.5)]
    pen.shape([(8.5, 16), (13, 13.5), (20, 13.5), (25, 16), (26, 21), *chin], coat)
    pen.shape([(13, 22.5), (20, 25), *chin], _WHITE, bare=True)
    pen.oval(28.8, 23.7, 1.6, 1.4, INK, bare=True)
    _eyes(pen, 19.8)


def _cat(pen: Pen, coat: str) -> None:
    pen.line([(11, 39), (5.5, 38), (3.6, 34), (4.6, 29.5)], 2.3, coat)
    _body(pen, coat, 5.8)
    pen.shape([(8, 19), (8.5, 10), (15, 15)], coat)
    pen.shape([(19, 15), (25.3, 10), (26, 19)], coat)
    pen.oval(17, 21.5, 9.6, 7.3, coat)
    for x in (14.5, 17.5, 20.5):
        pen.line([(x, 14.5), (x, 16.6)], 1, INK, bare=True)
    for near, far in ((10.5, 4.5), (25, 30.5)):
        pen.line([(far, 22), (near, 23.6), (far, 25.6)], 0.8, INK, bare=True)
    pen.oval(18.7, 25, 3, 2.1, _WHITE, bare=True)
    pen.oval(18.7, 23.7, 1.2, 0.9, "#d6476b", bare=True)
    _eyes(pen, 20.6)


def _rabbit(pen: Pen, coat: str) -> None:
    pen.oval(7.8, 37.5, 2.7, 2.7, _WHITE)
    _body(pen, coat)
    for x in (11, 20.5):
        pen.oval(x, 9.5, 2.9, 8.3, coat)
        pen.oval(x + 0.3, 9.5, 1.2, 5.8, _BLUSH, bare=True)
    pen.oval(17, 21.7, 8.8, 7.5, coat)
    pen.oval(19, 25.3, 3.6, 2.7, _WHITE, bare=True)
    pen.oval(19, 23.8, 1.3, 1, "#d6476b", bare=True)
    _eyes(pen, 20.4)


def _bear(pen: Pen, coat: str) -> None:
    for x in (7.3, 25):
        pen.oval(x, 33, 2.4, 3.4, coat)
    _body(pen, coat, 8)
    for x in (8.5, 24.3):
        pen.oval(x, 13.8, 3.5, 3.5, coat)
        pen.oval(x, 13.8, 1.7, 1.7, _CREAM, bare=True)
    pen.oval(16.7, 21.2, 10, 8.2, coat)
    pen.oval(19, 24.8, 4.6, 3.5, _CREAM, bare=True)
    pen.oval(19.5, 23.7, 2, 1.4, INK, bare=True)
    _eyes(pen, 19)


def _owl(pen: Pen, coat: str) -> None:
    for x in (13.0, 20.0):
        pen.oval(x, 41.5, 2.3, 1.3, "#ff9d2e")
    pen.shape([(7.5, 20), (6.5, 11.5), (14, 15)], coat)
    pen.shape([(19, 15), (26.5, 11.5), (25.5, 20)], coat)
    pen.oval(16.5, 27, 10.3, 13.3, coat)
    pen.oval(19, 34, 5, 5, _CREAM, bare=True)
    pen.oval(8, 32, 3.2, 6.3, coat)
    for x in (13.5, 22):
        pen.oval(x, 21, 4.1, 4.1, _WHITE, bare=True)
        pen.oval(x + 0.8, 21, 1.9, 2.1, INK, bare=True)
    pen.shape([(16, 23.8), (20.5, 23.8), (18.5, 28)], "#ff9d2e", bare=True)


def _frog(pen: Pen, coat: str) -> None:
    for x in (7.0, 25.0):
        pen.oval(x, 38, 4, 3.8, coat)
    _body(pen, coat, 7)
    for x in (10.5, 23):
        pen.oval(x, 15.5, 3.9, 3.9, coat)
    pen.oval(16.7, 22.7, 11.6, 6.6, coat)
    for x in (10.5, 23):
        pen.oval(x + 0.2, 15.8, 2.8, 2.8, _WHITE, bare=True)
        pen.oval(x + 1, 15.8, 1.4, 1.7, INK, bare=True)
    pen.line([(12, 23), (15.5, 25.2), (21.5, 25.2), (25, 23)], 1.1, INK, bare=True)


_ANIMALS = {"fox": _fox, "cat": _cat, "rabbit": _rabbit, "bear": _bear, "owl": _owl, "frog": _frog}
