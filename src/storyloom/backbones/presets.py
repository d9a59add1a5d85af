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


_ORIGINAL_TURBOS = r"(?:^|/)sd(?:_?xl)?[-_]turbo"
_TRAILING = {"timestep_spacing": "trailing"}
TURBO = Preset(4, 0, 512, "EulerAncestralDiscreteScheduler", _TRAILING, named="turbo")
LIGHTNING = Preset(4, 0, None, "EulerDiscreteScheduler", _TRAILING, named="lightning")
LCM = Preset(4, 1, None, "LCMScheduler", {"clip_sample": False}, named="(?<![a-z])lcm")
PLAYGROUND = Preset(50, 3, None, "EDMDPMSolverMultistepScheduler", named=r"playground.?v2.?5")


def detect_preset(
    presets: Mapping[str, Preset], model: str, loras: Sequence[str], scheduler: str
) -> str | None:
    """Detects a preset by a scheduler that only it uses, or by the name of the model or a LoRA."""
    for name, preset in presets.items():
        if preset.scheduler == scheduler and not scheduler.startswith("Euler"):
            return name
    for name, preset in presets.items():
        # A LoRA may be named for lightning bolts or turbo cars, so require a second sign.
        distilled = [lora for lora in loras if re.search(r"sd.?xl|sd.?v?1|lcm|\dstep", lora, re.I)]
        if any(re.search(preset.named, text, re.I) for text in (model, *distilled)):
            return name
    return None


def adjust_preset(preset: Preset, names: Sequence[str]) -> Preset:
    """Sets Turbo's size and Lightning's steps from file names. One-step Lightning predicts x0."""
    merged = re.search("turbo", names[0], re.I) and not re.search(_ORIGINAL_TURBOS, names[0], re.I)
    if preset is TURBO and merged:
        return replace(preset, side=None)  # Merges of Turbo draw at their family's size.
    counts = re.findall(r"(?<!\d)([1248])[-_ ]?step", " ".join(names), re.I)
    if preset is not LIGHTNING or not counts:
        return preset
    options = {**preset.options, **({"prediction_type": "sample"} if counts[0] == "1" else {})}
    return replace(preset, steps=int(counts[0]), options=options)
