"""Parses page sizes and bleed into millimetres."""

import re
from dataclasses import dataclass
from typing import Self

from storyloom.errors import StoryloomError, excerpt

_PAGES = {"a4": "210x297", "a5": "148x210", "letter": "8.5x11in", "square": "210x210"}
_MILLIMETRES = {None: 1.0, "mm": 1.0, "cm": 10.0, "in": 25.4}
_NUMBER, _UNIT = r"\s*(\d*\.?\d+)\s*", r"(mm|cm|in)?\s*"


@dataclass(frozen=True)
class PageSize:
    """The size of the trimmed page, and the bleed: how far the print extends past each edge."""

    width: float
    height: float
    bleed: float

    @classmethod
    def parse(cls, page: str, bleed: str) -> Self:
        dimensions = _PAGES.get(page.lower(), page.lower())
        size = re.fullmatch(f"{_NUMBER}[x\u00d7]{_NUMBER}{_UNIT}", dimensions)
        sides = [float(size[n]) * _MILLIMETRES[size[3]] for n in (1, 2)] if size else [0]
        if not all(80 <= side <= 600 for side in sides):
            raise StoryloomError(
                f"--page takes {', '.join(_PAGES)}, or a size such as 200x250mm or 8x10in with "
                f"sides from 80 to 600 mm, not {excerpt(page)}."
            )
        length = re.fullmatch(_NUMBER + _UNIT, bleed.lower())
        if not length or (extra := float(length[1]) * _MILLIMETRES[length[2]]) > 25:
            raise StoryloomError(
                f"--bleed takes up to 25 mm, written as 3mm or 0.125in, not {excerpt(bleed)}."
            )
        return cls(sides[0], sides[1], extra)
