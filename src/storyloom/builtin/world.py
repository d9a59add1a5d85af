"""Everything that a picture of the built-in world can show, and the words for it."""

from dataclasses import dataclass
from typing import Literal

Facing = Literal["left", "right"]

SIZE = 64
FIGURE_WIDTH = 32
FIGURE_HEIGHT = 44

SPECIES = ("fox", "cat", "rabbit", "bear", "owl", "frog")
COLOURS = {
    "red": "#e8562f",
    "yellow": "#f7c936",
    "green": "#62b94c",
    "blue": "#4a8fe0",
    "pink": "#f598c0",
    "grey": "#9b9fa9",
    "brown": "#94603a",
}
ACCESSORIES = {
    "hat": ("in a hat", "wearing a hat", "with a hat"),
    "scarf": ("in a scarf", "wearing a scarf", "with a scarf"),
    "crown": ("in a crown", "wearing a crown", "with a crown"),
    "balloon": ("holding a balloon", "with a balloon"),
}
PLACES = {
    "snow": ("in the snow", "on a snowy hill", "in winter"),
    "sea": ("by the sea", "on the beach", "at the seaside"),
    "forest": ("in the forest", "in the woods", "among the trees"),
    "meadow": ("in a meadow", "in a field", "among the flowers"),
    "desert": ("in the desert", "on the dunes"),
    "city": ("in the city", "in town", "on the street"),
    "night": ("under the stars", "at night", "under the moon"),
    "home": ("at home", "in a room", "indoors"),
}
FACINGS: tuple[Facing, ...] = ("left", "right")

# These are the possible top left corners of a figure's box. The boxes of a pair never overlap.
COLUMNS_ALONE = (8, 16, 24)
COLUMNS_PAIRED = (0, 32)
ROWS = (16, 20)


@dataclass(frozen=True)
class Look:
    """The traits that must match for two figures to be the same character."""

    species: str
    colour: str
    accessory: str | None


@dataclass(frozen=True)
class Figure:
    """A character standing somewhere in a picture."""

    look: Look
    facing: Facing
    x: int
    y: int


@dataclass(frozen=True)
class Picture:
    """A place with no, one or two figures in it, listed from left to right."""

    place: str
    figures: tuple[Figure, ...] = ()


LOOKS = tuple(
    Look(species, colour, accessory)
    for species in SPECIES
    for colour in COLOURS
    for accessory in (None, *ACCESSORIES)
)
