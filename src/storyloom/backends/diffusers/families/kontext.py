"""FLUX.1 Kontext is FLUX.1 dev, trained to read one reference picture in joint attention."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from PIL.Image import Image

from storyloom.backends.diffusers.families.family import Parts
from storyloom.backends.diffusers.families.flux import Flux
from storyloom.backends.diffusers.presets import HYPER_FLUX, Preset
from storyloom.backends.diffusers.spec import Feature
from storyloom.files.pictures import padded
from storyloom.planning.shot import Sampling

if TYPE_CHECKING:
    from torch import Tensor

    from storyloom.backends.diffusers.conditioning import Conditioning

# The makers' own guidance, from cli_kontext.py in black-forest-labs/flux.
_GUIDANCE = 2.5
# The pipeline fails on a smaller reference, and stretches a narrower one to this aspect.
_LEAST_SIDE = 16
_MOST_ASPECT = 1568 / 672


class Kontext(Flux):
    name = "FLUX.1 Kontext"
    pipeline = "FluxKontextPipeline"
    licence = "non-commercial"
    features = Flux.features | {Feature.INPAINTING}
    presets: ClassVar[Mapping[str, Preset]] = {"hyper": replace(HYPER_FLUX, guidance=_GUIDANCE)}
    max_references = 1
    encodes_first = True

    def defaults(self, parts: Parts, preset: Preset | None) -> Preset:
        return preset or Preset(steps=28, guidance=_GUIDANCE)

    @contextmanager
    def inputs(self, pipe: Any, text: Conditioning, sampling: Sampling) -> Iterator[dict[str, Any]]:
        with super().inputs(pipe, text, sampling) as arguments:
            # The pipeline scales the size to this area, with or without a reference.
            yield arguments | {"max_area": sampling.width * sampling.height}

    def in_denoising_loop(self, pipe: Any, latent: Tensor) -> Tensor:
        # A mask has one channel, and would not broadcast once it is packed.
        return self.as_latents(pipe, latent.expand(-1, pipe.latent_channels, -1, -1))

    def encode_image(self, pipe: Any, image: Image) -> Tensor:
        pixels = pipe.image_processor.preprocess(image).to(pipe._execution_device, pipe.vae.dtype)
        latent: Tensor = pipe._encode_vae_image(image=pixels, generator=None)
        return latent

    def reference_inputs(self, pictures: Sequence[Image]) -> dict[str, Any]:
        [picture] = pictures  # the pipeline reads a list as a batch
        least = max(_LEAST_SIDE, math.ceil(max(picture.size) / _MOST_ASPECT))
        size = (max(picture.width, least), max(picture.height, least))
        return {"image": picture if size == picture.size else padded(picture, size)}
