"""A pipeline's UNet and VAE, used outside its denoising loop or watched within it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import torch
from PIL.Image import Image
from torch import Tensor

from storyloom.backbones.backbone import Backbone
from storyloom.backbones.conditioning import Conditioning
from storyloom.backbones.noise_levels import NoiseLevel, NoiseSchedule
from storyloom.planning.shot import Shot


class StopDrawing(Exception):
    """Raised within a drawing by whoever has seen enough of it."""


@dataclass
class StepCounter:
    """Where a drawing has got to."""

    step: int = -1
    steps: int = 1
    depth: float = 1.0

    @property
    def step_of_50(self) -> float:
        """The step, as the papers count them."""
        return 50 * self.step / self.steps


@contextmanager
def counting_steps(backbone: Backbone) -> Iterator[StepCounter]:
    counter, levels = StepCounter(), NoiseSchedule(backbone.pipe.scheduler)

    def tick(_: object, given: tuple[Tensor, ...]) -> None:
        counter.step += 1
        counter.steps = len(backbone.pipe.scheduler.timesteps)
        counter.depth = levels.depth(float(given[1]))

    with backbone.pipe.unet.register_forward_pre_hook(tick):
        yield counter


@contextmanager
def editing_estimate(
    backbone: Backbone, steer: Callable[[Tensor], Tensor], depths: tuple[float, float]
) -> Iterator[None]:
    """Between those depths of noise, `steer` changes each branch's estimate of the clean latent."""
    levels = NoiseSchedule(backbone.pipe.scheduler)

    def after(_: object, given: tuple[Tensor, ...], outputs: tuple[Tensor]) -> tuple[Tensor]:
        depth, [output] = levels.depth(float(given[1])), outputs
        if not depths[0] <= depth <= depths[1]:
            return outputs
        level = levels.at(depth)
        estimate = level.estimate(given[0], output)
        return (output + ((steer(estimate).to(estimate) - estimate) / level.out).to(output),)

    with backbone.pipe.unet.register_forward_hook(after):
        yield


def denoiser(
    backbone: Backbone, text: Conditioning, shot: Shot
) -> Callable[[Tensor, NoiseLevel], Tensor]:
    """One unguided pass of the UNet, given all that the stock pipeline would give it."""
    unet, seen = backbone.pipe.unet, dict[str, Any]()

    def catch(_: object, given: tuple[Tensor, ...], options: dict[str, Any]) -> None:
        seen.update(sample=given[0], options=options)
        raise StopDrawing

    unguided = shot.sampling.model_copy(update={"guidance": 1})
    bare = Shot(prompt=shot.prompt, method=shot.method, sampling=unguided)
    with unet.register_forward_pre_hook(catch, with_kwargs=True), suppress(StopDrawing):
        backbone.generate(text, bare, None)

    @torch.no_grad()
    def denoise(sample: Tensor, level: NoiseLevel) -> Tensor:
        timestep = torch.tensor(level.timestep, device=seen["sample"].device)
        with backbone.shot_options(bare):
            output: Tensor = unet(sample[None].to(seen["sample"]), timestep, **seen["options"])[0]
        return output[0].float().cpu()

    return denoise


@torch.no_grad()
def latent_of(backbone: Backbone, image: Image) -> Tensor:
    pipe, vae = backbone.pipe, backbone.pipe.vae
    dtype = vae.dtype
    try:
        if dtype == torch.float16 and vae.config.force_upcast:  # SDXL's overflows in half
            vae.to(dtype=torch.float32)
        pixels = pipe.image_processor.preprocess(image).to(backbone.device, vae.dtype)
        [encoded] = vae.encode(pixels, return_dict=False)  # a tiny VAE's is no distribution
        latent: Tensor = (
            (encoded if isinstance(encoded, Tensor) else encoded.mode())[0].float().cpu()
        )
    finally:
        vae.to(dtype=dtype)
        pipe.maybe_free_model_hooks()
    if vae.config.get("latents_mean") and vae.config.get("latents_std"):
        mean, std = (
            torch.tensor(vae.config[f"latents_{n}"]).view(-1, 1, 1) for n in ("mean", "std")
        )
        latent = (latent - mean) / std
    return latent * float(vae.config.scaling_factor)
