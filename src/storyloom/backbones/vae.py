"""Encodes a picture as the latent that a UNet denoises."""

from typing import Any

import torch
from PIL.Image import Image
from torch import Tensor


@torch.no_grad()
def latent_of(pipe: Any, image: Image) -> Tensor:
    """Returns (channels, height, width), in float32 on the CPU."""
    vae, dtype = pipe.vae, pipe.vae.dtype
    try:
        if dtype == torch.float16 and vae.config.force_upcast:  # SDXL's VAE overflows in float16.
            vae.to(dtype=torch.float32)
        pixels = pipe.image_processor.preprocess(image).to(pipe._execution_device, vae.dtype)
        [encoded] = vae.encode(pixels, return_dict=False)  # AutoencoderTiny returns a tensor.
        latents: Tensor = encoded if isinstance(encoded, Tensor) else encoded.mode()
        latent = latents[0].float().cpu()
    finally:
        vae.to(dtype=dtype)
        pipe.maybe_free_model_hooks()
    if vae.config.get("latents_mean") and vae.config.get("latents_std"):
        mean = torch.tensor(vae.config.latents_mean).view(-1, 1, 1)
        std = torch.tensor(vae.config.latents_std).view(-1, 1, 1)
        latent = (latent - mean) / std
    return latent * float(vae.config.scaling_factor)
