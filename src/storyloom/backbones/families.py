"""The model families that storyloom can draw with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from storyloom.conditioning.plan import ModelCard
from storyloom.conditioning.tokens import Tokenizer
from storyloom.errors import StoryloomError


@dataclass(frozen=True)
class Family:
    name: str
    pipeline: str
    """The stock diffusers class."""
    suffixes: tuple[str, ...]
    """What follows `tokenizer` and `text_encoder` in the name of each."""
    has_pooled: bool
    guidance: float

    def card(
        self, tokenizers: Sequence[Tokenizer], unet: Mapping[str, Any], vae: Mapping[str, Any]
    ) -> ModelCard:
        """Read a model's sizes and defaults from the configs of its UNet and VAE."""
        factor = 2 ** (len(vae["block_out_channels"]) - 1)
        side = unet["sample_size"]
        height, width = (side, side) if isinstance(side, int) else side
        own = unet.get("_sampling", {})
        return ModelCard(
            tokenizers=tuple(tokenizers),
            size=(width * factor, height * factor),
            steps=own.get("steps", 50),
            guidance=own.get("guidance", self.guidance),
            has_pooled=self.has_pooled,
            # Within a factor of two of the counts for SDXL, SD 1.5 and the built-in model.
            flops_per_pixel=200 * (max(unet["block_out_channels"]) / factor) ** 2,
        )


FAMILIES = (
    Family("SDXL", "StableDiffusionXLPipeline", ("", "_2"), has_pooled=True, guidance=5.0),
    Family("SD 1.5", "StableDiffusionPipeline", ("",), has_pooled=False, guidance=7.5),
)


def family_of(*class_names: str) -> Family:
    """The family of a pipeline class, given its name and then those of its bases."""
    for family in FAMILIES:
        if family.pipeline in class_names:
            return family
    known = " and ".join(f"{family.name} ({family.pipeline})" for family in FAMILIES)
    raise StoryloomError(f"storyloom draws with {known}, not with {class_names[0]}.")
