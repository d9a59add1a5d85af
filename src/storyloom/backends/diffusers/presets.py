"""Sampling presets for distilled and retrained models, and the rules that detect them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace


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
    by_steps: Mapping[int, Mapping[str, object]] = field(default_factory=dict)
    """The numbers of steps that a file's name may give, each with its changes to this preset."""
    lora_weight: float | None = None
    """The weight at which the makers use its LoRA, if that is not 1."""


def _any_steps(*counts: int) -> dict[int, Mapping[str, object]]:
    return {count: {} for count in counts}


def _one_step_at(timestep: int) -> dict[str, object]:
    """One step of DDIM gives the model's estimate, and its offset is then its only timestep."""
    options = {"timestep_spacing": "leading", "steps_offset": timestep, "set_alpha_to_one": True}
    return {"scheduler": "DDIMScheduler", "options": options | _UNCLIPPED}


_TRAILING, _UNCLIPPED = {"timestep_spacing": "trailing"}, {"clip_sample": False}
_DDIM = _TRAILING | _UNCLIPPED | {"set_alpha_to_one": False}
_PREDICTS_X0 = {"options": _TRAILING | {"prediction_type": "sample"}}

TURBO = Preset(4, 0, 512, "EulerAncestralDiscreteScheduler", _TRAILING, named="turbo")
LIGHTNING = replace(
    Preset(4, 0, None, "EulerDiscreteScheduler", _TRAILING, named="lightning"),
    by_steps=_any_steps(2, 4, 8) | {1: _PREDICTS_X0},
)
LCM = Preset(4, 1, None, "LCMScheduler", _UNCLIPPED, named="(?<![a-z])lcm(?!.?like)")
PLAYGROUND = Preset(50, 3, None, "EDMDPMSolverMultistepScheduler", named=r"playground.?v2.?5")
# From all 1000 timesteps, LCM picks 999, 749, 499 and 249, on which DMD2 was trained.
DMD2 = replace(
    Preset(4, 0, None, "LCMScheduler", _UNCLIPPED | {"original_inference_steps": 1000}, "dmd.?2"),
    by_steps=_any_steps(4, 8) | {1: _one_step_at(399)},
)
_HYPER = Preset(8, 0, None, "DDIMScheduler", _DDIM, "hyper", by_steps=_any_steps(1, 2, 4, 8, 12))
_PCM = Preset(4, 0, None, "DDIMScheduler", _DDIM, "pcm", by_steps=_any_steps(2, 4, 8, 16))
HYPER_AND_PCM = {
    "hyper-cfg": replace(_HYPER, guidance=5, named="hyper(?=.*cfg)"),
    "hyper": _HYPER,
    "pcm-cfg": replace(_PCM, guidance=7.5, named="pcm(?=.*normal.?cfg)"),
    "pcm-lcm": replace(_PCM, scheduler="LCMScheduler", named="pcm(?=.*lcm.?like)"),
    "pcm": _PCM,
}
HYPER_UNET = replace(
    Preset(1, 0, named="hyper(?=.*1.?step.unet)"),
    **_one_step_at(800),  # type: ignore[arg-type]
)
HYPER_FLUX = Preset(8, 3.5, named="hyper", by_steps=_any_steps(8, 16), lora_weight=0.125)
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


def detect_preset(
    presets: Mapping[str, Preset], model: str, loras: Sequence[str], scheduler: str
) -> str | None:
    """Detects a preset by a scheduler that only it uses, or by the name of the model or a LoRA."""
    for name, preset in presets.items():
        if preset in (LCM, PLAYGROUND) and preset.scheduler == scheduler:
            return name
    for name, preset in presets.items():
        if _is_named(preset, model, False) or any(is_lora_of(preset, lora) for lora in loras):
            return name
    return None


def is_lora_of(preset: Preset, location: str) -> bool:
    return _is_named(preset, location, True)


def _is_named(preset: Preset, location: str, is_lora: bool) -> bool:
    """Tells `sdxl_lightning_4step` from `Lightning_McQueen`, by the words around the preset's."""
    if preset in (LCM, DMD2, PLAYGROUND):  # These words have no other meaning.
        return bool(re.search(preset.named, location, re.I))
    pattern = f"{preset.named}{_TECHNICAL}(?:by.*)?$"
    if is_lora:  # Most are named for a subject, so the name must be technical throughout.
        pattern = f"^(?=.*(?:sd|xl|flux|lcm))(?:sd|xl|flux|dev|lcm|lora|[\\W\\d_v])*{pattern}"
    pattern += f"|^(?=.*{_STEPS}).*{preset.named}(?![a-z]{{4}})"
    names = location.removeprefix("hf://").split("/")
    return any(re.search(pattern, name, re.I) for name in names[1:] or names)  # not the owner's


def detect_as_before(presets: Mapping[str, Preset], model: str, loras: Sequence[str]) -> str | None:
    """The looser rule, by which the projects that do not record its inputs were drawn."""
    loras = [lora for lora in loras if re.search(r"sd.?xl|sd.?v?1|lcm|\dstep", lora, re.I)]
    words = {"lightning": "lightning", "turbo": "turbo", "lcm": "(?<![a-z])lcm"}
    text = " ".join([model, *loras])
    return next((n for n in words if n in presets and re.search(words[n], text, re.I)), None)


def adjust_preset(preset: Preset, names: Sequence[str]) -> Preset:
    """Sets Turbo's size, and the steps, from the names of the model and then of its LoRAs."""
    merged = re.search("turbo", names[0], re.I) and not re.search(_ORIGINAL_TURBOS, names[0], re.I)
    if preset is TURBO and merged:
        return replace(preset, side=None)  # Merges of Turbo draw at their family's size.
    for steps in map(int, re.findall(_STEPS, " ".join(names), re.I)):
        if steps in preset.by_steps:
            return replace(preset, steps=steps, **preset.by_steps[steps])  # type: ignore[arg-type]
    return preset
