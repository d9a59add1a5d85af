"""A picture's size, given in pixels or as a shape such as 16:9."""

import math
import re
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from storyloom.errors import excerpt

PRINT = "print"
"""The size at which each scene has the pixels that its page needs in print."""
MAX_SIDE = 4096
_MAX_ASPECT = 4
_NUMBER = r"\s*(\d{1,4}(?:[.,]\d{1,4})?)\s*"

Pixels = tuple[int, int]


def in_pixels(size: Pixels | str | None, usual: Pixels) -> Pixels:
    """Returns the size to draw at, on a model whose own size is `usual`."""
    if size == PRINT:  # portraits are not printed
        return usual
    if isinstance(size, str):
        return nearest_size(_aspect(size), usual)
    return size or usual


def nearest_size(aspect: float, usual: Pixels) -> Pixels:
    """Keeps the area, with sides in the multiples of 64 that SDXL was trained on: 1344x768."""
    side = math.sqrt(usual[0] * usual[1])
    step = 64 if side >= 512 else 16
    width = max(1, round(side * aspect**0.5 / step)) * step
    height = max(1, round(side * aspect**-0.5 / step)) * step
    return width, height


def _aspect(shape: str) -> float:
    across, down = map(float, shape.split(":"))
    return across / down if down else math.inf


def _checked(size: Any) -> Pixels | str:
    typed = "x".join(map(str, size)) if isinstance(size, list | tuple) else str(size)
    if typed.strip().lower() == PRINT:
        return PRINT
    ratio = re.fullmatch(f"{_NUMBER}[:\u2236\uff1a]{_NUMBER}", typed)
    if ratio:
        shape = ":".join(ratio.groups()).replace(",", ".")
        if not 1 / _MAX_ASPECT <= _aspect(shape) <= _MAX_ASPECT:
            raise ValueError(f"a shape must be from 1:{_MAX_ASPECT} to {_MAX_ASPECT}:1.")
        return shape
    side = r"\s*(-?\d{1,9})(?:\.0)?\s*"
    match = re.fullmatch(f"{side}[xX\u00d7]{side}", typed)
    if not match:
        raise ValueError(
            f"write it as WIDTHxHEIGHT, such as 1024x768, or as a shape such as 16:9, "
            f"not {excerpt(typed)}."
        )
    width, height = map(int, match.groups())
    for length in (width, height):
        if not 8 <= length <= MAX_SIDE:
            raise ValueError(f"each side must be from 8 to {MAX_SIDE} pixels, not {length}.")
        if length % 8:
            raise ValueError(f"each side must be a multiple of 8: try {length - length % 8}.")
    return width, height


Size = Annotated[
    Pixels | str,
    PlainValidator(_checked, json_schema_input_type=str | Pixels),
    # Without it, pydantic writes the pixels as JSON twice, and warns the second time.
    PlainSerializer(lambda size: size),
]
