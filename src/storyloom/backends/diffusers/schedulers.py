"""Builds a model's scheduler for a preset, a prediction type or a named sampler."""

import math
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from inspect import signature
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from storyloom.backends.diffusers.quiet import quiet
from storyloom.errors import StoryloomError, first_line, listed
from storyloom.planning.shot import Sampling, Shot, Variation
from storyloom.story.samplers import SAMPLERS

_ZERO_SNR = "rescale_betas_zero_snr"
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
    chosen = scheduler_with(scheduler, f"{kind}Scheduler", _PLAIN_SIGMAS | options)
    if scheduler.config.get(_ZERO_SNR) and _ZERO_SNR not in signature(type(chosen)).parameters:
        # It cannot rescale the betas, so it is given them. A last beta of 1 would divide by zero.
        betas = scheduler.betas.tolist()
        return scheduler_with(chosen, None, {"trained_betas": [*betas[:-1], betas[-2]]})
    return chosen


@contextmanager
def using_sampler(pipe: Any, shot: Shot) -> Iterator[dict[str, float]]:
    """Gives the pipeline the shot's sampler, and yields the pipeline's arguments for it."""
    own, sampling = pipe.scheduler, shot.sampling
    if not (sampler := sampling.sampler or (sampling.fast and second_order_sampler(own))):
        yield {}
        return
    chosen = with_sampler(own, sampler)
    if hasattr(chosen, "noise_sampler_seed"):  # DPM++ SDE takes no generator.
        chosen.noise_sampler_seed = sampling.seed
        warnings.filterwarnings("ignore", "Should have t[ab]", module="torchsde")  # from rounding
    if shot.variation and own.config.get(_ZERO_SNR):
        # From pure noise, the noise of the first step replaces all of the starting noise.
        chosen.step = _VariedNoise(shot.variation).around(chosen.step)
    pipe.scheduler = chosen
    try:
        # The pipeline would pass an eta of 0, which makes TCD the same as DDIM.
        yield {"eta": 0.3} if sampler.startswith("TCD") else {}
    finally:
        pipe.scheduler = own


def second_order_sampler(scheduler: Any) -> str | None:
    """It follows the same path as a first-order sampler that adds no noise, in fewer steps."""
    if type(scheduler).__name__ not in ("EulerDiscreteScheduler", "DDIMScheduler", "PNDMScheduler"):
        return None
    # Without Karras's noise levels, this sampler leaves artefacts on SDXL at few steps.
    return "DPM++ 2M" if scheduler.config.get(_ZERO_SNR) else "DPM++ 2M Karras"


class _VariedNoise(TorchFunctionMode):
    """Mixes a variation into the noise that a sampler adds, as it is into the starting noise."""

    def __init__(self, variation: Variation) -> None:
        self._seed, self._angle = variation.seed, variation.strength * math.pi / 2

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **kwargs or {})
        if func is not torch.randn:
            return result
        # Seeded by the noise itself, since torchsde draws some again and expects the same.
        seed = hash((self._seed, *result.flatten()[:4].tolist()))
        other = torch.randn(result.shape, generator=torch.Generator().manual_seed(seed))
        return math.cos(self._angle) * result + math.sin(self._angle) * other.to(result)

    def around(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)  # The pipeline reads a step's signature.
        def varied(*args: Any, **kwargs: Any) -> Any:
            with self:
                return function(*args, **kwargs)

        return varied


def check_sampling(scheduler: Any, sampling: Sampling) -> None:
    chosen = with_sampler(scheduler, sampling.sampler)
    if chosen.config.get("use_dynamic_shifting"):  # Its timesteps need a size, and never fail.
        return
    if scheduler.config.get(_ZERO_SNR) and re.match("Heun|PLMS|DPM2|SA", sampling.sampler or ""):
        raise StoryloomError(
            f"{sampling.sampler} cannot start from this model's pure noise. Try --sampler Euler."
        )
    predicts_sample = chosen.config.get("prediction_type") == "sample"
    if predicts_sample and re.match(r"Euler a|PLMS|DPM2|DPM\+\+ SDE", sampling.sampler or ""):
        raise StoryloomError(f"{sampling.sampler} cannot sample this model. Try --sampler Euler.")
    try:
        with quiet():
            chosen.set_timesteps(sampling.steps)
        if chosen.config.get("steps_offset", 0) > 1 and chosen.timesteps.max() >= len(chosen.betas):
            raise ValueError("the model was trained for one step")
    except ValueError as error:
        raise StoryloomError(
            f"This model's {type(chosen).__name__} cannot take {sampling.steps} steps: "
            f"{first_line(error)}. Change --steps."
        ) from error
