"""What is asked of a server for one picture, and what comes back."""

from dataclasses import dataclass, field
from typing import Any

from PIL.Image import Image

from storyloom.backends.backend import Size


@dataclass(frozen=True)
class Order:
    """A setting is None unless the user gave it."""

    prompt: str
    size: Size
    """One that `nearest_size` gave."""
    seed: int
    """Each retake has another. A model that takes no seed leaves it out."""
    references: tuple[bytes, ...] = ()
    """PNG files that hold nothing but pixels, in the order that the prompt numbers them."""
    mask: Image | None = None
    """It has the first reference's size, and is 255 where that may change and 0 elsewhere."""
    negative: str | None = None
    steps: int | None = None
    guidance: float | None = None
    quality: str | None = None


@dataclass(frozen=True)
class Delivery:
    picture: bytes
    """A picture file of any size."""
    cost: float | None = None
    """In US dollars, if the service said."""
    details: dict[str, Any] = field(default_factory=dict)
    """What the take should record, as JSON that holds no address or path."""
