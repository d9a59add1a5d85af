"""The ways of drawing one story that the speed benchmark compares."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import torch
from PIL import Image

from benchmarks.random_sdxl import random_sdxl
from storyloom.backends.diffusers.backbone import Backbone
from storyloom.backends.diffusers.preparing import prepared
from storyloom.backends.diffusers.renderer import ShotRenderer
from storyloom.backends.diffusers.speed.weights import optimise_weights
from storyloom.builtin import EXAMPLE_STORY
from storyloom.files.digests import Digests
from storyloom.planning.ids import PortraitId, scene_ids
from storyloom.planning.plan import plan_story
from storyloom.planning.shot import Shot
from storyloom.story import Settings, Story

PROJECTING = "projecting text once"
PARTS = {PROJECTING: "storyloom.backends.diffusers.backbone.cached_text_projections"}


@dataclass(frozen=True)
class Contender:
    pipe: Any
    draw: Callable[[int], Image.Image]
    """A function that draws the scene with a given index."""


@dataclass(frozen=True)
class Job:
    device: str
    dtype: torch.dtype
    side: int
    steps: int
    scenes: int

    def shots(self, backbone: Backbone, **settings: Any) -> tuple[list[Shot], dict[str, Any]]:
        """Plans the story's shots, followed by a warm-up shot that shares no text with them."""
        example = Story.read(EXAMPLE_STORY)
        [(name, character)] = example.characters.items()
        common = {"size": (self.side, self.side), "steps": self.steps, "guidance": 5}
        portrait = Image.radial_gradient("L").convert("RGB")
        shots = []
        for scenes in (example.scenes[: self.scenes], example.scenes[-1:]):
            cast = {"characters": {name: character}, "style": example.style, "scenes": scenes}
            story = Story.parse(cast | {"settings": Settings.parse(common | settings)})
            plan = prepared(plan_story(story, backbone.spec.capabilities), backbone.spec, Digests())
            for scene in scene_ids(story):
                shots.append(
                    plan.tied(plan.shots[scene], plan.sources[scene], {PortraitId(name): name})
                )
        return shots, {name: portrait}

    def pipeline(self) -> Any:
        return random_sdxl(self.device, self.dtype)

    def tuned_pipeline(self) -> Any:
        """Returns the pipeline as storyloom would load it with `--compile`."""
        pipe = self.pipeline()
        optimise_weights(pipe, torch.device(self.device))
        return pipe


def ours(job: Job, pipe: Any, method: str, compile: bool = False, **settings: Any) -> Contender:
    backbone = Backbone(pipe, compile=compile)
    shots, portraits = job.shots(backbone, method=method, **settings)
    renderer = ShotRenderer(backbone)
    return Contender(pipe, lambda index: renderer.render(shots[index], portraits, None))


def without(part: str, contender: Contender) -> Contender:
    def draw(index: int) -> Image.Image:
        with patch(PARTS[part], lambda *_: nullcontext()):
            return contender.draw(index)

    return Contender(contender.pipe, draw)


def stock(job: Job, pipe: Any) -> Contender:
    """Draws with stock diffusers, using the same prompts and noise as storyloom's `plain`."""
    shots, _ = job.shots(Backbone(pipe), method="plain")

    def draw(index: int) -> Image.Image:
        sampling = shots[index].sampling
        generator = torch.Generator().manual_seed(sampling.seed)
        noise = torch.randn(
            1, 4, job.side // 8, job.side // 8, generator=generator, dtype=job.dtype
        )
        image: Image.Image = pipe(
            shots[index].prompt.text,
            width=job.side,
            height=job.side,
            num_inference_steps=job.steps,
            guidance_scale=sampling.guidance,
            latents=noise.to(pipe.unet.dtype),
        ).images[0]
        return image

    return Contender(pipe, draw)


def stock_compiled(job: Job) -> Contender:
    """Uses channels-last layout, fused projections, and the whole UNet as one compiled graph."""
    contender = stock(job, job.pipeline())
    pipe = contender.pipe
    pipe.unet.fuse_qkv_projections()
    pipe.unet.to(memory_format=torch.channels_last)
    pipe.vae.to(memory_format=torch.channels_last)
    pipe.unet = torch.compile(pipe.unet, fullgraph=True, mode="reduce-overhead")
    pipe.vae.decoder = torch.compile(pipe.vae.decoder, fullgraph=True)
    return contender
