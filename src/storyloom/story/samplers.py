"""Maps the sampler names that web UIs use to diffusers' schedulers."""

import re

from storyloom.errors import excerpt, listed, suggest

Options = dict[str, object]

# These are stated in full, since a scheduler would otherwise take them from the model's.
_ODE: Options = {"algorithm_type": "dpmsolver++", "solver_order": 2, "solver_type": "midpoint"}
_SDE: Options = _ODE | {"algorithm_type": "sde-dpmsolver++"}
_PLAIN: dict[str, tuple[str, Options]] = {
    "Euler": ("EulerDiscrete", {}),
    "Euler a": ("EulerAncestralDiscrete", {}),
    "Heun": ("HeunDiscrete", {}),
    "LMS": ("LMSDiscrete", {}),
    "DDIM": ("DDIM", {"clip_sample": False}),
    "DDPM": ("DDPM", {"clip_sample": False}),
    "PLMS": ("PNDM", {"skip_prk_steps": True}),
    "DPM2": ("KDPM2Discrete", {}),
    "DPM2 a": ("KDPM2AncestralDiscrete", {}),
    "DPM++ SDE": ("DPMSolverSDE", {}),
    "DPM++ 2S SDE": ("DPMSolverSinglestep", _SDE | {"lower_order_final": True}),
    "DPM++ 2M": ("DPMSolverMultistep", _ODE),
    "DPM++ 2M SDE": ("DPMSolverMultistep", _SDE),
    "DPM++ 2M SDE Heun": ("DPMSolverMultistep", _SDE | {"solver_type": "heun"}),
    "DPM++ 3M SDE": ("DPMSolverMultistep", _SDE | {"solver_order": 3}),
    "UniPC": ("UniPCMultistep", {}),
    "DEIS": ("DEISMultistep", {}),
    "SA-Solver": ("SASolver", {}),
    "LCM": ("LCM", {"clip_sample": False}),
    "TCD": ("TCD", {"clip_sample": False}),
}
# diffusers' Beta is left out: it is spaced in sigma, and multistep SDE samplers go wrong on it.
_SCHEDULES: dict[str, Options] = {
    "Karras": {"use_karras_sigmas": True},
    "Exponential": {"use_exponential_sigmas": True},
    # LCM and TCD have no spacing of their own, and pick evenly from their original steps.
    "SGM Uniform": {"timestep_spacing": "trailing", "original_inference_steps": 1000},
}
_WITHOUT_SIGMAS = ("Euler a", "DDIM", "DDPM", "PLMS", "LCM", "TCD")
SAMPLERS = _PLAIN | {
    f"{name} {schedule}": (kind, options | more)
    for schedule, more in _SCHEDULES.items()
    for name, (kind, options) in _PLAIN.items()
    if schedule == "SGM Uniform" or name not in _WITHOUT_SIGMAS
}
MISNAMED = {name.replace("2S SDE", "2S a"): name for name in SAMPLERS if "2S SDE" in name}
"""Names that stories may hold, each with the other sampler that it drew with. None can draw."""
_SPELLINGS = {"ancestral": "a", "gpu|bh2|normal$": "", "simple$": "sgmuniform"}
_NOT_IN_DIFFUSERS = (
    "dpmfast|dpmadaptive|restart|heunpp2|ipndm|resmultistep|ersde|seeds[23]|gradientestimation"
    "|dpmpp2sa|eulerdy|eulersmea|sasolverpece|.*cfgpp"
)
_ANY_SCHEDULE = "karras|exponential|beta|(ddim)?uniform|polyexp|klopt|align|linearquad|auto"


def sampler_named(typed: str) -> str:
    """Returns a sampler's usual name, given it in any case or spacing, or in ComfyUI's spelling."""
    wanted = _normalised(typed)
    names = {_normalised(name): name for name in (*SAMPLERS, *MISNAMED)}
    if wanted in names:
        return names[wanted]
    if re.match(_NOT_IN_DIFFUSERS, wanted):
        raise ValueError(f"diffusers has no sampler {excerpt(typed)}. Try DPM++ 2M or Euler a.")
    for name in _PLAIN:
        if re.match(f"{_normalised(name)}(?:{_ANY_SCHEDULE})", wanted):
            scheduled = [f"{name} {schedule}" for schedule in _SCHEDULES]
            forms = listed(form for form in (name, *scheduled) if form in SAMPLERS)
            raise ValueError(f"the schedule of {excerpt(typed)} is not supported. Use: {forms}.")
    raise ValueError(f"there is no sampler {excerpt(typed)}. {suggest(typed, SAMPLERS)}")


def _normalised(name: str) -> str:
    name = re.sub(r"[\W_]", "", name.lower().replace("++", "pp"))
    for spelling, usual in _SPELLINGS.items():
        name = re.sub(spelling, usual, name)
    return name
