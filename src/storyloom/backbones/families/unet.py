"""SDXL and SD 1.5: a UNet that reads CLIP's rows by cross-attention."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

import torch
from torch import Tensor

from storyloom.attention.key_bias import biased_keys
from storyloom.backbones.families.family import Config, Family
from storyloom.backbones.presets import LCM, LIGHTNING, PLAYGROUND, TURBO, Preset
from storyloom.conditioning.edit import Conditioning
from storyloom.conditioning.shot import Sampling
from storyloom.methods.ipca import identity_bias
from storyloom.methods.precision import like


class _UnetFamily(Family):
    denoiser, half, patch = "unet", torch.float16, 1
    guidance: float

    def defaults(self, denoiser: Config) -> Preset:
        own = denoiser.get("_sampling", {})
        return Preset(steps=own.get("steps", 50), guidance=own.get("guidance", self.guidance))

    def guidance_kind(self, denoiser: Config) -> str:
        return "embedded" if denoiser.get("time_cond_proj_dim") else "negative"

    def encode(self, pipe: Any, short: str, long: str) -> tuple[Sequence[Tensor], Tensor | None]:
        rows, _, *pooled = _encoded(pipe, short, do_classifier_free_guidance=False)
        widths = [getattr(pipe, f"text_encoder{s}").config.hidden_size for s in self.clips]
        return rows[0].split(widths, dim=1), pooled[0] if pooled else None

    @contextmanager
    def inputs(self, pipe: Any, text: Conditioning, sampling: Sampling) -> Iterator[dict[str, Any]]:
        rows = torch.cat([stream.rows for stream in text.streams], dim=1)[None]
        given: dict[str, Any] = {"prompt_embeds": rows}
        if self.has_pooled:
            given["pooled_prompt_embeds"] = text.pooled
        if sampling.guidance > 1:
            # The pipeline knows whether no negative means zeros or the empty text. It pads a
            # negative to the prompt's length, so show it a prompt of the encoder's own length.
            length = text.streams[0].spans.end.stop
            _, negative, *pooled = _encoded(
                pipe,
                None,
                do_classifier_free_guidance=True,
                negative_prompt=sampling.negative,
                **given | {"prompt_embeds": rows[:, :length]},
            )
            given["negative_prompt_embeds"] = negative.repeat(1, rows.shape[1] // length, 1)
            if pooled:
                given["negative_pooled_prompt_embeds"] = pooled[1]
        bias = None
        if text.identity_weight != 1:
            identity = text.shared_identity(len(text.streams))
            bias = like(identity_bias(rows.shape[1], identity, text.identity_weight), rows)
        with biased_keys(pipe.unet, bias):
            yield given


class Sdxl(_UnetFamily):
    name, pipeline, clips, guidance = "SDXL", "StableDiffusionXLPipeline", ("", "_2"), 5.0
    presets: ClassVar[Mapping[str, Preset]] = {
        "playground": PLAYGROUND,
        "lightning": LIGHTNING,
        "turbo": TURBO,
        "lcm": LCM,
    }
    guides: ClassVar[Mapping[str, str]] = {
        "reference": "hf://h94/IP-Adapter/sdxl_models/ip-adapter_sdxl.safetensors",
        "pose": "xinsir/controlnet-openpose-sdxl-1.0",
        "depth": "diffusers/controlnet-depth-sdxl-1.0",
        "edges": "diffusers/controlnet-canny-sdxl-1.0",
    }
    freeu: ClassVar[Mapping[str, float]] = {"s1": 0.9, "s2": 0.2, "b1": 1.3, "b2": 1.4}
    prefixes: ClassVar[Mapping[str, str]] = {
        "text_encoder": "conditioner.embedders.0.",
        "text_encoder_2": "conditioner.embedders.1.",
        "vae": "first_stage_model.",
    }


class Sd15(_UnetFamily):
    name, pipeline, clips, guidance = "SD 1.5", "StableDiffusionPipeline", ("",), 7.5
    has_pooled = False
    presets: ClassVar[Mapping[str, Preset]] = {"turbo": TURBO, "lcm": LCM}
    guides: ClassVar[Mapping[str, str]] = {
        "reference": "hf://h94/IP-Adapter/models/ip-adapter_sd15.safetensors",
        "pose": "lllyasviel/control_v11p_sd15_openpose",
        "depth": "lllyasviel/control_v11f1p_sd15_depth",
        "edges": "lllyasviel/control_v11p_sd15_canny",
    }
    freeu: ClassVar[Mapping[str, float]] = {"s1": 0.9, "s2": 0.2, "b1": 1.5, "b2": 1.6}
    prefixes: ClassVar[Mapping[str, str]] = {
        "text_encoder": "cond_stage_model.",
        "vae": "first_stage_model.",
    }


def _encoded(pipe: Any, text: str | None, **options: Any) -> Any:
    device = pipe._execution_device
    return pipe.encode_prompt(text, device=device, num_images_per_prompt=1, **options)
