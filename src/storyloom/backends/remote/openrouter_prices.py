"""Works out a picture's price from the lines of an OpenRouter provider's price list."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from storyloom.backends.remote.pictures import REFERENCE_PIXELS


class PriceLine(BaseModel):
    billable: str
    unit: str
    cost_usd: float
    variant: str | None = None
    """Such as `2k`, `low_1k` or `high_resolution`."""


@dataclass(frozen=True)
class Purchase:
    """A variant is named by words. These are the words of the model's choices, in lower case."""

    pixels: int | None
    """It is None if the model chooses its own size."""
    references: int
    chosen: frozenset[str]
    not_chosen: frozenset[str]
    is_lowest_resolution: bool


def price_of(purchase: Purchase, lines: Sequence[PriceLine]) -> float | None:
    """The most that it should cost, or None if that cannot be known, as with a price by tokens."""
    billables = {line.billable for line in lines} - {"input_font"}
    if "output_image" not in billables:
        return None
    if not purchase.references:
        billables -= {"input_image", "input_reference"}
    total = 0.0
    for billable in sorted(billables):
        same = [line for line in lines if line.billable == billable]
        costs = [_cost(purchase, line) for line in _that_may_apply(purchase, same)]
        known = [cost for cost in costs if cost is not None]
        if not costs or len(known) < len(costs):
            return None
        total += max(known)
    return total


def _that_may_apply(purchase: Purchase, lines: Sequence[PriceLine]) -> list[PriceLine]:
    exact = []
    possible = []
    for line in lines:
        words = set((line.variant or "").lower().split("_"))
        if line.variant == "high_resolution":
            if not purchase.is_lowest_resolution:
                possible.append(line)
        elif words <= purchase.chosen:
            exact.append(line)
        elif not words & purchase.not_chosen:
            possible.append(line)
    if exact:
        return exact + [line for line in possible if line.variant]
    return possible


def _cost(purchase: Purchase, line: PriceLine) -> float | None:
    if line.unit == "request" or line.cost_usd == 0:
        return line.cost_usd
    if line.billable == "output_image":
        count = 1
        pixels = purchase.pixels
    elif line.billable in ("input_image", "input_reference"):
        count = purchase.references
        pixels = REFERENCE_PIXELS
    else:
        return None
    if line.unit == "image":
        return count * line.cost_usd
    if line.unit == "megapixel" and pixels:
        return count * line.cost_usd * pixels / 10**6
    return None
