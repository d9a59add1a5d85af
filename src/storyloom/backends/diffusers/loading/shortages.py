"""Says why a model cannot run on a computer, or will be slow there."""

from dataclasses import replace

import torch

from storyloom.backends.diffusers.loading.budget import OFFLOADING_MODES, Budget
from storyloom.backends.problems import ModelProblem
from storyloom.errors import Problem, StoryloomError, at_setting, warn_of

_MPS_LIMIT = 1.7  # torch allocates at most this many times a Mac's recommended working set


def gigabytes(size: float) -> str:
    return f"{size / 1e9:.1f} GB"


def check_computer(budget: Budget, will_download: bool) -> None:
    """Refuses a download that would be in vain. With the model at hand, trying costs nothing."""
    fatal = obstacle(budget)
    if fatal and will_download:
        raise StoryloomError.of(fatal)
    for problem in problems_of(budget):
        warn_of(problem)


def problems_of(budget: Budget) -> list[Problem]:
    """All that a user should know of this model on this computer, with the worst first."""
    problems = []
    shortage = obstacle(budget) or slowdown(budget)
    if shortage:
        problems.append(shortage)
    if budget.widens_bfloat16:
        sentence = (
            "This card is older than the RTX 30 series, and has no fast arithmetic in bfloat16. "
            "This model will be slow on it."
        )
        problems.append(Problem(sentence, ModelProblem.CARD_LACKS_BFLOAT16))
    return problems


def obstacle(budget: Budget) -> Problem | None:
    """Why the model cannot run at all."""
    sentence = _obstacle(budget)
    if sentence is None:
        return None
    return _with_advice(sentence, budget, int8_helps=not _obstacle(_in_int8(budget)))


def slowdown(budget: Budget) -> Problem | None:
    """Why the model will be slow for lack of memory."""
    sentence = _slowdown(budget)
    if sentence is None:
        return None
    return _with_advice(sentence, budget, int8_helps=not _slowdown(_in_int8(budget)))


def _obstacle(budget: Budget) -> str | None:
    hardware = budget.hardware
    if hardware.has_own_memory and budget.denoising > budget.room:
        return (
            f"Drawing takes about {gigabytes(budget.denoising)} besides the weights, and the "
            f"card has {gigabytes(hardware.free)} free."
        )
    if hardware.has_own_memory and budget.on_card > budget.room:
        return (
            f"The memory mode {budget.mode} takes about {gigabytes(budget.on_card)}, and the card "
            f"has {gigabytes(hardware.free)} free. The mode auto would take less."
        )
    needed = _ram_needed(budget)
    limit = hardware.ram_and_swap
    if hardware.kind == "mps":
        limit = int(_MPS_LIMIT * hardware.free)
    if needed > limit:
        return (
            f"The model takes about {gigabytes(needed)} of this computer's memory, and at most "
            f"{gigabytes(limit)} can be had."
        )
    return None


def _slowdown(budget: Budget) -> str | None:
    hardware = budget.hardware
    needed = _ram_needed(budget)
    free = hardware.free_ram if hardware.has_own_memory else hardware.free
    if needed > free:
        shortage = (
            f"The model takes about {gigabytes(needed)} of this computer's memory, and "
            f"{gigabytes(free)} is free."
        )
        if budget.dropped_encoder and budget.kept_weights + budget.denoising <= free:
            return f"{shortage} It will be slow until the prompts are read, and then fit."
        return f"{shortage} It will be very slow, or run out of memory."
    if budget.mode == "sequential" and budget.asked != "sequential":
        return (
            f"The card has only {gigabytes(hardware.free)} free, so the model is moved to it one "
            "layer at a time, which is slow."
        )
    return None


def _ram_needed(budget: Budget) -> int:
    """Weights that stay on a card only pass through the computer's memory."""
    if not budget.hardware.has_own_memory:
        return max(budget.loading, budget.kept_weights + budget.denoising)
    if budget.mode in OFFLOADING_MODES:
        return budget.loading
    return 0


def _in_int8(budget: Budget) -> Budget:
    return replace(budget, asked="int8") if budget.sizes.int8_weights else budget


def _with_advice(sentence: str, budget: Budget, int8_helps: bool) -> Problem:
    """int8 changes the pictures, so it is advised where it helps but never chosen."""
    if int8_helps and budget.asked in (None, "auto"):
        sentence += " It would fit better in int8, which changes the pictures a little."
        return Problem(sentence, ModelProblem.INT8_WOULD_FIT, at_setting("memory"))
    sentence += " Close other programs, or choose a smaller model."
    if budget.sizes.dtype == torch.float32:
        return Problem(sentence, ModelProblem.SHORT_OF_MEMORY_IN_FLOAT32)
    return Problem(sentence, ModelProblem.SHORT_OF_MEMORY)
