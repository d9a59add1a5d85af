"""Read what planning needs to know of a model from its configs and tokenizers."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from storyloom.backbones.families import Family
from storyloom.backbones.families.family import Config
from storyloom.backbones.presets import Preset
from storyloom.backbones.schedulers import check_sampling
from storyloom.conditioning.card import ModelCard
from storyloom.conditioning.shot import Defaults
from storyloom.conditioning.tokens import Tokenizer
from storyloom.errors import StoryloomError


@dataclass(frozen=True)
class Parts:
    """All of a pipeline but its weights."""

    tokenizers: Mapping[str, Any]
    """By what follows `tokenizer` in the name of each."""
    denoiser: Config
    vae: Config
    scheduler: Any


def read_card(family: Family, parts: Parts, preset: Preset | None) -> ModelCard:
    from diffusers.loaders import TextualInversionLoaderMixin

    def tokenizer(suffix: str, rows: int | None = None) -> Tokenizer:
        backend = parts.tokenizers[suffix]
        # transformers fills in what a tokenizer's files lack, rather than refuse them.
        if len(backend) < 256 or (rows or backend.model_max_length) > 100_000:
            raise StoryloomError("its tokenizer lacks a vocabulary or a model_max_length")
        # Long text is tokenized only to be counted, so transformers' warning of it would mislead.
        backend.deprecation_warnings["sequence-length-is-longer-than-the-specified-maximum"] = True
        spell_out = partial(TextualInversionLoaderMixin().maybe_convert_prompt, tokenizer=backend)
        return Tokenizer(backend, rows or backend.model_max_length, str if rows else spell_out)

    denoiser, own = parts.denoiser, preset or family.defaults(parts.denoiser)
    clips = tuple(map(tokenizer, family.clips))
    t5 = [tokenizer(s, family.t5_rows(denoiser)) for s in parts.tokenizers if s == family.t5]
    factor = 2 ** (len(parts.vae["block_out_channels"]) - 1)
    side = denoiser.get("sample_size", 128)
    height, width = (side, side) if isinstance(side, int) else side
    embedded = (kind := family.guidance_kind(denoiser)) == "embedded" and family.denoiser == "unet"
    return ModelCard(
        family=family.name,
        tokenizers=tuple(t5 or clips),
        brief_tokenizers=clips if t5 else (),
        defaults=Defaults(
            size=(own.side or width * factor, own.side or height * factor),
            steps=own.steps,
            guidance=8 if embedded else own.guidance,  # as Latent Consistency Models are published
            guides=dict(family.guides),
        ),
        has_pooled=family.has_pooled,
        has_unet=family.denoiser == "unet",
        guidance_kind=kind,
        starts_from_pure_noise=bool(parts.scheduler.config.get("rescale_betas_zero_snr")),
        multiple=factor * family.patch,
        check_sampling=partial(check_sampling, parts.scheduler),
        flops_per_pixel=_flops_per_pixel(denoiser, factor),
    )


def _flops_per_pixel(denoiser: Config, factor: int) -> float:
    if "block_out_channels" in denoiser:
        # Within a factor of two of the counts for SDXL, SD 1.5 and the built-in model.
        return 200 * float(max(denoiser["block_out_channels"]) / factor) ** 2
    layers = denoiser["num_layers"] + denoiser.get("num_single_layers", 0)
    width = denoiser["num_attention_heads"] * denoiser["attention_head_dim"]
    return float(30 * layers * (width / (2 * factor)) ** 2)
