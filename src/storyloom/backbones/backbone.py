"""A stock diffusers pipeline, seen as something that encodes text and draws from embeddings."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from PIL.Image import Image
from torch import Tensor

from storyloom.attention.key_bias import biased_keys
from storyloom.backbones.families import family_of
from storyloom.conditioning.edit import Conditioning, Stream
from storyloom.conditioning.prompt import Prompt
from storyloom.conditioning.shot import Sampling, Shot
from storyloom.conditioning.tokens import Tokenizer
from storyloom.errors import StoryloomError
from storyloom.methods.precision import like

OnStep = Callable[[int, int], None]
"""Called with the steps done and the steps in all."""


class Backbone:
    """SDXL or SD 1.5. The pipeline does the encoding and the denoising; this only feeds it."""

    def __init__(self, pipe: Any) -> None:
        self.pipe = pipe
        self._family = family_of(*(kind.__name__ for kind in type(pipe).__mro__))
        suffixes = self._family.suffixes
        for name in (part + s for s in suffixes for part in ("tokenizer", "text_encoder")):
            if getattr(pipe, name) is None:
                raise StoryloomError(f"This pipeline has no {name}, which storyloom needs.")
        self._widths = [getattr(pipe, f"text_encoder{s}").config.hidden_size for s in suffixes]
        tokenizers = [
            Tokenizer(backend, partial(pipe.maybe_convert_prompt, tokenizer=backend))
            for backend in (getattr(pipe, f"tokenizer{suffix}") for suffix in suffixes)
        ]
        self.card = self._family.card(tokenizers, pipe.unet.config, pipe.vae.config, pipe.scheduler)

    def encode(self, prompt: Prompt) -> Conditioning:
        rows, _, *pooled = self._encode(prompt.text, do_classifier_free_guidance=False)
        parts = zip(rows[0].split(self._widths, dim=1), self.card.tokenizers, strict=True)
        streams = tuple(Stream(part, tokenizer.spans(prompt)) for part, tokenizer in parts)
        return Conditioning(streams, pooled[0] if pooled else None)

    def generate(self, text: Conditioning, shot: Shot, on_step: OnStep | None) -> Image:
        def after_step(pipe: Any, step: int, _: object, tensors: object) -> object:
            if on_step:
                on_step(step + 1, pipe.num_timesteps)
            return tensors

        sampling = shot.sampling
        embeddings = self._embeddings(text, sampling)
        generator = torch.Generator("cpu").manual_seed(sampling.seed)
        latents = self._varied_noise(shot, generator, embeddings["prompt_embeds"])
        bias = None if text.key_bias is None else like(text.key_bias, text.streams[0].rows)
        with biased_keys(self.pipe.unet, bias), self._without_its_bar():
            output = self.pipe(
                **embeddings,
                width=sampling.width,
                height=sampling.height,
                num_inference_steps=sampling.steps,
                guidance_scale=sampling.guidance,
                generator=generator,
                latents=latents,
                callback_on_step_end=after_step,
                output_type="np",  # as a picture, NaN would pass for black
            )
        if any(getattr(output, "nsfw_content_detected", None) or ()):
            raise StoryloomError("The model's safety checker blanked the picture. Try a new seed.")
        if not np.isfinite(output.images).all():
            raise StoryloomError("The model gave NaN instead of a picture. Try --dtype float32.")
        image: Image = self.pipe.numpy_to_pil(output.images)[0]
        return image

    def grid(self, shot: Shot) -> tuple[int, int]:
        """The height and width of the shot's latent."""
        factor = self.pipe.vae_scale_factor
        return shot.sampling.height // factor, shot.sampling.width // factor

    @property
    def native_grid(self) -> tuple[int, int]:
        (width, height), factor = self.card.defaults.size, self.pipe.vae_scale_factor
        return height // factor, width // factor

    def _varied_noise(self, shot: Shot, generator: torch.Generator, rows: Tensor) -> Tensor | None:
        """The noise that the pipeline would draw, turned towards that of the variation's seed."""
        if shot.variation is None:
            return None
        shape = (1, self.pipe.unet.config.in_channels, *self.grid(shot))
        other = torch.Generator("cpu").manual_seed(shot.variation.seed)
        own, new = (torch.randn(shape, generator=g, dtype=rows.dtype) for g in (generator, other))
        angle = shot.variation.strength * math.pi / 2
        return like(math.cos(angle) * own.float() + math.sin(angle) * new.float(), rows)

    def _embeddings(self, text: Conditioning, sampling: Sampling) -> dict[str, Any]:
        rows = torch.cat([stream.rows for stream in text.streams], dim=1)[None]
        embeddings: dict[str, Any] = {"prompt_embeds": rows}
        if self._family.has_pooled:
            embeddings["pooled_prompt_embeds"] = text.pooled
        if sampling.guidance > 1:
            # The pipeline knows whether no negative means zeros or the empty text. It pads a
            # negative to the prompt's length, so show it a prompt of the encoder's own length.
            length = text.streams[0].spans.end.stop
            _, negative, *pooled = self._encode(
                None,
                do_classifier_free_guidance=True,
                negative_prompt=sampling.negative,
                **embeddings | {"prompt_embeds": rows[:, :length]},
            )
            embeddings["negative_prompt_embeds"] = negative.repeat(1, rows.shape[1] // length, 1)
            if pooled:
                embeddings["negative_pooled_prompt_embeds"] = pooled[1]
        return embeddings

    @property
    def bar_options(self) -> dict[str, Any]:
        """What the pipeline's owner gave to `set_progress_bar_config`."""
        return dict(getattr(self.pipe, "_progress_bar_config", {}))

    @contextmanager
    def _without_its_bar(self) -> Iterator[None]:
        options = self.bar_options
        self.pipe.set_progress_bar_config(disable=True)
        try:
            yield
        finally:
            self.pipe.set_progress_bar_config(**options)

    @torch.no_grad()
    def _encode(self, text: str | None, **options: Any) -> Any:
        return self.pipe.encode_prompt(text, device=self.device, num_images_per_prompt=1, **options)

    @property
    def device(self) -> Any:
        return self.pipe._execution_device
