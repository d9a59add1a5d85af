"""Sampling presets for distilled and retrained models, and the rules that detect them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from storyloom.story.locations import on_hub


@dataclass(frozen=True)
class Preset:
    steps: int
    guidance: float
    side: int | None = None
    scheduler: str | None = None
    options: Mapping[str, object] = field(default_factory=dict)
    named: str = "(?!)"
    """A regex for the names of such models, since their configs match the base model's."""
    pipeline: Mapping[str, object] = field(default_factory=dict)
    """Changes to the pipeline's own config."""
    by_steps: Mapping[int, Mapping[str, Any]] = field(default_factory=dict)
    """The numbers of steps that a file's name may give, each with its changes to this preset."""
    lora_weight: float | None = None
    """The weight at which the makers use its LoRA, if that is not 1."""


def _any_steps(*counts: int) -> dict[int, Mapping[str, object]]:
    return {count: {} for count in counts}


def _one_step_at(timestep: int) -> dict[str, Any]:
    """One step of DDIM gives the model's estimate, and its offset is then its only timestep."""
    options = {"timestep_spacing": "leading", "steps_offset": timestep, "set_alpha_to_one": True}
    return {"scheduler": "DDIMScheduler", "options": options | _UNCLIPPED}


_TRAILING = {"timestep_spacing": "trailing"}
_UNCLIPPED = {"clip_sample": False}
_DDIM = _TRAILING | _UNCLIPPED | {"set_alpha_to_one": False}
_PREDICTS_X0 = {"options": _TRAILING | {"prediction_type": "sample"}}

TURBO = Preset(
    steps=4,
    guidance=0,
    side=512,
    scheduler="EulerAncestralDiscreteScheduler",
    options=_TRAILING,
    named="turbo",
)
LIGHTNING = Preset(
    steps=4,
    guidance=0,
    scheduler="EulerDiscreteScheduler",
    options=_TRAILING,
    named="lightning",
    by_steps=_any_steps(2, 4, 8) | {1: _PREDICTS_X0},
)
LCM = Preset(
    steps=4,
    guidance=1,
    scheduler="LCMScheduler",
    options=_UNCLIPPED,
    named="(?<![a-z])lcm(?!.?like)",
)
PLAYGROUND = Preset(
    steps=50, guidance=3, scheduler="EDMDPMSolverMultistepScheduler", named=r"playground.?v2.?5"
)
# From all 1000 timesteps, LCM picks 999, 749, 499 and 249, on which DMD2 was trained.
DMD2 = Preset(
    steps=4,
    guidance=0,
    scheduler="LCMScheduler",
    options=_UNCLIPPED | {"original_inference_steps": 1000},
    named="dmd.?2",
    by_steps=_any_steps(4, 8) | {1: _one_step_at(399)},
)
_HYPER = Preset(
    steps=8,
    guidance=0,
    scheduler="DDIMScheduler",
    options=_DDIM,
    named="hyper",
    by_steps=_any_steps(1, 2, 4, 8, 12),
)
_PCM = Preset(
    steps=4,
    guidance=0,
    scheduler="DDIMScheduler",
    options=_DDIM,
    named="pcm",
    by_steps=_any_steps(2, 4, 8, 16),
)
HYPER_AND_PCM = {
    "hyper-cfg": replace(_HYPER, guidance=5, named="hyper(?=.*cfg)"),
    "hyper": _HYPER,
    "pcm-cfg": replace(_PCM, guidance=7.5, named="pcm(?=.*normal.?cfg)"),
    "pcm-lcm": replace(_PCM, scheduler="LCMScheduler", named="pcm(?=.*lcm.?like)"),
    "pcm": _PCM,
}
HYPER_UNET = Preset(steps=1, guidance=0, named="hyper(?=.*1.?step.unet)", **_one_step_at(800))
HYPER_FLUX = Preset(
    steps=8, guidance=3.5, named="hyper", by_steps=_any_steps(8, 16), lora_weight=0.125
)
HYPER_SD3 = replace(
    HYPER_FLUX, guidance=5, by_steps={4: {"guidance": 3}, 8: {}, 16: {"guidance": 7}}
)

_ORIGINAL_TURBOS = r"(?:^|/)sd(?:_?xl)?[-_]turbo"
# In a training checkpoint's name, such as `v1-step00001000`, the count follows the word.
_STEPS = r"(?<!\d)(1?\d)[-_ ]?step(?!s?[-_ ]?\d{3})"
# Text that says what kind of file it is, rather than what it draws.
_TECHNICAL = (
    r"(?:[\W\d_]|sd|xl|v|[bf][fp]|[em](?=\d)|x(?=0)|flux|dev|large|medium|base|steps?|lora|unet"
    "|rank|dim|(?:small|normal)?cfg|lcm|like|turbo|lightning|hyper|converted|comfy(?:ui)?|diffusers"
    "|baked|no|vae|dpm(?:pp)?|sde|karras|euler.?a?|pruned|ema|only|full|final|beta|alpha|fix(?:ed)?"
    "|mix|merged?|edition|version|model|weights|pytorch|safetensors)*"
)


def short_name(location: str) -> str:
    """Drops a local path's parent folders, whose names could match a preset by accident."""
    return location if on_hub(location) else Path(location).name


def detect_preset(
    presets: Mapping[str, Preset], model: str, loras: Sequence[str], scheduler: str
) -> str | None:
    """Detects a preset by a scheduler that only it uses, or by the name of the model or a LoRA."""
    for name, preset in presets.items():
        if preset in (LCM, PLAYGROUND) and preset.scheduler == scheduler:
            return name
    for name, preset in presets.items():
        if _is_named(preset, model, is_lora=False):
            return name
        if any(is_lora_of(preset, lora) for lora in loras):
            return name
    return None


def is_lora_of(preset: Preset, location: str) -> bool:
    return _is_named(preset, location, is_lora=True)


def _is_named(preset: Preset, location: str, is_lora: bool) -> bool:
    """Tells `sdxl_lightning_4step` from `Lightning_McQueen`, by the words around the preset's."""
    if preset in (LCM, DMD2, PLAYGROUND):  # These words have no other meaning.
        return bool(re.search(preset.named, location, re.I))
    pattern = f"{preset.named}{_TECHNICAL}(?:by.*)?$"
    if is_lora:  # Most are named for a subject, so the name must be technical throughout.
        pattern = f"^(?=.*(?:sd|xl|flux|lcm))(?:sd|xl|flux|dev|lcm|lora|[\\W\\d_v])*{pattern}"
    pattern += f"|^(?=.*{_STEPS}).*{preset.named}(?![a-z]{{4}})"
    names = location.removeprefix("hf://").split("/")
    if len(names) > 1:
        names = names[1:]  # The first is the owner's.
    return any(re.search(pattern, name, re.I) for name in names)


def suggested_preset(presets: Mapping[str, Preset], model: str) -> str | None:
    """A preset whose word is anywhere in the model's name, which is too little to go by."""
    for name in ("lightning", "turbo"):
        if name in presets and name in model.lower():
            return name
    return None


def adjust_preset(preset: Preset, names: Sequence[str]) -> Preset:
    """Sets Turbo's size, and the steps, from the names of the model and then of its LoRAs."""
    model = names[0].lower()
    is_merge = "turbo" in model and not re.search(_ORIGINAL_TURBOS, model)
    if preset is TURBO and is_merge:
        return replace(preset, side=None)  # Merges of Turbo draw at their family's size.
    for steps in map(int, re.findall(_STEPS, " ".join(names), re.I)):
        if steps in preset.by_steps:
            return replace(preset, steps=steps, **preset.by_steps[steps])
    return preset
