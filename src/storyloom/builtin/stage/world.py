"""Everything that a picture of the stage can show, and the words for it."""

from dataclasses import dataclass

SIZE = 64
"""The side of a picture, in pixels."""
WIDTH = 128
"""The side of a picture, in the units that positions and lengths are given in."""
GROUND = 116
"""The line that figures and props stand on, in units from the top."""

SPECIES = ("fox", "cat", "rabbit", "bear")
COATS = {
    "orange": "#ef7d2b",
    "brown": "#8b5a36",
    "grey": "#9aa0ab",
    "white": "#fbf8f2",
    "pink": "#f5a0c4",
}
SHIRTS = {
    "red": "#d92d3a",
    "green": "#2fa84f",
    "blue": "#2f6fe0",
    "yellow": "#f7d117",
    "purple": "#8a45c9",
}
HATS = ("hat", "crown")

# In each of these tables, the first wording is the most common one in training.
ACTIONS: dict[str, tuple[str, ...]] = {
    "standing": ("standing", "stands", "stood"),
    "waving": ("waving", "waves", "waved"),
    "running": ("running", "runs", "ran"),
    "jumping": ("jumping", "jumps", "jumped"),
    "sitting": ("sitting", "sits", "sat"),
    "sleeping": ("sleeping", "sleeps", "slept", "asleep"),
}
PROPS: dict[str, tuple[str, ...]] = {
    "ball": ("with a ball", "beside a ball"),
    "balloon": ("with a balloon", "holding a balloon"),
    "cake": ("with a cake", "beside a cake"),
}
PLACES: dict[str, tuple[str, ...]] = {
    "snow": ("in the snow", "on a snowy hill", "in winter"),
    "sea": ("by the sea", "on the beach"),
    "forest": ("in the forest", "in the woods"),
    "desert": ("in the desert", "on the dunes"),
    "city": ("in the city", "in town"),
    "night": ("at night", "under the moon"),
}


@dataclass(frozen=True)
class Look:
    """The traits that must match for two figures to be the same character."""

    species: str
    coat: str
    shirt: str
    hat: str | None


@dataclass(frozen=True)
class Figure:
    """A character doing something, somewhere in a picture."""

    look: Look
    action: str
    x: float
    scale: float = 1.0
    facing: int = 1
    """1 for a figure that faces right, and -1 for one that faces left."""


@dataclass(frozen=True)
class Picture:
    """A place with no, one or two figures in it, and at most one prop."""

    place: str
    figures: tuple[Figure, ...] = ()
    prop: str | None = None
    prop_x: float = 14
    scenery_seed: int = 0
    """Decides where the horizon, the sun, trees and houses are."""
