"""Finds the nearest size that OpenAI's rules allow."""

import math
from itertools import product

from storyloom.backends.backend import Size

_MULTIPLE = 16
_LONGEST_SIDE = 3840
_WIDEST = 3
_LEAST_PIXELS = 655_360
_MOST_PIXELS = 8_294_400


def nearest_openai_size(size: Size) -> Size:
    """Where it can, it gives one that is no smaller, since a picture is never scaled up."""
    aspect = min(max(size[0] / size[1], 1 / _WIDEST), _WIDEST)
    height = max(size[1], size[0] / aspect, math.sqrt(_LEAST_PIXELS / aspect))
    height = min(height, math.sqrt(_MOST_PIXELS / aspect), _LONGEST_SIDE, _LONGEST_SIDE / aspect)
    width = height * aspect

    def distance(other: Size) -> tuple[bool, float]:
        is_smaller = other[0] < size[0] or other[1] < size[1]
        shape = abs(math.log(other[0] / other[1] / aspect))
        area = abs(math.log(other[0] * other[1] / (width * height)))
        return is_smaller, 2 * shape + area

    candidates = product(_multiples_near(width), _multiples_near(height))
    return min(filter(_is_allowed, candidates), key=distance)


def _multiples_near(side: float) -> range:
    nearest = round(side / _MULTIPLE) * _MULTIPLE
    return range(nearest - 2 * _MULTIPLE, nearest + 3 * _MULTIPLE, _MULTIPLE)


def _is_allowed(size: Size) -> bool:
    if max(size) > min(_LONGEST_SIDE, _WIDEST * min(size)):
        return False
    return _LEAST_PIXELS <= size[0] * size[1] <= _MOST_PIXELS
