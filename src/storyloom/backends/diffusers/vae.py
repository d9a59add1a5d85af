"""Encodes a picture as the latent that a UNet denoises."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from PIL.Image import Image
from torch import Tensor


def latent_of(pipe: Any, image: Image) -> Tensor:
    """Returns (channels, height, width), in float32 on the CPU."""
    with _running_vae(pipe) as vae:
        pixels = pipe.image_processor.preprocess(image).to(pipe._execution_device, vae.dtype)
        [encoded] = vae.encode(pixels, return_dict=False)  # AutoencoderTiny returns a tensor.
        latents: Tensor = encoded if isinstance(encoded, Tensor) else encoded.mode()
    mean, std = _latent_statistics(vae)
    return (latents[0].float().cpu() - mean) / std * float(vae.config.scaling_factor)


@contextmanager
def _running_vae(pipe: Any) -> Iterator[Any]:
    vae = pipe.vae
    dtype = vae.dtype
    upcast = dtype == torch.float16 and vae.config.force_upcast  # SDXL's VAE overflows in float16.
    try:
        if upcast:
            vae.to(dtype=torch.float32)
        with torch.no_grad():
            yield vae
    finally:
        if upcast:
            vae.to(dtype=dtype)
        pipe.maybe_free_model_hooks()


def _latent_statistics(vae: Any) -> tuple[Tensor, Tensor]:
    mean = vae.config.get("latents_mean")
    std = vae.config.get("latents_std")
    if not (mean and std):
        mean = [0.0]
        std = [1.0]
    return torch.tensor(mean).view(-1, 1, 1), torch.tensor(std).view(-1, 1, 1)
