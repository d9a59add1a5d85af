"""Trains the autoencoder, which maps 64 px pictures to 16 px latents and back."""

from collections.abc import Sequence
from random import Random
from typing import Any

import torch
from diffusers import AutoencoderKL
from torch import Tensor

from training.data import SIZE
from training.loop import Run, fit

LATENT_CHANNELS = 8
_CROP = 32


def train_vae(run: Run, steps: int) -> AutoencoderKL:
    world = run.world
    torch.manual_seed(run.seed_for(0))
    vae = AutoencoderKL(
        block_out_channels=(16, 32, 48),
        down_block_types=("DownEncoderBlock2D",) * 3,
        up_block_types=("UpDecoderBlock2D",) * 3,
        latent_channels=LATENT_CHANNELS,
        norm_num_groups=4,
        sample_size=SIZE,
        mid_block_add_attention=False,
        force_upcast=False,
    ).to(memory_format=torch.channels_last)

    def loss_at(step: int, rng: Random) -> Tensor:
        # Crops are cheap. Whole pictures come last, so that the norm layers adapt to them.
        if step < 0.7 * steps:
            whole = world.pixels([world.random_picture(rng) for _ in range(8)])
            target = torch.stack([_crop(picture, rng) for picture in whole])
        else:
            target = world.pixels([world.random_picture(rng) for _ in range(4)])
        pixels = target.contiguous(memory_format=torch.channels_last)
        latents = vae.encode(pixels).latent_dist.mean.float()
        # Noise makes the decoder tolerate the UNet's small errors.
        noisy = latents + 0.12 * latents.std() * torch.randn_like(latents)
        error = vae.decode(noisy).sample - target
        centred = latents.mean((0, 2, 3)).square().mean() + (latents.std() - 1).square()
        loss: Tensor = error.abs().mean() + 2 * error.square().mean() + 0.01 * centred
        return loss

    fit(run, "vae", vae, loss_at, steps, 4e-3)
    rng = Random(0)
    spread = encode(run, vae, [world.random_picture(rng) for _ in range(256)]).std().item()
    vae.register_to_config(scaling_factor=round(1 / spread, 4))
    return vae


@torch.no_grad()
def encode(run: Run, vae: AutoencoderKL, pictures: Sequence[Any]) -> Tensor:
    batches = (
        run.world.pixels(pictures[start : start + 16]) for start in range(0, len(pictures), 16)
    )
    with run.autocast():
        return torch.cat([vae.encode(batch).latent_dist.mean.float() for batch in batches])


def _crop(picture: Tensor, rng: Random) -> Tensor:
    top = rng.choice((0, 12, 16, 20, 24, 28, 32))
    left = rng.randrange(0, _CROP + 1, 4)
    return picture[:, top : top + _CROP, left : left + _CROP]
