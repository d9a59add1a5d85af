"""The model families that storyloom can draw with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from storyloom.backbones.quiet import quiet
from storyloom.conditioning.plan import ModelCard
from storyloom.conditioning.shot import Defaults
from storyloom.conditioning.tokens import Tokenizer
from storyloom.errors import StoryloomError, first_line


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
        self,
        tokenizers: Sequence[Tokenizer],
        unet: Mapping[str, Any],
        vae: Mapping[str, Any],
        scheduler: Any,
    ) -> ModelCard:
        """Read a model's sizes and defaults from the configs of its UNet and VAE."""
        for tokenizer in tokenizers:
            # transformers fills in what a tokenizer's files lack, rather than refuse them.
            if len(tokenizer.backend) < 256 or tokenizer.limit > 100_000:
                raise StoryloomError("its tokenizer lacks a vocabulary or a model_max_length")
        factor = 2 ** (len(vae["block_out_channels"]) - 1)
        side = unet["sample_size"]
        height, width = (side, side) if isinstance(side, int) else side
        own = unet.get("_sampling", {})
        return ModelCard(
            tokenizers=tuple(tokenizers),
            defaults=Defaults(
                size=(width * factor, height * factor),
                steps=own.get("steps", 50),
                guidance=own.get("guidance", self.guidance),
            ),
            has_pooled=self.has_pooled,
            check_steps=partial(_check_steps, scheduler),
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


def _check_steps(scheduler: Any, steps: int) -> None:
    try:
        with quiet():
            type(scheduler).from_config(scheduler.config).set_timesteps(steps)
    except ValueError as error:
        raise StoryloomError(
            f"This model's {type(scheduler).__name__} cannot take {steps} steps: "
            f"{first_line(error)}. Change --steps."
        ) from error
