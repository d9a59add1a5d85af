"""Says which models this machine can run. Importing this imports torch."""

from typing import Any

import torch

from storyloom.backends.diffusers.hardware import choose_device, choose_dtype
from storyloom.backends.diffusers.loading.known_models import KNOWN_MODELS
from storyloom.backends.diffusers.loading.memory import free_bytes
from storyloom.story.settings import DEFAULT_MODEL, KLEIN


def describe(requested: str | None, dtype: str | None) -> dict[str, Any]:
    device = choose_device(requested)
    free, has_gpu, fits = free_bytes(device), device.type != "cpu", {}
    for name, model in (("klein", KLEIN), (DEFAULT_MODEL, DEFAULT_MODEL)):
        family, sizes_at = KNOWN_MODELS[model]
        sizes = sizes_at(1024 * 1024, choose_dtype(dtype, device, family.half_precision))
        if device.type != "cuda" and sum(sizes.weights.values()) > free:
            fits[name] = "no"
        else:
            fits[name] = (
                "yes" if has_gpu and sizes.mode(None, device, free) != "sequential" else "slowly"
            )
    card = "a graphics chip" if has_gpu else "no graphics card that storyloom can use"
    card = torch.cuda.get_device_name(device) if device.type == "cuda" else card
    return {
        "summary": f"This computer has {card}, and {free / 1e9:.0f} GB of free memory.",
        "fits": fits,
        "best": next((name for name, own in fits.items() if own == "yes"), "builtin"),
    }
