"""Reads the size of a page, and other lengths on paper, as points."""

import math
import re

from storyloom.errors import StoryloomError, excerpt

INCH = 72
MILLIMETRE = INCH / 25.4
DPI = 300
BLEED = 0.125 * INCH

_PAGES = {
    "a3": "297x420",
    "a4": "210x297",
    "a5": "148x210",
    "letter": "8.5x11in",
    "square": "210x210",
    "comic": "170x260",
}
_POINTS = {None: MILLIMETRE, "mm": MILLIMETRE, "cm": 10 * MILLIMETRE, "in": INCH}
_NUMBER = r"\s*(\d{0,4}\.?\d{1,8})\s*"
_UNIT = r"(mm|cm|in)?\s*"


def page_sides(page: str) -> tuple[float, float]:
    """Returns the width and height of `a4`, `a4-landscape` or `8x10in`."""
    name, *turned = re.split(r"[-\s](landscape|portrait)$", page.strip().lower())
    size = re.fullmatch(f"{_NUMBER}[x\u00d7]{_NUMBER}{_UNIT}", _PAGES.get(name, name))
    sides = [float(side) * _POINTS[size[3]] for side in size.group(1, 2)] if size else []
    if not sides or not all(80 <= round(side / MILLIMETRE, 3) <= 600 for side in sides):
        raise ValueError(
            f"takes {', '.join(_PAGES)}, any of those as in a4-landscape, or a size such as "
            f"200x250mm or 8x10in with sides from 80 to 600 mm, not {excerpt(page)}."
        )
    if turned:
        sides.sort(reverse=turned[0] == "landscape")
    return sides[0], sides[1]


def length_in_points(subject: str, typed: str, most_millimetres: int) -> float:
    """`subject` starts the sentence of any problem, as in `The bleed`."""
    length = re.fullmatch(_NUMBER + _UNIT, typed.lower())
    points = float(length[1]) * _POINTS[length[2]] if length else math.inf
    if points > most_millimetres * MILLIMETRE:
        raise StoryloomError(
            f"{subject} takes up to {most_millimetres} mm, written as 3mm or 0.125in, "
            f"not {excerpt(typed)}."
        )
    return points
