"""Inpaints inside a text-to-image pipeline's own loop, as the stock inpainting pipelines do.

Those pipelines are not used because SDXL's refuses a latent that does not have four channels.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from PIL.Image import Image
from torch import Tensor
from torch.nn.functional import adaptive_max_pool2d

from storyloom.backends.diffusers.families import Family


def keeping_unmasked(
    pipe: Any, family: Family, picture: Image, mask: Image, noise: Tensor
) -> Callable[[int, Tensor], Tensor]:
    """Returns a function of a step and its latents, which puts the picture back outside the mask.

    The picture is put back with as much of the starting `noise` as the next step expects.
    """
    marked = torch.from_numpy(np.asarray(mask) > 0).float()[None, None]
    cells = adaptive_max_pool2d(marked, noise.shape[-2:])
    cells = family.in_denoising_loop(pipe, cells.to(noise))
    clean = family.in_denoising_loop(pipe, family.encode_image(pipe, picture).to(noise))
    noise = family.in_denoising_loop(pipe, noise)

    def blend(step: int, latents: Tensor) -> Tensor:
        scheduler = pipe.scheduler
        timestep = scheduler.timesteps[step + 1 : step + 2]  # It is empty after the last step.
        known = clean
        if len(timestep):
            if hasattr(scheduler, "set_begin_index"):
                scheduler.set_begin_index(0)  # it then counts steps, since timesteps can repeat
            if hasattr(scheduler, "add_noise"):
                known = scheduler.add_noise(clean, noise, timestep)
            else:
                known = scheduler.scale_noise(clean, timestep, noise)
        return ((1 - cells) * known + cells * latents).to(latents)

    return blend
