"""Puts several portraits on one sheet, when a scene needs more pictures than the model takes."""

import math
from collections import UserDict
from collections.abc import Sequence

from PIL import Image, ImageOps

from storyloom.planning.portraits import Portrait

_MOST_ON_A_SHEET = 4
_PLACES = {
    2: ("on the left", "on the right"),
    3: ("on the left", "in the middle", "on the right"),
    4: ("at the top left", "at the top right", "at the bottom left", "at the bottom right"),
}
_LARGEST_CELL = 1024
_JOINER = "+"


def those_that_fit(portraits: Sequence[Portrait], limit: int) -> list[Portrait]:
    """Leaves out the least important, which come last. A sketch or a style is never on a sheet."""
    kept: list[Portrait] = []
    for portrait in portraits:
        named = sum(other.is_named for other in (*kept, portrait))
        alone = len(kept) + 1 - named
        if alone + math.ceil(named / _MOST_ON_A_SHEET) <= limit:
            kept.append(portrait)
    return kept


def as_images(portraits: Sequence[Portrait], limit: int) -> list[list[Portrait]]:
    """Divides portraits that fit among `limit` images, evenly. The first are least crowded."""
    named = [portrait for portrait in portraits if portrait.is_named]
    if len(portraits) <= limit or not named:
        return [[portrait] for portrait in portraits]
    count = limit - (len(portraits) - len(named))
    images = [[portrait] for portrait in portraits if not portrait.is_named]
    for remaining in range(count, 0, -1):
        share = len(named) // remaining
        images.append(named[:share])
        named = named[share:]
    return sorted(images, key=lambda image: portraits.index(image[0]))


def places_on(sheet: Sequence[Portrait]) -> Sequence[str]:
    return _PLACES[len(sheet)]


def sheet_digest(digests: Sequence[str]) -> str:
    """For one picture, it is that picture's digest."""
    return _JOINER.join(digests)


class PicturesAndSheets(UserDict[str, Image.Image]):
    """Pictures by their digests. It makes a sheet when one is asked for, and keeps none."""

    def __missing__(self, digest: str) -> Image.Image:
        return _sheet([self.data[part] for part in digest.split(_JOINER)])


def _sheet(images: Sequence[Image.Image]) -> Image.Image:
    """Each picture is whole, on white, in a square of its own."""
    side = min(_LARGEST_CELL, max(max(image.size) for image in images))
    gap = side // 16
    columns = 2 if len(images) == 4 else len(images)
    rows = len(images) // columns
    size = (columns * (side + gap) - gap, rows * (side + gap) - gap)
    sheet = Image.new("RGB", size, "white")
    for index, image in enumerate(images):
        row, column = divmod(index, columns)
        cell = ImageOps.pad(image, (side, side), Image.Resampling.LANCZOS, "white")
        sheet.paste(cell, (column * (side + gap), row * (side + gap)))
    return sheet
