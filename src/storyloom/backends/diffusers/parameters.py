"""Writes the PNG `parameters` text that A1111, ComfyUI and Civitai read."""

import json
from collections.abc import Sequence
from pathlib import Path

from storyloom.planning.shot import Shot

_NEGATIVE = "\nNegative prompt: "


def parameters(shot: Shot, sampler: str, model: str, file_hash: str | None) -> str:
    sampling = shot.sampling
    fields: dict[str, object] = {
        "Steps": sampling.steps,
        "Sampler": sampler,
        "CFG scale": f"{sampling.guidance:g}",
        "Seed": sampling.seed,
        "Size": f"{sampling.width}x{sampling.height}",
        "Model": model,
    }
    if file_hash:
        fields["Model hash"] = file_hash[:10]
    if sampling.clip_skip:
        fields["Clip skip"] = sampling.clip_skip
    if shot.variation:
        fields["Variation seed"] = shot.variation.seed
        fields["Variation seed strength"] = shot.variation.strength
    last = ", ".join(f"{key}: {_quoted(str(value))}" for key, value in fields.items())
    return f"{shot.scene_prompt.text}{_NEGATIVE}{sampling.negative or ''}\n{last}, RNG: CPU"


def with_loras(text: str, loras: Sequence[tuple[Path, float]]) -> str:
    """Adds each LoRA and its weight to the prompt in such a text, which is where A1111 has them."""
    tags = "".join(f" <lora:{file.stem}:{weight:g}>" for file, weight in loras if weight)
    return text.replace(_NEGATIVE, tags + _NEGATIVE, 1)


def _quoted(value: str) -> str:
    if any(sign in value for sign in ',:\n"'):
        return json.dumps(value, ensure_ascii=False)
    return value
