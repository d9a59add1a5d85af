"""Measures a pipeline's weights, and applies a memory mode and tiles to it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch

from storyloom.backends.diffusers.loading.int8 import quantised_layers

_LARGE_TILE = 1024
_SMALL_TILE = 512


def use_tiles(pipe: Any, whole_pixels: int) -> None:
    """Tiles the VAE. `whole_pixels` is how much it can decode at once."""
    side = _LARGE_TILE if whole_pixels >= _LARGE_TILE**2 else _SMALL_TILE
    vae = pipe.vae
    vae.enable_tiling()
    if vae.tile_sample_min_size > side:  # SDXL's default tile is the whole picture.
        vae.tile_sample_min_size = side
        vae.tile_latent_min_size = side // pipe.vae_scale_factor


@contextmanager
def tiles_if_needed(pipe: Any, pixels: int, whole_pixels: int | None) -> Iterator[None]:
    """Tiles the VAE for one picture, if that is too large to decode whole."""
    if whole_pixels is None or pixels <= whole_pixels or pipe.vae.use_tiling:
        yield
        return
    use_tiles(pipe, whole_pixels)
    try:
        yield
    finally:
        pipe.vae.disable_tiling()


def move_to_device(pipe: Any, device: torch.device, memory: str) -> None:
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
    if device.type == "cpu":
        device = torch.device("cpu")  # accelerate fails on cpu:0.
    if hasattr(pipe.unet, "_hf_hook"):
        return cpu_offload(model, device)
    return model.to(device)


def weights_of(
    modules: Mapping[str, Any], dtype: torch.dtype, int8: bool = False
) -> dict[str, int]:
    sizes = {}
    for name, module in modules.items():
        if isinstance(module, torch.nn.Module):
            count = sum(weight.numel() for weight in module.parameters())
            quantised = 0
            if int8:
                quantised = sum(layer.weight.numel() for layer in quantised_layers(name, module))
            sizes[name] = (count - quantised) * dtype.itemsize + quantised
    return sizes
