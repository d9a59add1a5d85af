"""Builds a model's scheduler for a preset, a prediction type or a named sampler."""

import re
from collections.abc import Mapping
from inspect import signature
from typing import Any

from storyloom.backbones.quiet import quiet
from storyloom.errors import StoryloomError, first_line, listed
from storyloom.planning.shot import Sampling
from storyloom.story.samplers import SAMPLERS

_PLAIN_SIGMAS = {f"use_{kind}_sigmas": False for kind in ("karras", "exponential", "beta")}
# Flow-matching and EDM models allow only these samplers. Keys are scheduler class name prefixes.
_SPECIAL_SAMPLERS: dict[str, dict[str, tuple[str, dict[str, object]]]] = {
    "FlowMatch": {"Euler": ("FlowMatchEulerDiscrete", {})},
    "EDM": {
        **dict.fromkeys(("Euler", "Euler Karras"), ("EDMEuler", {})),
        **dict.fromkeys(("DPM++ 2M", "DPM++ 2M Karras"), ("EDMDPMSolverMultistep", {})),
    },
}


def scheduler_with(scheduler: Any, kind: str | None, options: Mapping[str, object]) -> Any:
    import diffusers

    with quiet():
        scheduler_class = getattr(diffusers, kind) if kind else type(scheduler)
        return scheduler_class.from_config(scheduler.config, **options)


def with_sampler(scheduler: Any, sampler: str | None) -> Any:
    """Returns a new scheduler for `sampler` that keeps the model's noise schedule."""
    if sampler is None:
        return scheduler_with(scheduler, None, {})
    name = type(scheduler).__name__
    special = (table for prefix, table in _SPECIAL_SAMPLERS.items() if name.startswith(prefix))
    choices = next(special, SAMPLERS)
    if sampler not in choices:
        known = listed(choices)
        raise StoryloomError(f"This model cannot use {sampler}. --sampler can be: {known}.")
    kind, options = choices[sampler]
    return scheduler_with(scheduler, f"{kind}Scheduler", _PLAIN_SIGMAS | options)


def check_sampling(scheduler: Any, sampling: Sampling) -> None:
    chosen = with_sampler(scheduler, sampling.sampler)
    if chosen.config.get("use_dynamic_shifting"):  # Its timesteps need a size, and never fail.
        return
    rescales = "rescale_betas_zero_snr"
    if scheduler.config.get(rescales) and rescales not in signature(type(chosen)).parameters:
        raise StoryloomError(
            f"{sampling.sampler} cannot start from this model's pure noise. Try --sampler Euler."
        )
    predicts_sample = chosen.config.get("prediction_type") == "sample"
    if predicts_sample and re.match("Euler a|PLMS|DPM2", sampling.sampler or ""):
        raise StoryloomError(f"{sampling.sampler} cannot sample this model. Try --sampler Euler.")
    try:
        with quiet():
            chosen.set_timesteps(sampling.steps)
    except ValueError as error:
        raise StoryloomError(
            f"This model's {type(chosen).__name__} cannot take {sampling.steps} steps: "
            f"{first_line(error)}. Change --steps."
        ) from error
