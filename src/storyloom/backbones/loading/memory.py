"""Fits a pipeline into the free memory, by tiling the VAE or offloading weights."""

from collections.abc import Mapping
from typing import Any

import psutil
import torch

# These are estimated bytes per pixel at half precision. SDXL's VAE decodes in float32.
_DENOISING, _DECODING = 1400, 4500
_TILE = 512


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    if device.type == "mps":
        return torch.mps.recommended_max_memory() - torch.mps.driver_allocated_memory()
    return int(psutil.virtual_memory().available)


def choose_memory(
    weights: Mapping[str, int], pixels: int, dtype: torch.dtype, device: torch.device, free: int
) -> str:
    """Returns the fastest memory mode that fits, given the bytes of each pipeline component."""
    total, working = sum(weights.values()), _DENOISING * pixels * dtype.itemsize // 2
    if total + max(working, _DECODING * pixels) <= free:
        return "full"
    # A Mac's GPU shares the CPU's memory, so moving weights there would free nothing.
    if total + working <= free or device.type != "cuda":
        return "tiled"
    return "offload" if max(weights.values()) + working <= free else "sequential"


def move_to_device(pipe: Any, device: torch.device, memory: str) -> None:
    if memory != "full":
        vae = pipe.vae
        vae.enable_tiling()
        if vae.tile_sample_min_size > _TILE:  # SDXL's default tile is the whole picture.
            vae.tile_sample_min_size = _TILE
            vae.tile_latent_min_size = _TILE // pipe.vae_scale_factor
    if memory == "offload":
        pipe.enable_model_cpu_offload(device=device)
    elif memory == "sequential":
        pipe.enable_sequential_cpu_offload(device=device)
    else:
        pipe.to(device)


def move_to_pipeline_device(pipe: Any, model: Any) -> Any:
    """Moves `model` to the pipeline's device, or offloads it by layer if the pipeline offloads."""
    from accelerate import cpu_offload

    device = pipe._execution_device
    device = torch.device("cpu") if device.type == "cpu" else device  # accelerate fails on cpu:0.
    return cpu_offload(model, device) if hasattr(pipe.unet, "_hf_hook") else model.to(device)


def weights_of(modules: Mapping[str, Any], dtype: torch.dtype) -> dict[str, int]:
    return {
        name: sum(weight.numel() for weight in module.parameters()) * dtype.itemsize
        for name, module in modules.items()
        if isinstance(module, torch.nn.Module)
    }
