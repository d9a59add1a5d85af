"""Fits a pipeline into the free memory, by tiling the VAE or offloading weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import psutil
import torch

from storyloom.backends.diffusers.loading.int8 import quantised_layers
from storyloom.backends.problems import ModelProblem
from storyloom.errors import Problem, at_setting

# These are estimated bytes per pixel at half precision. SDXL's VAE decodes in float32.
_DENOISING = 1400
_DECODING = 4500
_TILE = 512
# klein's live tensors peak at 22 values for each token and channel. This leaves a margin.
_VALUES_PER_CHANNEL = 24
_TEXT_TOKENS = 512
_PIXELS_PER_TOKEN = 16**2
_REFERENCE_PIXELS = 1024**2


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    if device.type == "mps":
        return torch.mps.recommended_max_memory() - torch.mps.driver_allocated_memory()
    return int(psutil.virtual_memory().available)


@dataclass(frozen=True)
class Sizes:
    """What decides how much memory a model takes. `asked` is the `memory` setting."""

    weights: Mapping[str, int]
    """The bytes of each pipeline component."""
    pixels: int
    dtype: torch.dtype
    int8_weights: Mapping[str, int] | None = None
    """The same in int8, if the model can use it."""
    references: int = 0
    """The most reference pictures that the model attends to."""
    channels: int = 0
    """The width of the transformer, if it takes reference pictures."""

    @property
    def denoising(self) -> int:
        if not self.references:
            return _DENOISING * self.pixels * self.dtype.itemsize // 2
        pixels = self.pixels + self.references * _REFERENCE_PIXELS
        tokens = _TEXT_TOKENS + pixels // _PIXELS_PER_TOKEN
        return _VALUES_PER_CHANNEL * tokens * self.channels * self.dtype.itemsize

    @property
    def decoding(self) -> int:
        itemsize = self.dtype.itemsize if self.references else torch.float32.itemsize
        return _DECODING * self.pixels * itemsize // 4

    def weights_with(self, asked: str | None) -> Mapping[str, int]:
        return self.int8_weights if asked == "int8" and self.int8_weights else self.weights

    def mode(self, asked: str | None, device: torch.device, free: int) -> str:
        """Returns the mode that was asked for, or else the fastest one that fits."""
        if asked not in (None, "auto", "int8"):
            return asked
        weights = self.weights_with(asked)
        total = sum(weights.values())
        if total + max(self.denoising, self.decoding) <= free:
            return "full"
        # A Mac's GPU shares the CPU's memory, so moving weights there would free nothing.
        if total + self.denoising <= free or device.type != "cuda":
            return "tiled"
        return "offload" if self.fits(asked, device, free) else "sequential"

    def needs_tiles(self, mode: str, free: int) -> bool:
        """Tiles would also change the reference pictures, so offloading avoids them if it can."""
        if mode == "offload" and self.references:
            return self.weights["vae"] + self.decoding > free
        return mode != "full"

    def advice(self, asked: str | None, device: torch.device, free: int) -> Problem | None:
        """int8 changes the pictures, so it is advised where it helps but never chosen."""
        if asked not in (None, "auto") or not self.int8_weights:
            return None
        if self.fits(asked, device, free) or not self.fits("int8", device, free):
            return None
        sentence = "It would fit better in int8, which changes the pictures a little."
        return Problem(sentence, ModelProblem.INT8_WOULD_FIT, at_setting("memory"))

    def fits(self, asked: str | None, device: torch.device, free: int) -> bool:
        """Whether the model can draw without being offloaded layer by layer."""
        weights = self.weights_with(asked)
        if device.type != "cuda":
            return sum(weights.values()) + self.denoising <= free
        largest = max(weights.values())
        # The VAE stays on the GPU after it has encoded reference pictures.
        beside = weights["transformer"] + weights["vae"] if self.references else largest
        return max(largest, beside + self.denoising) <= free


def mode_name(asked: str | None, mode: str) -> str:
    """int8 is used together with the fastest other mode that then fits."""
    return f"int8 ({mode})" if asked == "int8" else mode


def move_to_device(pipe: Any, device: torch.device, memory: str, tiled: bool = True) -> None:
    if tiled and memory != "full":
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
