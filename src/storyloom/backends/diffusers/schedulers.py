"""Builds a model's scheduler for a preset, a prediction type or a named sampler."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from inspect import signature
from typing import Any

from storyloom.backends.addon_problems import AddonProblem
from storyloom.backends.diffusers.quiet import quiet
from storyloom.backends.problems import ModelProblem
from storyloom.errors import StoryloomError, at_setting, first_line, listed
from storyloom.planning.shot import Sampling, Shot
from storyloom.story.samplers import MISNAMED, SAMPLERS

_ZERO_SNR = "rescale_betas_zero_snr"
_PLAIN_SIGMAS = {f"use_{kind}_sigmas": False for kind in ("karras", "exponential", "beta")}
# These are the beginnings of samplers' names.
_NOT_FROM_PURE_NOISE = ("Heun", "PLMS", "DPM2", "SA-Solver")
_NOT_FOR_SAMPLE_PREDICTION = ("Euler a", "PLMS", "DPM2", "DPM++ SDE")
_KARRAS: dict[str, object] = {"sigma_schedule": "karras"}
_EDM_2M = ("EDMDPMSolverMultistep", SAMPLERS["DPM++ 2M"][1])
# Flow-matching and EDM models allow only these samplers. Keys are scheduler class name prefixes.
_SPECIAL_SAMPLERS: dict[str, dict[str, tuple[str, dict[str, object]]]] = {
    "FlowMatch": {"Euler": ("FlowMatchEulerDiscrete", {})},
    "EDM": {
        "Euler": ("EDMEuler", {}),
        "Euler Karras": ("EDMEuler", _KARRAS),
        "DPM++ 2M": _EDM_2M,
        "DPM++ 2M Karras": (_EDM_2M[0], _EDM_2M[1] | _KARRAS),
    },
}
# These tell apart the samplers that share a class.
_SOLVER_OPTIONS = ("algorithm_type", "solver_order", "solver_type")


@dataclass(frozen=True)
class SchedulerConfig:
    """What is known of a scheduler without importing diffusers, and the way to build it."""

    kind: str
    """The name of its class."""
    values: Mapping[str, Any]
    """Its config. What is left to the class's defaults may be missing."""
    build: Callable[[], Any]

    @classmethod
    def of(cls, scheduler: Any) -> "SchedulerConfig":
        return cls(type(scheduler).__name__, scheduler.config, lambda: scheduler)

    def changed(self, kind: str | None, options: Mapping[str, object]) -> "SchedulerConfig":
        def build() -> Any:
            return scheduler_with(self.build(), kind, options)

        return SchedulerConfig(kind or self.kind, {**self.values, **options}, build)

    @property
    def prediction_type(self) -> str | None:
        default = None if self.kind.startswith("FlowMatch") else "epsilon"
        stated: str | None = self.values.get("prediction_type", default)
        return stated

    @property
    def starts_from_pure_noise(self) -> bool:
        return bool(self.values.get(_ZERO_SNR))


def scheduler_with(scheduler: Any, kind: str | None, options: Mapping[str, object]) -> Any:
    import diffusers

    with quiet():
        scheduler_class = getattr(diffusers, kind) if kind else type(scheduler)
        return scheduler_class.from_config(scheduler.config, **options)


def with_sampler(scheduler: Any, sampler: str | None) -> Any:
    """Returns a new scheduler for `sampler` that keeps the model's noise schedule."""
    if sampler is None:
        return scheduler_with(scheduler, None, {})
    kind, options = _class_and_options(type(scheduler).__name__, sampler)
    chosen = scheduler_with(scheduler, f"{kind}Scheduler", _PLAIN_SIGMAS | options)
    if scheduler.config.get(_ZERO_SNR) and _ZERO_SNR not in signature(type(chosen)).parameters:
        # It cannot rescale the betas, so it is given them. A last beta of 1 would divide by zero.
        betas = scheduler.betas.tolist()
        return scheduler_with(chosen, None, {"trained_betas": [*betas[:-1], betas[-2]]})
    return chosen


