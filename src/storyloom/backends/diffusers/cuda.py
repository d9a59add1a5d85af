"""Says why an NVIDIA card cannot be used, and how to mend that."""

import os
import subprocess
import warnings

import torch

from storyloom.errors import first_line, is_out_of_memory

_HOW = "run `pip uninstall torch`, then the command from https://pytorch.org/get-started/locally/"


def card_problem(name: str) -> str | None:
    """Tries one sum on the card, since torch also counts cards on which CUDA cannot run."""
    try:
        with warnings.catch_warnings(action="ignore"):  # torch's own are many lines long
            (torch.ones(1, device=name) + 1).item()
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        text, build = str(error), f"torch {torch.__version__}"
        if "too old" in text or "driver version is insufficient" in text:
            return (
                f"The NVIDIA driver is too old for {build}. Update the driver, or install a build "
                f"for an older CUDA: {_HOW}."
            )
        if "no kernel image" in text:
            return (
                f"{build} has no code for the card {name}. Install a build for an older CUDA if "
                f"the card is old, or for the newest if it is new: {_HOW}."
            )
        if is_out_of_memory(error):
            return f"The card {name} has no free memory. Close other programs."
        return f"CUDA cannot start on {name}: {first_line(error)}."
    return None


def missing_cuda_build() -> str | None:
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
    return (
        f"This machine has an NVIDIA card, but torch {torch.__version__} is built for the CPU "
        f"only. To install a CUDA build, {_HOW}."
    )
