"""How distilled and retrained models want to be sampled, and how to tell them from their base."""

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
    """What gives it away in a name. Their weights and configs look like their base's."""


_FIRST_TURBOS = r"(?:^|/)sd(?:_?xl)?[-_]turbo"
_TRAILING = {"timestep_spacing": "trailing"}
TURBO = Preset(4, 0, 512, "EulerAncestralDiscreteScheduler", _TRAILING, named="turbo")
LIGHTNING = Preset(4, 0, None, "EulerDiscreteScheduler", _TRAILING, named="lightning")
LCM = Preset(4, 1, None, "LCMScheduler", {"clip_sample": False}, named="(?<![a-z])lcm")
PLAYGROUND = Preset(50, 3, None, "EDMDPMSolverMultistepScheduler", named=r"playground.?v2.?5")


def detect_preset(
    presets: Mapping[str, Preset], model: str, loras: Sequence[str], scheduler: str
) -> str | None:
    """By a scheduler that only one preset uses, or else by the name of the model or a LoRA."""
    for name, preset in presets.items():
        if preset.scheduler == scheduler and not scheduler.startswith("Euler"):
            return name
    for name, preset in presets.items():
        # A LoRA of lightning bolts or turbo cars speeds nothing up.
        quick = [own for own in loras if re.search(r"sd.?xl|sd.?v?1|lcm|\dstep", own, re.I)]
        if any(re.search(preset.named, own, re.I) for own in (model, *quick)):
            return name
    return None


def adjust_preset(preset: Preset, names: Sequence[str]) -> Preset:
    """Lightning comes in one file for each number of steps, and the first predicts the picture."""
    if (
        preset is TURBO
        and re.search("turbo", names[0], re.I)
        and not re.search(_FIRST_TURBOS, names[0], re.I)
    ):
        return replace(preset, side=None)  # merges of it draw at their family's size
    counts = re.findall(r"(?<!\d)([1248])[-_ ]?step", " ".join(names), re.I)
    if preset is not LIGHTNING or not counts:
        return preset
    options = {**preset.options, **({"prediction_type": "sample"} if counts[0] == "1" else {})}
    return replace(preset, steps=int(counts[0]), options=options)
