"""Learns a character from pictures, by the model's own denoising loss.

What is learnt lives in hooks, so the model's weights and tokenizers never change.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from diffusers import DDPMScheduler
from PIL import ImageOps
from PIL.Image import Image
from torch import Tensor
from torch.nn.functional import linear, mse_loss

from storyloom.backends.diffusers.backbone import Backbone
from storyloom.errors import StoryloomError, excerpt
from storyloom.story import Story
from storyloom.story.emphasis import plain
from storyloom.story.noun_phrases import FUNCTION_WORDS, up_to_noun

_LARGE = 10**8  # parameters
_PROJECTIONS = (".to_q", ".to_k", ".to_v", ".to_out.0")


def nouns_of(story: Story) -> dict[str, str]:
    """The word that is learnt for each character in a scene: `otter` for `a grey otter`.

    If another character's description has that word, it is the nearest that no other has.
    """
    cast = dict.fromkeys(name for scene in story.resolved_scenes for name in scene.cast)
    texts = {name: plain(story.characters[name].description).lower() for name in cast}
    words = {name: re.findall(r"[^\W\d_]+", text) for name, text in texts.items()}
    nouns = {}
    for name, text in texts.items():
        opening = re.findall(
            r"[^\W\d_]+", up_to_noun(re.split(r", (?=\w+ \w+,|\w+$)|[.;]", text)[0])
        )
        while opening[2:] and opening[-1].endswith(("ed", "ing", "full")):
            opening.pop()
        shared = FUNCTION_WORDS.union(*(own for other, own in words.items() if other != name))
        if not (own := [word for word in (*reversed(opening), *words[name]) if word not in shared]):
            raise StoryloomError(f"{excerpt(name)} needs a word that describes nobody else.")
        nouns[name] = own[0]
    return nouns


class Learner:
    """Holds a new embedding for each noun in each text encoder and, if it has a rank, a LoRA."""

    def __init__(self, backbone: Backbone, nouns: Sequence[str], rank: int, seed: int) -> None:
        self._backbone, self._random = backbone, torch.Generator().manual_seed(seed)
        self._hooks, self._words, self._lora = (
            list[tuple[Any, Any]](),
            list[Tensor](),
            list[Tensor](),
        )
        pipe, device = backbone.pipe, backbone.device
        for clip in backbone.family.encoders:
            table = getattr(pipe, clip.component).get_input_embeddings()
            tokenizer = getattr(pipe, clip.component.replace("text_encoder", "tokenizer"))
            ids = [tokenizer(noun, add_special_tokens=False).input_ids[-1] for noun in nouns]
            self._words.append(torch.zeros(len(ids), table.embedding_dim, device=device))
            self._hooks.append((table, partial(_with_words, torch.tensor(ids), self._words[-1])))
        for name, layer in pipe.unet.named_modules() if rank else ():
            if name.endswith(_PROJECTIONS):
                down = torch.randn(rank, layer.in_features, generator=self._random) / rank
                self._lora += [
                    down.to(device),
                    torch.zeros(layer.out_features, rank, device=device),
                ]
                self._hooks.append((layer, partial(_with_lora, self._lora[-2], self._lora[-1])))

    @contextmanager
    def applied(self) -> Iterator[None]:
        with ExitStack() as undo:
            undo.callback(self._backbone.clear_caches)
            pipe = self._backbone.pipe
            if hasattr(pipe.unet, "_hf_hook"):
                raise StoryloomError("Learning needs the whole model on its device: --memory full.")
            # Frozen weights and checkpointing spare most of the memory that the gradients need.
            for part in (p for p in pipe.components.values() if isinstance(p, torch.nn.Module)):
                for weight in part.parameters():
                    undo.callback(weight.requires_grad_, weight.requires_grad)
                    weight.requires_grad_(False)
            if pipe.unet.num_parameters() > _LARGE and not pipe.unet.is_gradient_checkpointing:
                pipe.unet.enable_gradient_checkpointing()
                undo.callback(pipe.unet.disable_gradient_checkpointing)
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
        backbone, weights = (
            self._backbone,
            [own.requires_grad_() for own in self._words + self._lora],
        )
        groups = [{"params": self._words, "lr": rate}, {"params": self._lora, "lr": lora_rate}]
        optimiser, latents = torch.optim.AdamW(groups), self._latents(pictures)
        schedule = DDPMScheduler.from_config(backbone.pipe.scheduler.config)
        # Without scaling, gradients underflow in float16.
        scaler = torch.GradScaler(backbone.device.type, enabled=latents.dtype == torch.float16)
        for _ in range(steps):
            clean = latents[torch.randint(len(latents), (batch,), generator=self._random)]
            optimiser.zero_grad()
            torch.autograd.backward(
                scaler.scale(self._loss(prompt, clean, schedule)), inputs=weights
            )
            scaler.step(optimiser)
            scaler.update()
        backbone.clear_caches()

    def _loss(self, prompt: str, clean: Tensor, schedule: Any) -> Tensor:
        pipe, count = self._backbone.pipe, len(clean)
        noise = torch.randn(clean.shape, generator=self._random).to(clean)
        levels = torch.randint(len(schedule), (count,), generator=self._random).to(clean.device)
        rows, _, *pooled = pipe.encode_prompt(
            prompt,
            device=clean.device,
            num_images_per_prompt=count,
            do_classifier_free_guidance=False,
        )
        size = [side * pipe.vae_scale_factor for side in clean.shape[2:]]
        sizes = torch.tensor([[*size, 0, 0, *size]] * count).to(clean)
        added = {"text_embeds": pooled[0], "time_ids": sizes} if pooled else None
        noisy = schedule.add_noise(clean, noise, levels)
        predicted = pipe.unet(noisy, levels, rows, added_cond_kwargs=added).sample
        is_velocity = schedule.config.prediction_type == "v_prediction"
        target = schedule.get_velocity(clean, noise, levels) if is_velocity else noise
        return mse_loss(predicted.float(), target.float())

    @torch.no_grad()
    def _latents(self, pictures: Sequence[Image]) -> Tensor:
        pipe, device = self._backbone.pipe, self._backbone.device
        vae, dtype = pipe.vae, pipe.vae.dtype
        try:
            vae.float()  # SDXL's overflows in float16
            pixels = map(
                pipe.image_processor.preprocess, (*pictures, *map(ImageOps.mirror, pictures))
            )
            latents = torch.cat([vae.encode(own.to(device)).latent_dist.mode() for own in pixels])
        finally:
            vae.type(dtype)
        return (latents * float(vae.config.scaling_factor)).to(dtype=pipe.unet.dtype)


def _with_words(ids: Tensor, changes: Tensor, _: Any, given: tuple[Tensor], rows: Tensor) -> Tensor:
    is_word = given[0][..., None] == ids.to(rows.device)
    return rows + (is_word.to(changes) @ changes).to(rows)


def _with_lora(down: Tensor, up: Tensor, _: Any, given: tuple[Tensor], output: Tensor) -> Tensor:
    return output + linear(linear(given[0].to(down), down), up).to(output)
