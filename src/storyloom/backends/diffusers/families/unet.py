"""SDXL and SD 1.5 have a UNet that reads CLIP's rows by cross-attention."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from storyloom.backends.diffusers.families.encoders import Clip
from storyloom.backends.diffusers.families.family import Encoded, Family, Parts
from storyloom.backends.diffusers.presets import (
    DMD2,
    HYPER_AND_PCM,
    HYPER_UNET,
    LCM,
    LIGHTNING,
    PLAYGROUND,
    TURBO,
    Preset,
)
from storyloom.backends.diffusers.spec import Feature, GuidanceKind
from storyloom.planning.shot import Sampling

if TYPE_CHECKING:
    import torch
    from torch import Tensor

    from storyloom.backends.diffusers.conditioning import Conditioning


class _UnetFamily(Family):
    denoiser = "unet"
    patch_size = 1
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

    @property
    def half_precision(self) -> torch.dtype:
        import torch

        return torch.float16

    def defaults(self, parts: Parts, preset: Preset | None) -> Preset:
        if preset is None:
            stated = parts.denoiser.get("_sampling", {})
            preset = Preset(stated.get("steps", 50), stated.get("guidance", self.guidance))
        if self.guidance_kind(parts) == "embedded":
            return replace(preset, guidance=8)  # Latent Consistency Models are published at 8.
        return preset

    def guidance_kind(self, parts: Parts) -> GuidanceKind:
        return "embedded" if parts.denoiser.get("time_cond_proj_dim") else "negative"

    def flops_per_pixel(self, parts: Parts) -> float:
        # This is within a factor of two of the counts for SDXL, SD 1.5 and the built-in model.
        return 200 * float(max(parts.denoiser["block_out_channels"]) / parts.vae_scale_factor) ** 2

    def encode(self, pipe: Any, texts: Sequence[str], skip: int) -> Encoded:
        rows, _, *pooled = pipe.encode_prompt(
            texts[0],
            device=pipe._execution_device,
            num_images_per_prompt=1,
            do_classifier_free_guidance=False,
            clip_skip=skip or None,
        )
        widths = [getattr(pipe, clip.component).config.hidden_size for clip in self.encoders]
        return rows[0].split(widths, dim=1), pooled[0] if pooled else None

    def inputs(
        self, pipe: Any, text: Conditioning, sampling: Sampling
    ) -> AbstractContextManager[dict[str, Any]]:
        from storyloom.backends.diffusers.families.unet_inputs import text_inputs

        return text_inputs(pipe, text, sampling)


class Sdxl(_UnetFamily):
    name = "SDXL"
    pipeline = "StableDiffusionXLPipeline"
    guidance = 5.0
    img2img = "StableDiffusionXLImg2ImgPipeline"
    licence = "CreativeML Open RAIL++-M; Turbo has its own"
    encoders = (Clip("", "conditioner.embedders.0."), Clip("_2", "conditioner.embedders.1."))
    features = _UnetFamily.features | {Feature.POOLED_VECTOR}
    clip_skip = 2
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
        "sketch": "xinsir/controlnet-scribble-sdxl-1.0",
        "pose": "xinsir/controlnet-openpose-sdxl-1.0",
        "depth": "diffusers/controlnet-depth-sdxl-1.0",
        "edges": "diffusers/controlnet-canny-sdxl-1.0",
    }
    freeu: ClassVar[Mapping[str, float]] = {"s1": 0.9, "s2": 0.2, "b1": 1.3, "b2": 1.4}


class Sd15(_UnetFamily):
    name = "SD 1.5"
    pipeline = "StableDiffusionPipeline"
    guidance = 7.5
    img2img = "StableDiffusionImg2ImgPipeline"
    licence = "CreativeML Open RAIL-M"
    encoders = (Clip("", "cond_stage_model."),)
    clip_skip = 1
    presets: ClassVar[Mapping[str, Preset]] = {"turbo": TURBO, "lcm": LCM, **HYPER_AND_PCM}
    default_adapters: ClassVar[Mapping[str, str]] = {
        "reference": "hf://h94/IP-Adapter/models/ip-adapter_sd15.safetensors",
        "sketch": "lllyasviel/control_v11p_sd15_scribble",
        "pose": "lllyasviel/control_v11p_sd15_openpose",
        "depth": "lllyasviel/control_v11f1p_sd15_depth",
        "edges": "lllyasviel/control_v11p_sd15_canny",
    }
    freeu: ClassVar[Mapping[str, float]] = {"s1": 0.9, "s2": 0.2, "b1": 1.5, "b2": 1.6}

    def encode(self, pipe: Any, texts: Sequence[str], skip: int) -> Encoded:
        if not skip:
            return super().encode(pipe, texts, 0)
        # The pipeline's own `clip_skip` looks for the last norm where transformers 5 has none.
        layer = pipe.text_encoder.encoder.layers[-1 - skip]
        norm = pipe.text_encoder.final_layer_norm
        outputs: list[Tensor] = []
        with (
            layer.register_forward_hook(lambda _, __, output: outputs.append(output)),
            norm.register_forward_pre_hook(lambda *_: outputs.pop()),
        ):
            return super().encode(pipe, texts, 0)
