"""Applies a model to a large picture one tile at a time, and blends the tiles together."""

import math
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageChops, ImageFilter

Size = tuple[int, int]
_OVERLAP = 1 / 8  # of a tile, at least


def tile_starts(length: int, tile: int) -> list[int]:
    """Evenly spaced offsets of tiles that cover a length."""
    if length <= tile:
        return [0]
    gaps = math.ceil((length - tile) / (tile * (1 - _OVERLAP)))
    return [round(k * (length - tile) / gaps) for k in range(gaps + 1)]


def count_tiles(size: Size, tile: Size) -> int:
    return len(tile_starts(size[0], tile[0])) * len(tile_starts(size[1], tile[1]))


def tiled(
    image: Image.Image, tile: Size, change: Callable[[Image.Image], Image.Image], scale: int = 1
) -> Image.Image:
    """`change` returns a tile `scale` times as large. Each fades in over those before it."""
    width = min(image.width, tile[0])
    height = min(image.height, tile[1])
    result = Image.new("RGB", (image.width * scale, image.height * scale))
    bottom = 0
    for top in tile_starts(image.height, height):
        row = Image.new("RGB", (result.width, height * scale))
        right = 0
        for left in tile_starts(image.width, width):
            part = change(image.crop((left, top, left + width, top + height)))
            row.paste(part, (left * scale, 0), _fading_in(part.size, (right - left) * scale, 1))
            right = left + width
        result.paste(row, (0, top * scale), _fading_in(row.size, (bottom - top) * scale, 0))
        bottom = top + height
    return result


def faithful_to(small: Image.Image, redrawn: Image.Image) -> Image.Image:
    """Keeps only the redrawn detail that agrees with the small picture.

    No pixel leaves the range of the small picture's pixels around it, so flat areas stay flat.
    Then back-projection makes the result, reduced again, nearly equal to the small picture.
    """
    bilinear = Image.Resampling.BILINEAR
    darkest = small.filter(ImageFilter.MinFilter(3)).resize(redrawn.size, bilinear)
    lightest = small.filter(ImageFilter.MaxFilter(3)).resize(redrawn.size, bilinear)
    for _ in range(2):
        redrawn = ImageChops.darker(ImageChops.lighter(redrawn, darkest), lightest)
        error = ImageChops.subtract(
            small, redrawn.resize(small.size, Image.Resampling.LANCZOS), offset=128
        )
        redrawn = ImageChops.add(
            redrawn, error.resize(redrawn.size, Image.Resampling.LANCZOS), offset=-128
        )
    return redrawn


def _fading_in(size: Size, overlap: int, axis: int) -> Image.Image:
    ramp = np.minimum(1, np.arange(1, size[1 - axis] + 1) / (overlap + 1))
    mask = np.broadcast_to(np.expand_dims(255 * ramp, 1 - axis), size[::-1])
    return Image.fromarray(mask.round().astype(np.uint8))
