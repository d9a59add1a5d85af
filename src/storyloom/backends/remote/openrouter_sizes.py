"""Turns a size in pixels into one of a model's aspect ratios and resolutions, and back."""

import math
import re
from collections.abc import Sequence

from storyloom.backends.backend import Size

_NUMBER = r"[1-9]\d{0,3}(?:\.\d+)?"
_AREA_TOLERANCE = 1.15
"""A size that is only a little over a resolution is not worth the price of the next one."""


class Sizes:
    """Each provider has its own pixels for these, so a size here is only near the real one."""

    def __init__(self, ratios: Sequence[str], resolutions: Sequence[str]) -> None:
        self.ratios = [name for name in ratios if re.fullmatch(f"{_NUMBER}:{_NUMBER}", name)]
        known = [name for name in resolutions if re.fullmatch(f"{_NUMBER}K?", name)]
        self.resolutions = sorted(known, key=_side)

    def ratio_for(self, size: Size) -> str | None:
        aspect = size[0] / size[1]
        return min(
            self.ratios, key=lambda name: abs(math.log(_aspect(name) / aspect)), default=None
        )

    def resolution_for(self, size: Size) -> str | None:
        """The lowest that has enough pixels, or else the highest."""
        for name in self.resolutions:
            if size[0] * size[1] <= _side(name) ** 2 * _AREA_TOLERANCE:
                return name
        return self.resolutions[-1] if self.resolutions else None

    def nearest(self, size: Size) -> Size:
        ratio = self.ratio_for(size)
        aspect = _aspect(ratio) if ratio else size[0] / size[1]
        side = _side(self.resolution_for(size) or "1K")
        return max(1, round(side * math.sqrt(aspect))), max(1, round(side / math.sqrt(aspect)))


def _aspect(ratio: str) -> float:
    width, height = ratio.split(":")
    return float(width) / float(height)


def _side(resolution: str) -> float:
    """The side of a square picture at that resolution, such as `768` or `1.5K`."""
    if resolution.endswith("K"):
        return float(resolution[:-1]) * 1024
    return float(resolution)
