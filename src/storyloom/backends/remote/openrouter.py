"""Draws through OpenRouter, which says what each of its models takes and costs."""

import base64
import io
import math
from typing import Any

from PIL import Image

from storyloom.backends.backend import Options, Size
from storyloom.backends.remote.choices import USUAL_SIZE, capabilities_of, check_quality
from storyloom.backends.remote.image_replies import amount_in, field_of, read_picture
from storyloom.backends.remote.openrouter_models import Parameter, find_offer
from storyloom.backends.remote.openrouter_prices import Purchase, price_of
from storyloom.backends.remote.openrouter_sizes import Sizes
from storyloom.backends.remote.order import Delivery, Order
from storyloom.backends.remote.pictures import as_upload
from storyloom.backends.remote.remote import RemoteBackend
from storyloom.errors import StoryloomError, at_setting
from storyloom.files.digests import Digests
from storyloom.planning.plan import Plan
from storyloom.planning.shot import Shot
from storyloom.story import Settings

_SEEDS = 2**31
"""Some providers take only a signed 32-bit seed."""


class OpenRouterBackend(RemoteBackend):
    def __init__(self, settings: Settings, digests: Digests, options: Options) -> None:
        super().__init__(settings, digests, options)
        self._offer = find_offer(self.client, self.model)
        self._sizes = Sizes(self._offer.choices("aspect_ratio"), self._offer.choices("resolution"))
        self._qualities = self._offer.choices("quality")
        followed = []
        if self._offer.takes("seed"):
            followed.append("seed")
        if self._qualities:
            followed.append("quality")
        self.capabilities = capabilities_of(
            f"{self.model} on OpenRouter",
            self._offer.max_references,
            followed,
            self.nearest_size(USUAL_SIZE),
        )

    def prepare(self, plan: Plan) -> Plan:
        self._check_settings()
        return super().prepare(plan)

    def prepare_fix(self, shot: Shot) -> Shot:
        self._check_settings()
        return super().prepare_fix(shot)

    def nearest_size(self, size: Size) -> Size:
        return self._sizes.nearest(size)

    def price(self, size: Size, references: int) -> float | None:
        """The dearest provider's, since OpenRouter may choose any."""
        purchase = self._purchase(size, references)
        prices = [price_of(purchase, provider.pricing) for provider in self._offer.providers]
        known = [price for price in prices if price is not None]
        return max(known) if len(known) == len(prices) else None

    def request(self, order: Order) -> Delivery:
        """OpenRouter has no masks."""
        choices = {
            "aspect_ratio": self._sizes.ratio_for(order.size),
            "resolution": self._sizes.resolution_for(order.size),
            "quality": order.quality,
            "seed": order.seed % _SEEDS if self._offer.takes("seed") else None,
        }
        chosen = {name: value for name, value in choices.items() if value is not None}
        body: dict[str, Any] = {"model": self.model, "prompt": order.prompt, **chosen}
        if order.references:
            body["input_references"] = [self._reference(file) for file in order.references]
        if self._offer.leaves_some_out:
            tags = [each.provider_tag or each.provider_slug for each in self._offer.providers]
            body["provider"] = {"only": tags}
        picture, usage = read_picture(self.client.post("/images", json=body, is_paid=True))
        return Delivery(picture, _cost(usage), chosen)

    def _check_settings(self) -> None:
        family = self.capabilities.family
        check_quality(self.settings.quality, self._qualities, family)
        if self._offer.choices("output_format") == ["svg"]:
            raise StoryloomError(
                f"{family} makes only SVG files, which storyloom cannot read.",
                where=at_setting("model"),
            )

    def _purchase(self, size: Size, references: int) -> Purchase:
        resolution = self._sizes.resolution_for(size)
        quality = self.settings.quality
        chosen = set()
        offered: set[str] = set()
        if resolution:
            chosen.add(resolution.lower())
            offered.update(name.lower() for name in self._sizes.resolutions)
        if quality and quality != "auto":
            chosen.add(quality)
            offered.update(self._qualities)
        return Purchase(
            pixels=size[0] * size[1] if resolution else None,
            references=references,
            chosen=frozenset(chosen),
            not_chosen=frozenset(offered - chosen),
            is_lowest_resolution=resolution in self._sizes.resolutions[:1],
        )

    def _reference(self, file: bytes) -> dict[str, Any]:
        for provider in self._offer.providers:
            file = _within_limits(file, provider.references)
        url = "data:image/png;base64," + base64.b64encode(file).decode()
        return {"type": "image_url", "image_url": {"url": url}}


def _within_limits(file: bytes, limits: Parameter) -> bytes:
    image = Image.open(io.BytesIO(file))
    width, height = image.size
    if limits.max_pixels and width * height > limits.max_pixels:
        scale = math.sqrt(limits.max_pixels / (width * height))
        size = (max(1, math.floor(width * scale)), max(1, math.floor(height * scale)))
    elif limits.min_edge and min(width, height) < limits.min_edge:
        scale = limits.min_edge / min(width, height)
        size = (round(width * scale), round(height * scale))
    else:
        return file
    return as_upload(image.resize(size, Image.Resampling.LANCZOS))


def _cost(usage: object) -> float | None:
    """If the account has its own key for the provider, `cost` is only OpenRouter's fee."""
    cost = amount_in(usage, "cost")
    if cost is not None and field_of(usage, "is_byok"):
        return cost + (amount_in(usage, "cost_details", "upstream_inference_cost") or 0)
    return cost
