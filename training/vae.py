"""Trains the autoencoder, which maps 64 px pictures to 16 px latents and back."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

import numpy as np
import torch
from diffusers import AutoencoderKL
from torch import Tensor

from storyloom.builtin import world
from storyloom.builtin.scenery import render
from training.data import random_picture
from training.loop import fit

LATENT_CHANNELS = 8
_CROP = 32


def train_vae(steps: int, work: Path) -> AutoencoderKL:
    torch.manual_seed(0)
    vae = AutoencoderKL(
        block_out_channels=(16, 32, 48),
        down_block_types=("DownEncoderBlock2D",) * 3,
        up_block_types=("UpDecoderBlock2D",) * 3,
        latent_channels=LATENT_CHANNELS,
        norm_num_groups=4,
        sample_size=world.SIZE,
        mid_block_add_attention=False,
        force_upcast=False,
    ).to(memory_format=torch.channels_last)

    def loss_at(step: int, rng: Random) -> Tensor:
        # Crops are cheap. Whole pictures come last, so that the norm layers adapt to them.
        if step < 0.7 * steps:
            whole = pixels([random_picture(rng) for _ in range(8)])
            target = torch.stack([_crop(picture, rng) for picture in whole])
        else:
            target = pixels([random_picture(rng) for _ in range(4)])
        latents = vae.encode(target.contiguous(memory_format=torch.channels_last)).latent_dist.mean
        # Noise makes the decoder tolerate the UNet's small errors.
        noisy = latents + 0.12 * latents.std() * torch.randn_like(latents)
        error = vae.decode(noisy).sample - target
        centred = latents.mean((0, 2, 3)).square().mean() + (latents.std() - 1).square()
        loss: Tensor = error.abs().mean() + 2 * error.square().mean() + 0.01 * centred
        return loss

    fit(vae, loss_at, steps, 4e-3, work / "vae.pt")
    rng = Random(0)
    spread = encode(vae, [random_picture(rng) for _ in range(256)]).std().item()
    vae.register_to_config(scaling_factor=round(1 / spread, 4))
    return vae


def pixels(pictures: Sequence[world.Picture]) -> Tensor:
    stacked = np.stack([np.asarray(render(picture)) for picture in pictures])
    return torch.from_numpy(stacked).permute(0, 3, 1, 2) / 127.5 - 1


@torch.no_grad()
def encode(vae: AutoencoderKL, pictures: Sequence[world.Picture]) -> Tensor:
    batches = (pixels(pictures[start : start + 16]) for start in range(0, len(pictures), 16))
    return torch.cat([vae.encode(batch).latent_dist.mean for batch in batches])


def _crop(picture: Tensor, rng: Random) -> Tensor:
    top, left = rng.choice((0, 12, 16, 20, 24, 28, 32)), rng.randrange(0, _CROP + 1, 4)
    return picture[:, top : top + _CROP, left : left + _CROP]
