"""Teaches a UNet model a character from pictures, by the model's own denoising loss.

What is learnt lives in hooks, so the model's weights and tokenizers never change.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from diffusers import DDPMScheduler
from PIL import ImageOps
from PIL.Image import Image
from torch import Tensor, nn
from torch.nn.functional import linear, mse_loss

from storyloom.backends.diffusers.backbone import Backbone

_LARGE = 10**8  # parameters
_PROJECTIONS = (".to_q", ".to_k", ".to_v", ".to_out.0")


def is_offloaded(backbone: Backbone) -> bool:
    """Whether the weights are moved to the device as they are needed, which prevents learning."""
    return hasattr(backbone.denoiser, "_hf_hook")


class Learner:
    """Holds a new embedding for each noun in each text encoder and, if it has a rank, a LoRA."""

    def __init__(self, backbone: Backbone, nouns: Sequence[str], rank: int, seed: int) -> None:
        self._backbone = backbone
        self._pipe = backbone.pipe
        self._random = torch.Generator().manual_seed(seed)
        self._hooks: list[tuple[nn.Module, Callable[..., Tensor]]] = []
        self._words: list[Tensor] = []
        self._lora: list[Tensor] = []
        self._add_words(nouns)
        if rank:
            self._add_lora(rank)

    @contextmanager
    def applied(self) -> Iterator[None]:
        unet = self._pipe.unet
        parts = [part for part in self._pipe.components.values() if isinstance(part, nn.Module)]
        with ExitStack() as undo:
            undo.callback(self._backbone.clear_caches)
            # Frozen weights and checkpointing spare most of the memory that the gradients need.
            for part in parts:
                for weight in part.parameters():
                    undo.callback(weight.requires_grad_, weight.requires_grad)
                    weight.requires_grad_(False)
            if unet.num_parameters() > _LARGE and not unet.is_gradient_checkpointing:
                unet.enable_gradient_checkpointing()
                undo.callback(unet.disable_gradient_checkpointing)
            for module, hook in self._hooks:
                undo.enter_context(module.register_forward_hook(hook))
            self._backbone.clear_caches()
            yield

    def learn(
        self,
        prompt: str,
        pictures: Sequence[Image],
        steps: int,
        batch: int,
        rate: float,
        lora_rate: float = 0,
    ) -> None:
        """Call it inside `applied`. Each step shows some of the pictures, or their mirrors."""
        weights = [weight.requires_grad_() for weight in self._words + self._lora]
        groups = [{"params": self._words, "lr": rate}, {"params": self._lora, "lr": lora_rate}]
        optimiser = torch.optim.AdamW(groups)
        mirrors = [ImageOps.mirror(picture) for picture in pictures]
        latents = self._latents([*pictures, *mirrors])
        schedule = DDPMScheduler.from_config(self._pipe.scheduler.config)
        # Without scaling, gradients underflow in float16.
        is_half = latents.dtype == torch.float16
        scaler = torch.GradScaler(self._backbone.device.type, enabled=is_half)
        for _ in range(steps):
            clean = latents[torch.randint(len(latents), (batch,), generator=self._random)]
            optimiser.zero_grad()
            loss = self._loss(prompt, clean, schedule)
            torch.autograd.backward(scaler.scale(loss), inputs=weights)
            scaler.step(optimiser)
            scaler.update()
        self._backbone.clear_caches()

    def _add_words(self, nouns: Sequence[str]) -> None:
        for encoder in self._backbone.family.encoders:
            table = getattr(self._pipe, encoder.component).get_input_embeddings()
            tokenizer = getattr(self._pipe, encoder.component.replace("text_encoder", "tokenizer"))
            ids = [tokenizer(noun, add_special_tokens=False).input_ids[-1] for noun in nouns]
            changes = torch.zeros(len(ids), table.embedding_dim, device=self._backbone.device)
            self._words.append(changes)
            self._hooks.append((table, partial(_with_words, torch.tensor(ids), changes)))

    def _add_lora(self, rank: int) -> None:
        device = self._backbone.device
        for name, layer in self._pipe.unet.named_modules():
            if name.endswith(_PROJECTIONS):
                down = torch.randn(rank, layer.in_features, generator=self._random) / rank
                down = down.to(device)
                up = torch.zeros(layer.out_features, rank, device=device)
                self._lora += [down, up]
                self._hooks.append((layer, partial(_with_lora, down, up)))

    def _loss(self, prompt: str, clean: Tensor, schedule: Any) -> Tensor:
        count = len(clean)
        noise = torch.randn(clean.shape, generator=self._random).to(clean)
        levels = torch.randint(len(schedule), (count,), generator=self._random).to(clean.device)
        rows, _, *pooled = self._pipe.encode_prompt(
            prompt,
            device=clean.device,
            num_images_per_prompt=count,
            do_classifier_free_guidance=False,
        )
        added = None
        if pooled:  # SDXL also reads a pooled vector and the picture's size
            size = [side * self._pipe.vae_scale_factor for side in clean.shape[2:]]
            sizes = torch.tensor([[*size, 0, 0, *size]] * count).to(clean)
            added = {"text_embeds": pooled[0], "time_ids": sizes}
        noisy = schedule.add_noise(clean, noise, levels)
        predicted = self._pipe.unet(noisy, levels, rows, added_cond_kwargs=added).sample
        target = noise
        if schedule.config.prediction_type == "v_prediction":
            target = schedule.get_velocity(clean, noise, levels)
        return mse_loss(predicted.float(), target.float())

    @torch.no_grad()
    def _latents(self, pictures: Sequence[Image]) -> Tensor:
        vae = self._pipe.vae
        dtype = vae.dtype
        latents = []
        try:
            vae.float()  # SDXL's overflows in float16
            for picture in pictures:
                pixels = self._pipe.image_processor.preprocess(picture).to(self._backbone.device)
                latents.append(vae.encode(pixels).latent_dist.mode())
        finally:
            vae.type(dtype)
        scaled = torch.cat(latents) * float(vae.config.scaling_factor)
        return scaled.to(dtype=self._pipe.unet.dtype)


def _with_words(ids: Tensor, changes: Tensor, _: Any, given: tuple[Tensor], rows: Tensor) -> Tensor:
    is_word = given[0][..., None] == ids.to(rows.device)
    return rows + (is_word.to(changes) @ changes).to(rows)


def _with_lora(down: Tensor, up: Tensor, _: Any, given: tuple[Tensor], output: Tensor) -> Tensor:
    return output + linear(linear(given[0].to(down), down), up).to(output)
