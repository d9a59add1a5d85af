"""FLUX.1: T5's rows in joint attention, and only a pooled vector from CLIP."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

import torch
from torch import Tensor

from storyloom.backbones.families.family import Config, Family
from storyloom.backbones.presets import Preset
from storyloom.conditioning.edit import Conditioning
from storyloom.conditioning.shot import Sampling

_SCHNELL = Preset(steps=4, guidance=0)


class Flux(Family):
    name, pipeline = "FLUX.1", "FluxPipeline"
    clips, t5, reads_clip_rows = ("",), "_2", False
    presets: ClassVar[Mapping[str, Preset]] = {"schnell": _SCHNELL}
    prefixes: ClassVar[Mapping[str, str]] = {
        "text_encoder": "cond_stage_model.",  # diffusers reads no other layout into FLUX's CLIP
        "text_encoder_2": "text_encoders.t5xxl.",
        "vae": "vae.",
    }

    def defaults(self, denoiser: Config) -> Preset:
        return Preset(steps=28, guidance=3.5) if denoiser.get("guidance_embeds") else _SCHNELL

    def guidance_kind(self, denoiser: Config) -> str:
        return "embedded" if denoiser.get("guidance_embeds") else "none"

    def t5_rows(self, denoiser: Config) -> int:
        return 512 if denoiser.get("guidance_embeds") else 256

    def encode(self, pipe: Any, short: str, long: str) -> tuple[Sequence[Tensor], Tensor | None]:
        length, device = self.t5_rows(pipe.transformer.config), pipe._execution_device
        rows, pooled, _ = pipe.encode_prompt(short, long, device, max_sequence_length=length)
        return [rows[0]], pooled

    @contextmanager
    def inputs(self, pipe: Any, text: Conditioning, sampling: Sampling) -> Iterator[dict[str, Any]]:
        # Text rows have no position, so a repeated row is exactly a key that counts twice.
        [stream] = text.streams
        repeats = [stream.rows[stream.spans.identity]] * (round(text.identity_weight) - 1)
        rows = torch.cat([stream.rows, *repeats])
        yield {"prompt_embeds": rows[None], "pooled_prompt_embeds": text.pooled}

    def packed(self, pipe: Any, noise: Tensor) -> Tensor:
        packed: Tensor = pipe._pack_latents(noise, *noise.shape)
        return packed