def _class_and_options(model_kind: str, sampler: str) -> tuple[str, dict[str, object]]:
    """Raises unless a model whose scheduler has the class `model_kind` can use the sampler."""
    choices = _samplers_for(model_kind)
    if sampler in choices:
        return choices[sampler]
    true_name = MISNAMED.get(sampler)
    if true_name in choices:
        raise StoryloomError(
            f"diffusers has no sampler {sampler}. The nearest is {true_name}, "
            "at twice as many steps.",
            AddonProblem.SAMPLER_MISNAMED,
            at_setting("sampler"),
            sampler=true_name,
        )
    raise StoryloomError(
        f"This model cannot use {sampler}. The sampler can be: {listed(choices)}.",
        ModelProblem.SAMPLER_NOT_FOR_MODEL,
        at_setting("sampler"),
    )


def _samplers_for(kind: str) -> Mapping[str, tuple[str, dict[str, object]]]:
    for prefix, samplers in _SPECIAL_SAMPLERS.items():
        if kind.startswith(prefix):
            return samplers
    return SAMPLERS


def sampler_name(scheduler: Any, sampling: Sampling) -> str:
    """Names what draws a shot, on a pipeline that has this scheduler between shots."""
    sampler = _replacing_sampler(scheduler, sampling)
    if sampler is None:
        return _name_of(scheduler)
    if type(scheduler).__name__.startswith("EDM"):  # Even a plain name has a schedule there.
        return _name_of(with_sampler(scheduler, sampler))
    return sampler


def _name_of(scheduler: Any) -> str:
    """The name that web UIs give to what it does, or else the name of its class."""
    class_name = type(scheduler).__name__
    config = scheduler.config
    for name, (kind, options) in _samplers_for(class_name).items():
        solves_alike = all(config.get(k) == options[k] for k in _SOLVER_OPTIONS if k in options)
        if class_name == f"{kind}Scheduler" and solves_alike:
            return name + _schedule_suffix(scheduler)
    return class_name


def _schedule_suffix(scheduler: Any) -> str:
    # A config also keeps the options of the scheduler that it was made from, which may go unread.
    read = signature(type(scheduler)).parameters
    config = {key: value for key, value in scheduler.config.items() if key in read}
    for schedule in ("karras", "exponential", "beta"):
        if config.get(f"use_{schedule}_sigmas") or config.get("sigma_schedule") == schedule:
            return f" {schedule.title()}"
    return ""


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
    from storyloom.backends.diffusers.varied_noise import VariedNoise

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
        scheduler.step = VariedNoise(shot.variation).around(scheduler.step)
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


def check_sampling(scheduler: SchedulerConfig, usual_steps: int, sampling: Sampling) -> None:
    sampler = sampling.sampler or ""
    if sampler:
        _class_and_options(scheduler.kind, sampler)
    if scheduler.values.get("use_dynamic_shifting"):  # Its timesteps need a size, and never fail.
        return
    if scheduler.starts_from_pure_noise and sampler.startswith(_NOT_FROM_PURE_NOISE):
        sentence = f"{sampler} cannot start from this model's pure noise."
        raise StoryloomError(sentence, ModelProblem.SAMPLER_FAILS, at_setting("sampler"))
    if scheduler.prediction_type == "sample" and sampler.startswith(_NOT_FOR_SAMPLE_PREDICTION):
        sentence = f"{sampler} cannot sample this model."
        raise StoryloomError(sentence, ModelProblem.SAMPLER_FAILS, at_setting("sampler"))
    if sampler or sampling.steps != usual_steps:  # Only these are worth importing torch for.
        _check_steps(with_sampler(scheduler.build(), sampling.sampler), sampling)


def _check_steps(chosen: Any, sampling: Sampling) -> None:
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
