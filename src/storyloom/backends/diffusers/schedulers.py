"""Builds a model's scheduler for a preset, a prediction type or a named sampler."""

import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from functools import wraps
from inspect import signature
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from storyloom.backends.diffusers.quiet import quiet
from storyloom.backends.problems import ModelProblem
from storyloom.errors import StoryloomError, at_setting, first_line, listed
from storyloom.planning.shot import Sampling, Shot, Variation
from storyloom.story.samplers import SAMPLERS

_ZERO_SNR = "rescale_betas_zero_snr"
_PLAIN_SIGMAS = {f"use_{kind}_sigmas": False for kind in ("karras", "exponential", "beta")}
# These are the beginnings of samplers' names.
_NOT_FROM_PURE_NOISE = ("Heun", "PLMS", "DPM2", "SA-Solver")
_NOT_FOR_SAMPLE_PREDICTION = ("Euler a", "PLMS", "DPM2", "DPM++ SDE")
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
    choices = _samplers_for(scheduler)
    if sampler not in choices:
        raise StoryloomError(
            f"This model cannot use {sampler}. The sampler can be: {listed(choices)}.",
            ModelProblem.SAMPLER_NOT_FOR_MODEL,
            at_setting("sampler"),
        )
    kind, options = choices[sampler]
    chosen = scheduler_with(scheduler, f"{kind}Scheduler", _PLAIN_SIGMAS | options)
    if scheduler.config.get(_ZERO_SNR) and _ZERO_SNR not in signature(type(chosen)).parameters:
        # It cannot rescale the betas, so it is given them. A last beta of 1 would divide by zero.
        betas = scheduler.betas.tolist()
        return scheduler_with(chosen, None, {"trained_betas": [*betas[:-1], betas[-2]]})
    return chosen


def _samplers_for(scheduler: Any) -> Mapping[str, tuple[str, dict[str, object]]]:
    for prefix, samplers in _SPECIAL_SAMPLERS.items():
        if type(scheduler).__name__.startswith(prefix):
            return samplers
    return SAMPLERS


def sampler_name(scheduler: Any, sampling: Sampling) -> str:
    """Names what draws a shot, on a pipeline that has this scheduler between shots."""
    return _replacing_sampler(scheduler, sampling) or type(scheduler).__name__


def _replacing_sampler(scheduler: Any, sampling: Sampling) -> str | None:
    """The sampler that takes the place of the model's scheduler, if one does."""
    if sampling.sampler:
        return sampling.sampler
    if sampling.fast:
        return second_order_sampler(scheduler)
    return None


@contextmanager
def using_sampler(pipe: Any, shot: Shot) -> Iterator[dict[str, float]]:
    """Gives the pipeline the shot's sampler, and yields the pipeline's arguments for it."""
    original = pipe.scheduler
    sampler = _replacing_sampler(original, shot.sampling)
    scheduler = original
    arguments = {}
    if sampler:
        scheduler = with_sampler(original, sampler)
        if hasattr(scheduler, "noise_sampler_seed"):  # DPM++ SDE takes no generator.
            scheduler.noise_sampler_seed = shot.sampling.seed
            # torchsde warns of what is only a rounding error.
            warnings.filterwarnings("ignore", "Should have t[ab]", module="torchsde")
        if sampler.startswith("TCD"):
            arguments["eta"] = 0.3  # The pipeline would pass 0, which makes TCD the same as DDIM.
    if shot.variation:
        # The noise that a sampler adds at each step can outweigh the starting noise entirely.
        scheduler = copy(scheduler)  # The original may be the caller's.
        scheduler.step = _VariedNoise(shot.variation).around(scheduler.step)
    pipe.scheduler = scheduler
    try:
        yield arguments
    finally:
        pipe.scheduler = original


def second_order_sampler(scheduler: Any) -> str | None:
    """It follows the same path as a first-order sampler that adds no noise, in fewer steps."""
    if type(scheduler).__name__ not in ("EulerDiscreteScheduler", "DDIMScheduler", "PNDMScheduler"):
        return None
    # Without Karras's noise levels, this sampler leaves artefacts on SDXL at few steps.
    return "DPM++ 2M" if scheduler.config.get(_ZERO_SNR) else "DPM++ 2M Karras"


class _VariedNoise(TorchFunctionMode):
    """Mixes a variation into the noise that a sampler adds, as it is into the starting noise."""

    def __init__(self, variation: Variation) -> None:
        self._seed = variation.seed
        self._angle = variation.strength * math.pi / 2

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
    sampler = sampling.sampler or ""
    if scheduler.config.get(_ZERO_SNR) and sampler.startswith(_NOT_FROM_PURE_NOISE):
        sentence = f"{sampler} cannot start from this model's pure noise."
        raise StoryloomError(sentence, ModelProblem.SAMPLER_FAILS, at_setting("sampler"))
    predicts_sample = chosen.config.get("prediction_type") == "sample"
    if predicts_sample and sampler.startswith(_NOT_FOR_SAMPLE_PREDICTION):
        sentence = f"{sampler} cannot sample this model."
        raise StoryloomError(sentence, ModelProblem.SAMPLER_FAILS, at_setting("sampler"))
    try:
        with quiet():
            chosen.set_timesteps(sampling.steps)
        if chosen.config.get("steps_offset", 0) > 1 and chosen.timesteps.max() >= len(chosen.betas):
            raise ValueError("the model was trained for one step")
    except ValueError as error:
        raise StoryloomError(
            f"This model's {type(chosen).__name__} cannot take {sampling.steps} steps: "
            f"{first_line(error)}.",
            ModelProblem.STEPS_NOT_FOR_MODEL,
            at_setting("steps"),
        ) from error
