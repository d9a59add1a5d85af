"""Writes the PNG `parameters` text that A1111, ComfyUI and Civitai read."""

import json

from storyloom.planning.shot import Shot
from storyloom.story.samplers import SAMPLERS

# The names that A1111 gives to diffusers' schedulers.
_SAMPLERS = {SAMPLERS[name][0]: name for name in ("Euler a", "PLMS", "DPM++ 2M", "UniPC")}


def parameters(shot: Shot, sampler: str, model: str, file_hash: str | None) -> str:
    """`sampler` is a sampler's name, or a scheduler's class."""
    sampling = shot.sampling
    sampler = sampler.removesuffix("Scheduler")
    fields: dict[str, object] = {
        "Steps": sampling.steps,
        "Sampler": _SAMPLERS.get(sampler, sampler.removesuffix("Discrete")),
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
    return f"{shot.scene_prompt.text}\nNegative prompt: {sampling.negative or ''}\n{last}, RNG: CPU"


def _quoted(value: str) -> str:
    if any(sign in value for sign in ',:\n"'):
        return json.dumps(value, ensure_ascii=False)
    return value
