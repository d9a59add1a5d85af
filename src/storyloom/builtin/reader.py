"""Recognises what a picture of the built-in world shows, by finding the closest rendering."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from storyloom.builtin import world
from storyloom.builtin.animals import sprite
from storyloom.builtin.scenery import backdrop, render
from storyloom.builtin.world import Figure, Picture
from storyloom.errors import StoryloomError

Pixels = NDArray[np.float32]

_SPRITES = tuple(product(world.LOOKS, world.FACINGS))
_POSITIONS = tuple(product(world.COLUMNS_ALONE + world.COLUMNS_PAIRED, world.ROWS))


@dataclass(frozen=True)
class Reading:
    picture: Picture
    damage: float
    """The root mean square difference from that picture's rendering, with pixels from 0 to 1."""


def read(image: Image) -> Reading:
    """Finds the picture of the built-in world that is closest to `image` in squared error."""
    if image.size != (world.SIZE, world.SIZE):
        raise StoryloomError(
            f"The reader takes pictures of {world.SIZE}x{world.SIZE}, "
            f"not {image.width}x{image.height}."
        )
    pixels = _pixels(image.convert("RGB"))
    errors = dict(_nearest(pixels, place) for place in world.PLACES)
    picture = min(errors, key=lambda candidate: errors[candidate])
    difference = pixels - _pixels(render(picture))
    return Reading(picture, damage=float(np.sqrt(np.mean(difference**2))))


def _nearest(pixels: Pixels, place: str) -> tuple[Picture, float]:
    """Finds the closest picture in one place. Figures never overlap, so each is fitted alone."""
    ground = _pixels(backdrop(place))
    rest = pixels - ground
    paint, cover = _layers()
    # A figure adds d = paint - cover * ground, which changes the error by d.d - 2 rest.d
    changes = _squared_changes(place) - 2 * (
        _boxes(rest) @ paint.T - _boxes(rest * ground) @ cover.T
    )
    change_by: dict[Figure, float] = {}  # for the best sprite at each position
    for by_sprite, (x, y) in zip(changes, _POSITIONS, strict=True):
        look, facing = _SPRITES[int(by_sprite.argmin())]
        change_by[Figure(look, facing, x, y)] = float(by_sprite.min())

    def best_in(*columns: int) -> Figure:
        figures = [figure for figure in change_by if figure.x in columns]
        return min(figures, key=lambda figure: change_by[figure])

    def total_change(cast: tuple[Figure, ...]) -> float:
        return sum(change_by[figure] for figure in cast)

    alone = (best_in(*world.COLUMNS_ALONE),)
    pair = tuple(best_in(x) for x in world.COLUMNS_PAIRED)
    cast = min([(), alone, pair], key=total_change)
    return Picture(place, cast), float(np.sum(rest**2)) + total_change(cast)


@cache
def _layers() -> tuple[Pixels, Pixels]:
    """Returns every sprite's premultiplied colour and its alpha, each flattened to a row."""
    sprites = np.stack([_pixels(sprite(look, facing)) for look, facing in _SPRITES])
    cover = sprites[..., 3:].repeat(3, axis=-1)
    paint = sprites[..., :3] * cover
    return paint.reshape(len(sprites), -1), cover.reshape(len(sprites), -1)


@cache
def _squared_changes(place: str) -> Pixels:
    paint, cover = _layers()
    boxes = _boxes(_pixels(backdrop(place)))
    return np.stack([np.square(paint - cover * ground).sum(axis=1) for ground in boxes])


def _boxes(pixels: Pixels) -> Pixels:
    height, width = world.FIGURE_HEIGHT, world.FIGURE_WIDTH
    return np.stack([pixels[y : y + height, x : x + width].ravel() for x, y in _POSITIONS])


def _pixels(image: Image) -> Pixels:
    return np.asarray(image, dtype=np.float32) / np.float32(255)
