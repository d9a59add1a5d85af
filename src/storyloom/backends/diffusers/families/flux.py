"""FLUX.1 reads T5's rows in joint attention, and only a pooled vector from CLIP."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ClassVar

from storyloom.backends.diffusers.families.encoders import T5, Clip, Config
from storyloom.backends.diffusers.families.family import Encoded, Family, Parts
from storyloom.backends.diffusers.presets import HYPER_FLUX, Preset
from storyloom.backends.diffusers.spec import Feature, GuidanceKind
from storyloom.planning.shot import Sampling

if TYPE_CHECKING:
    from torch import Tensor

    from storyloom.backends.diffusers.conditioning import Conditioning

_DEV = Preset(steps=28, guidance=3.5)
_SCHNELL = Preset(steps=4, guidance=0)


def _t5_rows(denoiser: Config) -> int:
    return 512 if denoiser.get("guidance_embeds") else 256


class Flux(Family):
    name = "FLUX.1"
    pipeline = "FluxPipeline"
    vae_prefix = "vae."
    licence = "schnell is Apache-2.0, and dev is non-commercial"
    encoders = (
        Clip("", "cond_stage_model."),  # diffusers reads no other layout into FLUX's CLIP
        T5("_2", "text_encoders.t5xxl.", rows=_t5_rows),
    )
    img2img = "FluxImg2ImgPipeline"
    features = frozenset({Feature.POOLED_VECTOR, Feature.REPEATED_ROWS})
    presets: ClassVar[Mapping[str, Preset]] = {"schnell": _SCHNELL, "hyper": HYPER_FLUX}

    def defaults(self, parts: Parts, preset: Preset | None) -> Preset:
        if preset:
            return preset
        return _DEV if parts.denoiser.get("guidance_embeds") else _SCHNELL

    def guidance_kind(self, parts: Parts) -> GuidanceKind:
        return "embedded" if parts.denoiser.get("guidance_embeds") else "none"

    def encode(self, pipe: Any, texts: Sequence[str], skip: int) -> Encoded:
        length = _t5_rows(pipe.transformer.config)
        device = pipe._execution_device
        rows, pooled, _ = pipe.encode_prompt(*texts, device, max_sequence_length=length)
        return [None, rows[0]], pooled

    @contextmanager
    def inputs(self, pipe: Any, text: Conditioning, sampling: Sampling) -> Iterator[dict[str, Any]]:
        import torch

        [t5] = text.encoders
        repeats = [t5.rows[t5.spans.identity]] * (round(text.identity_weight) - 1)
        rows = torch.cat([t5.rows, *repeats])
        yield {"prompt_embeds": rows[None], "pooled_prompt_embeds": text.pooled}

    def as_latents(self, pipe: Any, noise: Tensor) -> Tensor:
        packed: Tensor = pipe._pack_latents(noise, *noise.shape)
        return packed
