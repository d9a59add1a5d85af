"""Reads a `ModelSpec` from a model's configs and tokenizers."""

from functools import partial
from pathlib import Path
from typing import Any

from storyloom.backends.diffusers.checks import unsupported_step
from storyloom.backends.diffusers.families.family import Family, Parts
from storyloom.backends.diffusers.presets import Preset, detect_preset
from storyloom.backends.diffusers.schedulers import SchedulerConfig, check_sampling
from storyloom.backends.diffusers.spec import Feature, ModelSpec
from storyloom.backends.diffusers.text.vocabulary import Vocabulary
from storyloom.errors import StoryloomError
from storyloom.methods import PRESETS
from storyloom.planning.capabilities import Capabilities
from storyloom.story import Settings


def read_spec(family: Family, parts: Parts, preset: Preset | None) -> ModelSpec:
    tokenizers = []
    for encoder, vocabulary in parts.vocabularies.items():
        # transformers makes up a tiny vocabulary for a tokenizer whose files have none.
        if vocabulary.backend.get_vocab_size(with_added_tokens=False) < 256:
            raise StoryloomError("its tokenizer lacks a vocabulary")
        tokenizers.append(encoder.tokenizer(vocabulary, parts.denoiser))
    capabilities = _capabilities(family, parts, preset)
    # Only the built-in model states its sampling, and SDXL's adapters do not fit it.
    is_builtin = "_sampling" in parts.denoiser
    return ModelSpec(
        family=family.name,
        features=family.features,
        all_tokenizers=tuple(tokenizers),
        capabilities=capabilities,
        usual_adapters={} if is_builtin else family.default_adapters,
        guidance_kind=family.guidance_kind(parts),
        starts_from_pure_noise=parts.scheduler.starts_from_pure_noise,
        check_sampling=partial(check_sampling, parts.scheduler, capabilities.steps),
        flops_per_pixel=family.flops_per_pixel(parts),
    )


def _capabilities(family: Family, parts: Parts, preset: Preset | None) -> Capabilities:
    defaults = family.defaults(parts, preset)
    factor = parts.vae_scale_factor
    cells = parts.denoiser.get("sample_size", 128)
    height, width = (cells, cells) if isinstance(cells, int) else cells
    return Capabilities(
        family=family.name,
        size=(defaults.side or width * factor, defaults.side or height * factor),
        side_multiple=max(8, factor * family.patch_size),
        methods=tuple(
            name
            for name, (method, _) in PRESETS.items()
            if not unsupported_step(method, family.features, family.max_references)
        ),
        edits_text=True,
        max_references=family.max_references,
        takes_masks=Feature.INPAINTING in family.features,
        settings=tuple(Settings.model_fields),
        steps=defaults.steps,
        guidance=defaults.guidance,
        clip_skip=family.clip_skip,
    )


def spec_of_pipeline(family: Family, pipe: Any) -> ModelSpec:
    """The spec of a pipeline that the user has loaded."""
    encoders = [e for e in family.encoders if not e.optional or getattr(pipe, e.component)]
    for name in (part + e.suffix for e in encoders for part in ("tokenizer", "text_encoder")):
        if getattr(pipe, name) is None:
            raise StoryloomError(f"This pipeline has no {name}, which storyloom needs.")
    vocabularies = {
        encoder: Vocabulary.of(getattr(pipe, f"tokenizer{encoder.suffix}")) for encoder in encoders
    }
    scheduler = SchedulerConfig.of(pipe.scheduler)
    denoiser = getattr(pipe, family.denoiser)
    parts = Parts(vocabularies, pipe.config, denoiser.config, pipe.vae.config, scheduler)
    name = Path(str(pipe.name_or_path or "")).name
    preset = detect_preset(family.presets, name, [], scheduler.kind)
    return read_spec(family, parts, family.presets.get(preset or ""))
