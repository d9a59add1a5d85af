"""Trains the UNet on the frozen autoencoder's latents and the frozen encoders' rows."""

from collections.abc import Sequence
from functools import cache
from random import Random

import torch
from diffusers import SchedulerMixin, StableDiffusionXLPipeline, UNet2DConditionModel
from diffusers.models.attention_processor import AttnProcessor
from torch import Tensor

from training.data import LATENT_SIZE, SIZE, Caption
from training.loop import Run, fit
from training.text import WIDTH, token_ids
from training.vae import LATENT_CHANNELS, encode

_BATCH = 32
_SIZE_WIDTH = 4


def build_scheduler(kind: type[SchedulerMixin]) -> SchedulerMixin:
    return kind(
        beta_start=0.00085,
        beta_end=0.012,
        beta_schedule="scaled_linear",
        prediction_type="v_prediction",
        rescale_betas_zero_snr=True,
        timestep_spacing="trailing",
    )


def build_unet(run: Run) -> UNet2DConditionModel:
    """Builds a small UNet with SDXL's three levels, and attention in the lower two."""
    torch.manual_seed(run.seed_for(0))
    unet = UNet2DConditionModel(
        sample_size=LATENT_SIZE,
        in_channels=LATENT_CHANNELS,
        out_channels=LATENT_CHANNELS,
        block_out_channels=(48, 96, 96),
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D", "CrossAttnDownBlock2D"),
        up_block_types=("CrossAttnUpBlock2D", "CrossAttnUpBlock2D", "UpBlock2D"),
        layers_per_block=1,
        attention_head_dim=(3, 4, 4),
        norm_num_groups=8,
        cross_attention_dim=2 * WIDTH,
        use_linear_projection=True,
        addition_embed_type="text_time",
        addition_time_embed_dim=_SIZE_WIDTH,
        projection_class_embeddings_input_dim=WIDTH + 6 * _SIZE_WIDTH,
    )
    # storyloom reads its defaults here. diffusers keeps keys that start with an underscore.
    unet.register_to_config(_sampling={"steps": 16, "guidance": 3.0})
    return unet


def train_unet(run: Run, pipe: StableDiffusionXLPipeline, steps: int) -> None:
    world = run.world
    pool_rng = Random(run.seed_for(0))
    pictures = [world.random_picture(pool_rng) for _ in range(min(4 * steps, 24_000))]
    latents = cache(lambda: encode(run, pipe.vae, pictures) * pipe.vae.config.scaling_factor)
    loss_weights = cache(world.loss_weights)
    signal = pipe.scheduler.alphas_cumprod.sqrt()
    sizes = torch.tensor([SIZE, SIZE, 0, 0, SIZE, SIZE]).expand(_BATCH, 6)
    unet = pipe.unet.to(memory_format=torch.channels_last)
    # On a CPU, the backward pass of torch's fused attention doubles the time of a step.
    unet.set_attn_processor(AttnProcessor())

    def loss_at(step: int, rng: Random) -> Tensor:
        chosen = rng.choices(range(len(pictures)), k=_BATCH)
        rows, pooled = _conditioning(pipe, [world.random_caption(rng, pictures[i]) for i in chosen])
        # Timesteps are stratified, and biased to high noise, where the prompt matters most.
        slices = (torch.randperm(_BATCH) + torch.rand(_BATCH)) / _BATCH
        t = (slices**0.65 * len(signal)).long().clamp(max=len(signal) - 1)
        alpha = signal[t].view(-1, 1, 1, 1)
        sigma = (1 - alpha**2).sqrt()
        clean = latents()[chosen]
        noise = torch.randn_like(clean)
        noisy = (alpha * clean + sigma * noise).contiguous(memory_format=torch.channels_last)
        added = {"text_embeds": pooled, "time_ids": sizes}
        velocity = alpha * noise - sigma * clean
        error = unet(noisy, t, rows, added_cond_kwargs=added).sample - velocity
        weights = torch.stack([loss_weights(pictures[i]) for i in chosen])
        loss: Tensor = (weights * error.square()).mean()
        return loss

    fit(run, "unet", unet, loss_at, steps, 2e-3)


@torch.no_grad()
def _conditioning(
    pipe: StableDiffusionXLPipeline, captions: Sequence[Caption]
) -> tuple[Tensor, Tensor]:
    ids = token_ids(pipe.tokenizer, captions)
    encoders = (pipe.text_encoder, pipe.text_encoder_2)
    outputs = [encoder(ids, output_hidden_states=True) for encoder in encoders]
    rows = torch.cat([output.hidden_states[-2] for output in outputs], dim=-1)
    pooled = outputs[1].text_embeds
    # The pooled vector and the end rows summarise a caption. They are corrupted at times, or so
    # small a model would read only them and never learn to attend to words as a large one does.
    pooled = torch.where(_random_mask(0.6), pooled.roll(1, 0), pooled)
    damping = torch.where(_random_mask(0.5), torch.rand(len(ids), 1), 1)
    rows = rows * torch.where(ids == pipe.tokenizer.eos_token_id, damping, 1)[..., None]
    conditioned = ~_random_mask(0.1)
    return rows * conditioned[..., None], pooled * conditioned


def _random_mask(chance: float) -> Tensor:
    return torch.rand(_BATCH, 1) < chance
