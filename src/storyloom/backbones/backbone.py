"""A stock diffusers pipeline, seen as something that encodes text and draws from embeddings."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import ImageOps
from PIL.Image import Image
from torch import Tensor

from storyloom.backbones import guides
from storyloom.backbones.card import Parts, read_card
from storyloom.backbones.families import family_of
from storyloom.backbones.hub import explaining
from storyloom.backbones.hub_files import Finder
from storyloom.backbones.memory import place_beside
from storyloom.backbones.presets import recognised
from storyloom.backbones.schedulers import with_sampler
from storyloom.backbones.speed.compiling import compiled
from storyloom.backbones.speed.patch import is_patched
from storyloom.backbones.speed.replay import Replayer
from storyloom.backbones.speed.text import projecting_once, skipping_the_negative
from storyloom.conditioning.card import ModelCard
from storyloom.conditioning.edit import Conditioning, Stream
from storyloom.conditioning.prompt import Prompt
from storyloom.conditioning.shot import Guide, Shot
from storyloom.conditioning.tokens import abridged
from storyloom.contents import Contents
from storyloom.errors import StoryloomError
from storyloom.methods.precision import like
from storyloom.pictures import open_picture

OnStep = Callable[[int, int], None]
"""Called with the steps done and the steps in all."""
_TEXTS_KEPT = 4  # a window stays while a scene's other texts come and go


class Backbone:
    """The pipeline does the encoding and the denoising; this only feeds it."""

    def __init__(
        self,
        pipe: Any,
        card: ModelCard | None = None,
        finder: Finder | None = None,
        compile: bool = False,
    ) -> None:
        self.pipe, self.finder = pipe, finder or Finder(Contents())
        self.family = family_of(*(kind.__name__ for kind in type(pipe).__mro__))
        self.card = card or self._read_card()
        self._controlnet: dict[str, Any] = {}
        self._compile, self._replayer = compile, Replayer()
        self._encoded = lru_cache(_TEXTS_KEPT)(partial(self.family.encode, pipe))

    def forget_texts(self) -> None:
        """For when the encoders' weights may have changed."""
        self._encoded.cache_clear()

    @torch.no_grad()
    def encode(self, prompt: Prompt, target: int = 0) -> Conditioning:
        """Beside T5, CLIP gets as much of the window round scene `target` as it has room for."""
        long, brief = self.card.tokenizers, self.card.brief_tokenizers
        short, short_target = abridged(prompt, target, brief)
        rows, pooled = self._encoded((brief or long)[0].spelt(short.text), prompt.text)
        sources = [(t, short, short_target) for t in brief if self.family.reads_clip_rows]
        sources += [(t, prompt, target) for t in long]
        streams = tuple(
            Stream(
                own, tokenizer.spans(text), place, cut=tokenizer.count(text.text) > tokenizer.limit
            )
            for own, (tokenizer, text, place) in zip(rows, sources, strict=True)
        )
        return Conditioning(streams, pooled, joined=self.card.has_unet)

    @torch.no_grad()
    def generate(self, text: Conditioning, shot: Shot, on_step: OnStep | None) -> Image:
        def after_step(pipe: Any, step: int, _: object, tensors: object) -> object:
            if on_step:
                on_step(step + 1, pipe.num_timesteps)
            return tensors

        sampling, generator = shot.sampling, torch.Generator("cpu").manual_seed(shot.sampling.seed)
        if sampling.negative:
            negative = self.card.tokenizers[0].spelt(sampling.negative)
            sampling = sampling.model_copy(update={"negative": negative})
        with (
            self.family.inputs(self.pipe, text, sampling) as inputs,
            self.equipped(shot) as extras,
            self._hastened(inputs.get("negative_prompt_embeds"), sampling.steps),
        ):
            output = self.pipe(
                **inputs,
                **extras,
                width=sampling.width,
                height=sampling.height,
                num_inference_steps=sampling.steps,
                guidance_scale=sampling.guidance,
                generator=generator,
                latents=self._varied_noise(shot, generator, inputs["prompt_embeds"]),
                callback_on_step_end=after_step,
                output_type="np",  # as a picture, NaN would pass for black
            )
        if any(getattr(output, "nsfw_content_detected", None) or ()):
            raise StoryloomError("The model's safety checker blanked the picture. Try a new seed.")
        if not np.isfinite(output.images).all():
            raise StoryloomError(
                "The model gave NaN instead of a picture. Try --dtype float32, or another --vae."
            )
        image: Image = self.pipe.numpy_to_pil(output.images)[0]
        return image

    @contextmanager
    def equipped(self, shot: Shot) -> Iterator[dict[str, Any]]:
        """The pipeline with the shot's sampler, FreeU and guides, and the arguments for those."""
        pipe, sampling = self.pipe, shot.sampling
        with ExitStack() as undo:
            undo.callback(pipe.set_progress_bar_config, **self.bar_options)
            pipe.set_progress_bar_config(disable=True)
            if sampling.sampler:
                undo.callback(setattr, pipe, "scheduler", pipe.scheduler)
                pipe.scheduler = with_sampler(pipe.scheduler, sampling.sampler)
            for block in pipe.unet.up_blocks if sampling.freeu else ():
                for name, value in self.family.freeu.items():
                    undo.callback(setattr, block, name, getattr(block, name, None))
                    setattr(block, name, value)
            if control := shot.control:
                picture = ImageOps.fit(self._picture(control), (sampling.width, sampling.height))
                undo.enter_context(
                    guides.controlled(pipe, self._control_model(control), picture, control.weight)
                )
            pictures = [self._picture(guide) for guide in shot.references]
            try:
                yield undo.enter_context(
                    guides.referring(pipe, shot.references, pictures, self.grid(shot))
                )
            except BaseException:
                pipe.maybe_free_model_hooks()  # or an offloaded denoiser would stay on the GPU
                raise

    def grid(self, shot: Shot) -> tuple[int, int]:
        """The height and width of the shot's latent."""
        factor = self.pipe.vae_scale_factor
        return shot.sampling.height // factor, shot.sampling.width // factor

    @property
    def native_grid(self) -> tuple[int, int]:
        (width, height), factor = self.card.defaults.size, self.pipe.vae_scale_factor
        return height // factor, width // factor

    @property
    def bar_options(self) -> dict[str, Any]:
        """What the pipeline's owner gave to `set_progress_bar_config`."""
        return dict(getattr(self.pipe, "_progress_bar_config", {}))

    @property
    def device(self) -> Any:
        return self.pipe._execution_device

    @contextmanager
    def _hastened(self, negative: Tensor | None, steps: int) -> Iterator[None]:
        denoiser = getattr(self.pipe, self.family.denoiser)
        with ExitStack() as patches:
            if self._compile:
                patches.enter_context(compiled(denoiser, self.pipe.vae))
            if self.card.has_unet and not is_patched(denoiser):
                patches.enter_context(projecting_once(denoiser))
                if self._compile:  # without it, pictures equal stock's to the bit
                    if negative is not None and not negative.any():
                        patches.enter_context(skipping_the_negative(denoiser))
                    patches.enter_context(self._replayer.replaying(denoiser, steps))
            yield

    def _read_card(self) -> ModelCard:
        pipe, family, suffixes = self.pipe, self.family, list(self.family.clips)
        if family.t5 and (getattr(pipe, f"text_encoder{family.t5}") or not family.t5_is_optional):
            suffixes.append(family.t5)
        for name in (part + s for s in suffixes for part in ("tokenizer", "text_encoder")):
            if getattr(pipe, name) is None:
                raise StoryloomError(f"This pipeline has no {name}, which storyloom needs.")
        tokenizers = {suffix: getattr(pipe, f"tokenizer{suffix}") for suffix in suffixes}
        parts = Parts(
            tokenizers, getattr(pipe, family.denoiser).config, pipe.vae.config, pipe.scheduler
        )
        name = Path(str(pipe.name_or_path or "")).name
        preset = recognised(family.presets, name, [], type(pipe.scheduler).__name__)
        return read_card(family, parts, family.presets.get(preset or ""))

    def _picture(self, guide: Guide) -> Image:
        return open_picture(Path(self.finder.contents.location(guide.picture)))

    def _control_model(self, guide: Guide) -> Any:
        """One at a time, since each is half the size of the UNet."""
        if guide.model not in self._controlnet:
            self._controlnet.clear()
            location = self.finder.contents.location(guide.model)
            with explaining(f"the ControlNet {location}", "Choose another with --controlnet."):
                model = guides.load_controlnet(self.pipe, location, self.finder)
            self._controlnet[guide.model] = place_beside(self.pipe, model)
        return self._controlnet[guide.model]

    def _varied_noise(self, shot: Shot, generator: torch.Generator, rows: Tensor) -> Tensor | None:
        """The noise that the pipeline would draw, turned towards that of the variation's seed."""
        if shot.variation is None:
            return None
        shape = (1, self.pipe.vae.config.latent_channels, *self.grid(shot))
        other = torch.Generator("cpu").manual_seed(shot.variation.seed)
        own, new = (torch.randn(shape, generator=g, dtype=rows.dtype) for g in (generator, other))
        angle = shot.variation.strength * math.pi / 2
        noise = math.cos(angle) * own.float() + math.sin(angle) * new.float()
        return self.family.packed(self.pipe, like(noise, rows))
