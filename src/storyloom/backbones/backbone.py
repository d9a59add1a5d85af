"""Wraps a stock diffusers pipeline as two calls: encode a prompt, and generate a picture."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from PIL.Image import Image
from torch import Tensor

from storyloom.backbones.conditioning import Conditioning, EncoderOutput
from storyloom.backbones.families import family_of
from storyloom.backbones.loading.resolver import FileResolver
from storyloom.backbones.shot_options import ShotOptions
from storyloom.backbones.spec import spec_of_pipeline
from storyloom.backbones.speed.compiling import compiled
from storyloom.backbones.speed.patch import is_patched
from storyloom.backbones.speed.text import cached_text_projections, skipped_zero_negative
from storyloom.errors import StoryloomError
from storyloom.files.digests import Digests
from storyloom.methods.precision import cast_like
from storyloom.planning.prompt import Prompt
from storyloom.planning.shot import Shot
from storyloom.planning.spec import Feature, ModelSpec
from storyloom.planning.tokens import shorten_window

OnStep = Callable[[int, int], None]
"""Called with the steps done and the steps in all."""
_TEXTS_CACHED = 4  # enough to keep a window while the other texts of each scene are encoded


class Backbone:
    """The pipeline does the encoding and the denoising. This class only prepares its arguments."""

    def __init__(
        self,
        pipe: Any,
        spec: ModelSpec | None = None,
        resolver: FileResolver | None = None,
        compile: bool = False,
    ) -> None:
        self.pipe, self.resolver = pipe, resolver or FileResolver(Digests())
        self.family = family_of(*(kind.__name__ for kind in type(pipe).__mro__))
        self.spec = spec or spec_of_pipeline(self.family, pipe)
        self._options = ShotOptions(pipe, self.family)
        self._compile = compile
        self._encode_texts = lru_cache(_TEXTS_CACHED)(partial(self.family.encode, pipe))

    def clear_text_cache(self) -> None:
        """Call this when the encoders' weights may have changed."""
        self._encode_texts.cache_clear()

    @torch.no_grad()
    def encode(self, prompt: Prompt, target: int = 0) -> Conditioning:
        """An encoder with fewer rows than the others gets as many scenes round `target` as fit."""
        short = self.spec.short_tokenizers
        shortened = shorten_window(prompt, target, short)
        inputs = [
            (tokenizer, *(shortened if tokenizer in short else (prompt, target)))
            for tokenizer in self.spec.all_tokenizers
        ]
        texts = tuple(tokenizer.respelt(p.text) for tokenizer, p, _ in inputs)
        all_rows, pooled = self._encode_texts(texts)
        encoders = []
        for rows, (tokenizer, read, place) in zip(all_rows, inputs, strict=True):
            if rows is not None:
                cut = tokenizer.count(read.text) > tokenizer.limit
                encoders.append(EncoderOutput(rows, tokenizer.spans(read), place, cut))
        joined = Feature.CROSS_ATTENTION in self.spec.features
        return Conditioning(tuple(encoders), pooled, joined)

    @torch.no_grad()
    def generate(self, text: Conditioning, shot: Shot, on_step: OnStep | None) -> Image:
        def after_step(pipe: Any, step: int, _: object, tensors: object) -> object:
            if on_step:
                on_step(step + 1, pipe.num_timesteps)
            return tensors

        sampling, generator = shot.sampling, torch.Generator("cpu").manual_seed(shot.sampling.seed)
        if sampling.negative:
            negative = self.spec.tokenizers[0].respelt(sampling.negative)
            sampling = sampling.model_copy(update={"negative": negative})
        plugin = shot.method.plugin
        with (
            self.family.inputs(self.pipe, text, sampling) as inputs,
            self.shot_options(shot) as options,
            plugin.load().patch_denoiser(self.denoiser) if plugin else nullcontext(),
            self._speedups(inputs.get("negative_prompt_embeds")),
        ):
            output = self.pipe(
                **inputs,
                **options,
                width=sampling.width,
                height=sampling.height,
                num_inference_steps=sampling.steps,
                guidance_scale=sampling.guidance,
                generator=generator,
                latents=self._varied_noise(shot, generator, inputs["prompt_embeds"]),
                callback_on_step_end=after_step,
                output_type="np",  # in a PIL image, NaN would look like black
            )
        if any(getattr(output, "nsfw_content_detected", None) or ()):
            raise StoryloomError("The model's safety checker blanked the picture. Try a new seed.")
        if not np.isfinite(output.images).all():
            raise StoryloomError(
                "The model gave NaN instead of a picture. Try --dtype float32, or another --vae."
            )
        image: Image = self.pipe.numpy_to_pil(output.images)[0]
        return image

    def shot_options(self, shot: Shot) -> AbstractContextManager[dict[str, Any]]:
        return self._options.applied(shot, self.resolver, self.grid(shot))

    def grid(self, shot: Shot) -> tuple[int, int]:
        """The height and width of the shot's latent."""
        factor = self.pipe.vae_scale_factor
        return shot.sampling.height // factor, shot.sampling.width // factor

    @property
    def native_grid(self) -> tuple[int, int]:
        """The height and width of the latent at the model's default size."""
        (width, height), factor = self.spec.defaults.size, self.pipe.vae_scale_factor
        return height // factor, width // factor

    @property
    def denoiser(self) -> Any:
        return getattr(self.pipe, self.family.denoiser)

    @property
    def device(self) -> Any:
        return self.pipe._execution_device

    @contextmanager
    def _speedups(self, negative: Tensor | None) -> Iterator[None]:
        denoiser = self.denoiser
        with ExitStack() as patches:
            if self._compile:
                patches.enter_context(compiled(denoiser, self.pipe.vae))
            if Feature.CROSS_ATTENTION in self.spec.features and not is_patched(denoiser):
                patches.enter_context(cached_text_projections(denoiser))
                # Without --compile, pictures equal the stock pipeline's to the bit.
                if self._compile and negative is not None and not negative.any():
                    patches.enter_context(skipped_zero_negative(denoiser))
            yield

    def _varied_noise(self, shot: Shot, generator: torch.Generator, rows: Tensor) -> Tensor | None:
        """The noise that the pipeline would draw, mixed with that of the variation's seed."""
        if shot.variation is None:
            return None
        shape = self.family.noise_shape(self.pipe, self.grid(shot))
        other = torch.Generator("cpu").manual_seed(shot.variation.seed)
        old, new = (torch.randn(shape, generator=g, dtype=rows.dtype) for g in (generator, other))
        angle = shot.variation.strength * math.pi / 2  # a rotation keeps the variance at 1
        noise = math.cos(angle) * old.float() + math.sin(angle) * new.float()
        return self.family.as_latents(self.pipe, cast_like(noise, rows))
