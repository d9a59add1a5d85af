"""Says which models this machine can run. Importing this imports torch."""

from typing import Any

import torch

from storyloom.backends.diffusers.hardware import choose_device, choose_dtype
from storyloom.backends.diffusers.loading.known_models import KNOWN_MODELS
from storyloom.backends.diffusers.loading.memory import free_bytes
from storyloom.story.settings import DEFAULT_MODEL, KLEIN


def describe(requested: str | None, dtype: str | None) -> dict[str, Any]:
    device = choose_device(requested)
    free = free_bytes(device)
    fits = {}
    for name, model in (("klein", KLEIN), (DEFAULT_MODEL, DEFAULT_MODEL)):
        family, sizes_at = KNOWN_MODELS[model]
        sizes = sizes_at(1024 * 1024, choose_dtype(dtype, device, family.half_precision))
        if device.type != "cuda" and sum(sizes.weights.values()) > free:
            fits[name] = "no"
        elif device.type == "cpu" or sizes.mode(None, device, free) == "sequential":
            fits[name] = "slowly"
        else:
            fits[name] = "yes"
    return {
        "summary": f"This computer has {_card(device)}, and {free / 1e9:.0f} GB of free memory.",
        "fits": fits,
        "best": next((name for name, fit in fits.items() if fit == "yes"), "builtin"),
    }


def _card(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    if device.type == "cpu":
        return "no graphics card that storyloom can use"
    return "a graphics chip"
