"""SDXL and SD 1.5 have a UNet that reads CLIP's rows by cross-attention."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar

import torch

from storyloom.backbones.attention.key_bias import biased_keys
from storyloom.backbones.conditioning import Conditioning
from storyloom.backbones.families.encoders import Clip
from storyloom.backbones.families.family import Encoded, Family, Parts
from storyloom.backbones.presets import (
    DMD2,
    HYPER_AND_PCM,
    HYPER_UNET,
    LCM,
    LIGHTNING,
    PLAYGROUND,
    TURBO,
    Preset,
)
from storyloom.methods.ipca import identity_bias
from storyloom.methods.precision import cast_like
from storyloom.planning.shot import Sampling
from storyloom.planning.spec import Feature, GuidanceKind


class _UnetFamily(Family):
    denoiser, half_precision, patch_size = "unet", torch.float16, 1
    vae_prefix = "first_stage_model."
    features = frozenset(
        {
            Feature.CROSS_ATTENTION,
            Feature.SHARED_ATTENTION,
            Feature.PREDICTION_TYPE,
            Feature.TEXTUAL_INVERSION,
            Feature.FREEU,
            Feature.IP_ADAPTER,
            Feature.CONTROLNET,
            Feature.INPAINTING,
        }
    )
    guidance: float

    def defaults(self, parts: Parts, preset: Preset | None) -> Preset:
        stated = parts.denoiser.get("_sampling", {})
        preset = preset or Preset(stated.get("steps", 50), stated.get("guidance", self.guidance))
        # Latent Consistency Models embed their guidance, and are published at 8.
        return replace(preset, guidance=8) if self.guidance_kind(parts) == "embedded" else preset

    def guidance_kind(self, parts: Parts) -> GuidanceKind:
        return "embedded" if parts.denoiser.get("time_cond_proj_dim") else "negative"

    def flops_per_pixel(self, parts: Parts) -> float:
        # This is within a factor of two of the counts for SDXL, SD 1.5 and the built-in model.
        return 200 * float(max(parts.denoiser["block_out_channels"]) / parts.vae_scale_factor) ** 2

    def encode(self, pipe: Any, texts: Sequence[str]) -> Encoded:
        rows, _, *pooled = _encode_prompt(pipe, texts[0], do_classifier_free_guidance=False)
        widths = [getattr(pipe, clip.component).config.hidden_size for clip in self.encoders]
        return rows[0].split(widths, dim=1), pooled[0] if pooled else None

    @contextmanager
    def inputs(self, pipe: Any, text: Conditioning, sampling: Sampling) -> Iterator[dict[str, Any]]:
        rows = torch.cat([encoder.rows for encoder in text.encoders], dim=1)[None]
        given: dict[str, Any] = {"prompt_embeds": rows}
        if text.pooled is not None:
            given["pooled_prompt_embeds"] = text.pooled
        if sampling.guidance > 1:
            # The pipeline knows whether no negative means zeros or the empty text. It pads a
            # negative to the prompt's length, so show it a prompt of the encoder's own length.
            length = text.encoders[0].spans.end.stop
            shown = given | {"prompt_embeds": rows[:, :length]}
            guided = {"do_classifier_free_guidance": True, "negative_prompt": sampling.negative}
            _, negative, *pooled = _encode_prompt(pipe, None, **shown, **guided)
            given["negative_prompt_embeds"] = negative.repeat(1, rows.shape[1] // length, 1)
            if pooled:
                given["negative_pooled_prompt_embeds"] = pooled[1]
        bias = None
        if text.identity_weight != 1:
            identity = text.shared_identity(len(text.encoders))
            bias = cast_like(identity_bias(rows.shape[1], identity, text.identity_weight), rows)
        with biased_keys(pipe.unet, bias):
            yield given


class Sdxl(_UnetFamily):
    name, pipeline, guidance = "SDXL", "StableDiffusionXLPipeline", 5.0
    licence = "CreativeML Open RAIL++-M; Turbo has its own"
    encoders = (Clip("", "conditioner.embedders.0."), Clip("_2", "conditioner.embedders.1."))
    features = _UnetFamily.features | {Feature.POOLED_VECTOR}
    presets: ClassVar[Mapping[str, Preset]] = {
        "playground": PLAYGROUND,
        "lightning": LIGHTNING,
        "turbo": TURBO,
        "lcm": LCM,
        "dmd2": DMD2,
        "hyper-unet": HYPER_UNET,
        **HYPER_AND_PCM,
    }
    default_adapters: ClassVar[Mapping[str, str]] = {
        "reference": "hf://h94/IP-Adapter/sdxl_models/ip-adapter_sdxl.safetensors",
        "pose": "xinsir/controlnet-openpose-sdxl-1.0",
        "depth": "diffusers/controlnet-depth-sdxl-1.0",
        "edges": "diffusers/controlnet-canny-sdxl-1.0",
    }
    freeu: ClassVar[Mapping[str, float]] = {"s1": 0.9, "s2": 0.2, "b1": 1.3, "b2": 1.4}


class Sd15(_UnetFamily):
    name, pipeline, guidance = "SD 1.5", "StableDiffusionPipeline", 7.5
    licence = "CreativeML Open RAIL-M"
    encoders = (Clip("", "cond_stage_model."),)
    presets: ClassVar[Mapping[str, Preset]] = {"turbo": TURBO, "lcm": LCM, **HYPER_AND_PCM}
    default_adapters: ClassVar[Mapping[str, str]] = {
        "reference": "hf://h94/IP-Adapter/models/ip-adapter_sd15.safetensors",
        "pose": "lllyasviel/control_v11p_sd15_openpose",
        "depth": "lllyasviel/control_v11f1p_sd15_depth",
        "edges": "lllyasviel/control_v11p_sd15_canny",
    }
    freeu: ClassVar[Mapping[str, float]] = {"s1": 0.9, "s2": 0.2, "b1": 1.5, "b2": 1.6}


def _encode_prompt(pipe: Any, text: str | None, **options: Any) -> Any:
    device = pipe._execution_device
    return pipe.encode_prompt(text, device=device, num_images_per_prompt=1, **options)
