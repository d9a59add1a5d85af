"""Hooks a pipeline's UNet in the denoising loop, and runs the UNet outside it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from storyloom.backends.diffusers.backbone import Backbone
from storyloom.backends.diffusers.conditioning import Conditioning
from storyloom.backends.diffusers.noise_levels import NoiseLevel, NoiseSchedule
from storyloom.planning.shot import Shot


class StopDrawing(Exception):
    """Raised by a hook to end the denoising loop early."""


@dataclass
class StepCounter:
    """The current step of the denoising loop, and its depth of noise."""

    step: int = -1
    steps: int = 1
    depth: float = 1.0

    @property
    def step_of_50(self) -> float:
        """The current step rescaled to a 50-step schedule, which the papers' constants assume."""
        return 50 * self.step / self.steps


@contextmanager
def counting_steps(backbone: Backbone) -> Iterator[StepCounter]:
    counter = StepCounter()
    schedule = NoiseSchedule(backbone.pipe.scheduler)

    def count_step(_: object, args: tuple[Tensor, ...]) -> None:
        counter.step += 1
        counter.steps = len(backbone.pipe.scheduler.timesteps)
        counter.depth = schedule.depth(float(args[1]))

    with backbone.pipe.unet.register_forward_pre_hook(count_step):
        yield counter


def denoiser(
    backbone: Backbone, text: Conditioning, shot: Shot
) -> Callable[[Tensor, NoiseLevel], Tensor]:
    """Returns a function that runs one unguided UNet pass with the stock pipeline's arguments."""
    unet = backbone.pipe.unet
    captured: dict[str, Any] = {}

    def capture(_: object, args: tuple[Tensor, ...], kwargs: dict[str, Any]) -> None:
        captured.update(sample=args[0], kwargs=kwargs)
        raise StopDrawing

    unguided = shot.sampling.model_copy(update={"guidance": 1})
    bare = Shot(prompt=shot.prompt, method=shot.method, sampling=unguided)
    with unet.register_forward_pre_hook(capture, with_kwargs=True), suppress(StopDrawing):
        backbone.generate(text, bare, None)

    @torch.no_grad()
    def denoise(sample: Tensor, level: NoiseLevel) -> Tensor:
        timestep = torch.tensor(level.timestep, device=captured["sample"].device)
        batch = sample[None].to(captured["sample"])
        with backbone.shot_options(bare):
            output: Tensor = unet(batch, timestep, **captured["kwargs"])[0]
        return output[0].float().cpu()

    return denoise
