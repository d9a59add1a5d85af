"""Reads a mask as image editors save one, and softens its edge."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from storyloom.errors import StoryloomError
from storyloom.files.pictures import open_with_alpha

_COLOURED = 48  # JPEG leaves less colour than this round black and white


def open_mask(file: Path, size: tuple[int, int]) -> Image.Image:
    """Returns a mask of that size, which is 255 where the picture should change and else 0.

    The file is white on black, white on transparency, or a copy of the picture with a hole erased.
    """
    pixels = np.asarray(open_with_alpha(file))
    colours, opaque = pixels[..., :3], pixels[..., 3] >= 128
    is_grey = bool(np.ptp(colours[opaque], axis=1).max(initial=0) < _COLOURED)
    white = opaque & (colours.min(axis=2) >= 128)
    is_one_colour = not opaque.any() or np.ptp(colours[opaque], axis=0).max() < _COLOURED
    if opaque.all() and is_grey:
        selected = white
    elif is_one_colour and white.any():
        selected = opaque
    elif not (opaque.all() or is_one_colour):
        selected = ~opaque
    else:
        raise StoryloomError(
            f"It is not clear which part {file} marks. "
            "Make it white where the picture should change, and black elsewhere."
        )
    if not selected.any():
        raise StoryloomError(
            f"{file} marks nothing. Make it white where the picture should change."
        )
    height, width = selected.shape
    if abs(width * size[1] / (height * size[0]) - 1) > 0.02:
        raise StoryloomError(
            f"{file} is {width}x{height}, and the picture is {size[0]}x{size[1]}. "
            "Give a mask of the same shape."
        )
    resized = Image.fromarray(selected.astype(np.float32)).resize(size, Image.Resampling.BOX)
    return Image.fromarray(np.where(np.asarray(resized) > 0, 255, 0).astype(np.uint8))


def with_soft_edge(mask: Image.Image) -> Image.Image:
    """Adds a margin that fades to 0 over 1/64 of the shorter side, and at least two pixels."""
    blur = ImageFilter.BoxBlur(max(1, min(mask.size) // 128))
    return mask.filter(blur).point(lambda value: 255 * (value > 0)).filter(blur)
