"""Maps the sampler names that web UIs use to diffusers' schedulers."""

import re

from storyloom.errors import excerpt, suggest

_PLAIN: dict[str, tuple[str, dict[str, object]]] = {
    "Euler": ("EulerDiscrete", {}),
    "Euler a": ("EulerAncestralDiscrete", {}),
    "Heun": ("HeunDiscrete", {}),
    "DDIM": ("DDIM", {"clip_sample": False}),
    "PLMS": ("PNDM", {"skip_prk_steps": True}),
    "DPM2": ("KDPM2Discrete", {}),
    "DPM2 a": ("KDPM2AncestralDiscrete", {}),
    "DPM++ 2M": ("DPMSolverMultistep", {"algorithm_type": "dpmsolver++"}),
    "DPM++ 2M SDE": ("DPMSolverMultistep", {"algorithm_type": "sde-dpmsolver++"}),
    "UniPC": ("UniPCMultistep", {}),
    "LCM": ("LCM", {"clip_sample": False}),
}
_WITH_KARRAS = ("Euler", "Heun", "DPM2", "DPM2 a", "DPM++ 2M", "DPM++ 2M SDE", "UniPC")
SAMPLERS = _PLAIN | {
    f"{name} Karras": (_PLAIN[name][0], _PLAIN[name][1] | {"use_karras_sigmas": True})
    for name in _WITH_KARRAS
}


def sampler_named(typed: str) -> str:
    """Returns a sampler's usual name, given it in any case or spacing, or in ComfyUI's spelling."""

    def normalised(name: str) -> str:
        return re.sub(r"[\W_]", "", name.lower().replace("++", "pp").replace("ancestral", "a"))

    for name in SAMPLERS:
        if normalised(name) == normalised(typed):
            return name
    raise ValueError(f"there is no sampler {excerpt(typed)}. {suggest(typed, SAMPLERS)}")
