"""Says why an NVIDIA card cannot be used."""

import os
import subprocess
import warnings

import torch

from storyloom.backends.problems import ModelProblem
from storyloom.errors import Problem, first_line, is_out_of_memory


def card_problem(name: str) -> Problem | None:
    """Tries one sum on the card, since torch also counts cards on which CUDA cannot run."""
    try:
        with warnings.catch_warnings(action="ignore"):  # torch's own are many lines long
            (torch.ones(1, device=name) + 1).item()
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        text = str(error)
        if "too old" in text or "driver version is insufficient" in text:
            return Problem(
                f"The NVIDIA driver is too old for torch {torch.__version__}. "
                "Update the driver, or install a build for an older CUDA.",
                ModelProblem.NEEDS_ANOTHER_TORCH,
            )
        if "no kernel image" in text:
            return Problem(
                f"torch {torch.__version__} has no code for the card {name}. Install a build for "
                "an older CUDA if the card is old, or for the newest if it is new.",
                ModelProblem.NEEDS_ANOTHER_TORCH,
            )
        if is_out_of_memory(error):
            return Problem(f"The card {name} has no free memory. Close other programs.")
        return Problem(f"CUDA cannot start on {name}: {first_line(error)}.")
    return None


def missing_cuda_build() -> Problem | None:
    """Notices a card that a CPU-only torch cannot see. On Windows, pip installs that build."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if torch.version.cuda or torch.version.hip or is_hidden:
        return None
    try:
        cards = subprocess.run(["nvidia-smi", "-L"], capture_output=True, timeout=5).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    if not cards.startswith(b"GPU "):
        return None
    return Problem(
        f"This machine has an NVIDIA card, but torch {torch.__version__} is built for the CPU "
        "only. Install a build for CUDA.",
        ModelProblem.NEEDS_ANOTHER_TORCH,
    )
