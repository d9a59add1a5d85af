"""SDXL and SD 1.5 have a UNet that reads CLIP's rows by cross-attention."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar

import torch
from torch import Tensor

from storyloom.backends.diffusers.attention.key_bias import biased_keys
from storyloom.backends.diffusers.conditioning import Conditioning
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
from storyloom.methods.ipca import identity_bias
from storyloom.methods.precision import cast_like
from storyloom.planning.shot import Sampling


class _UnetFamily(Family):
    denoiser = "unet"
    half_precision = torch.float16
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

    @contextmanager
    def inputs(self, pipe: Any, text: Conditioning, sampling: Sampling) -> Iterator[dict[str, Any]]:
        rows = _joined(text)
        given = {"pooled_prompt_embeds": text.pooled}
        if text.negative:
            negative = _joined(text.negative)
            pooled = text.negative.pooled
            if text.padding:
                rows, negative = _padded(rows, negative, _joined(text.padding))
            if sampling.negative is None and pipe.config.get("force_zeros_for_empty_prompt"):
                assert pooled is not None
                negative = torch.zeros_like(negative)
                pooled = torch.zeros_like(pooled)
            given["negative_prompt_embeds"] = negative.repeat(len(rows), 1, 1).flatten(0, 1)[None]
            given["negative_pooled_prompt_embeds"] = pooled
        rows = rows.flatten(0, 1)[None]
        given["prompt_embeds"] = rows
        bias = None
        if text.identity_weight != 1:
            identity = text.shared_identity(len(text.encoders))
            bias = cast_like(identity_bias(rows.shape[1], identity, text.identity_weight), rows)
        with biased_keys(pipe.unet, bias):
            yield {name: value for name, value in given.items() if value is not None}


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


def _joined(text: Conditioning) -> Tensor:
    """The encoders' rows side by side, as (copies, rows, channels). Literal IPCA makes two copies.

    The tokenizers may count a chunk differently, so all rows are put in the first one's order.
    """
    order = list(text.encoders[0].order)
    parts = []
    for output in text.encoders:
        copies = output.rows.reshape(-1, len(order), output.rows.shape[1])
        in_chunk_order = torch.tensor(output.order).argsort()
        parts.append(copies[:, in_chunk_order[order]])
    return torch.cat(parts, dim=2)


def _padded(rows: Tensor, negative: Tensor, empty: Tensor) -> tuple[Tensor, Tensor]:
    """Gives the shorter branch empty chunks. Literal IPCA's copy of those is zeros."""
    missing = (negative.shape[1] - rows.shape[1]) // empty.shape[1]
    padding = empty.repeat(1, abs(missing), 1)
    if missing < 0:
        return rows, torch.cat([negative, padding], dim=1)
    copies = [padding, *[torch.zeros_like(padding)] * (len(rows) - 1)]
    return torch.cat([rows, torch.cat(copies)], dim=1), negative
