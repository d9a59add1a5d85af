"""A story in, pictures out."""

import re
import threading
from dataclasses import dataclass
from os import PathLike
from typing import Any, Self

import torch
from PIL.Image import Image
from tqdm.auto import tqdm

from storyloom.backbones.backbone import Backbone, OnStep
from storyloom.backbones.hardware import choose_device, choose_dtype, warn_if_slow
from storyloom.backbones.quiet import quiet
from storyloom.backbones.source import locate
from storyloom.conditioning.edit import condition
from storyloom.conditioning.plan import plan
from storyloom.conditioning.shot import Shot
from storyloom.errors import StoryloomError
from storyloom.methods import Method
from storyloom.story import Story
from storyloom.story.settings import DEFAULT_MODEL

# A diffusers pipeline keeps its state on itself, and several StoryPipelines may share one.
_DRAWING = threading.RLock()


@dataclass(frozen=True)
class StoryOutput:
    images: list[Image]
    """One picture for each scene, in story order."""
    prompts: list[str]
    """The text that was encoded for each."""


class StoryPipeline:
    """Draws stories with a stock SDXL or SD 1.5 pipeline, which it leaves as it found it."""

    def __init__(self, pipeline: Any) -> None:
        self._backbone = Backbone(pipeline)

    @classmethod
    def from_pretrained(
        cls,
        model: str | PathLike[str] = DEFAULT_MODEL,
        *,
        device: str | torch.device | None = None,
        dtype: str | torch.dtype | None = None,
    ) -> Self:
        """Load a hub id, a diffusers folder or `builtin`; on a GPU in half precision, if any."""
        chosen = choose_device(device)
        precision = choose_dtype(dtype, chosen)
        return cls(locate(model).load(chosen, precision))

    @property
    def pipeline(self) -> Any:
        """The diffusers pipeline that does the drawing."""
        return self._backbone.pipe

    def __call__(
        self,
        story: Story,
        *,
        method: str | Method | None = None,
        seed: int | None = None,
        num_inference_steps: int | None = None,
        guidance_scale: float | None = None,
        width: int | None = None,
        height: int | None = None,
        negative_prompt: str | None = None,
    ) -> StoryOutput:
        """Draw every scene. What is left out comes from the story's settings, then the model."""
        if not isinstance(story, Story):
            raise StoryloomError("Pass a Story: Story.of(character, scenes) or Story.read(path).")
        card = self._backbone.card
        own_width, own_height = story.settings.size or card.defaults.size
        settings = story.settings.overridden(
            method=None if isinstance(method, Method) else method,
            seed=seed,
            steps=num_inference_steps,
            guidance=guidance_scale,
            size=(own_width if width is None else width, own_height if height is None else height),
            negative=negative_prompt,
        )
        chosen = method if isinstance(method, Method) else settings.chosen_method()
        with _DRAWING:
            shots = plan(story.with_settings(settings), card, chosen)
            bar_options = {"unit": "step", **self._backbone.bar_options}
        warn_if_slow(shots, card, self._backbone.device)
        images: list[Image] = []
        with tqdm(**bar_options) as bar:

            def advance(_: int, steps: int) -> None:
                bar.total = steps * len(shots)
                bar.set_description(f"scene {len(images) + 1}/{len(shots)}", refresh=False)
                bar.update()

            for shot in shots:
                images.append(draw_shot(self._backbone, shot, advance))
        return StoryOutput(images, [shot.prompt.text for shot in shots])


def draw_shot(backbone: Backbone, shot: Shot, on_step: OnStep | None = None) -> Image:
    """One picture. It depends on the shot and the model, and on nothing drawn before."""
    try:
        with _DRAWING, quiet():
            return backbone.generate(condition(shot, backbone.encode), shot, on_step)
    except RuntimeError as error:
        # CUDA has a class for this; MPS and the CPU only say so.
        if not re.search("out of memory|can't allocate memory", str(error)):
            raise
        raise StoryloomError(
            "Out of memory. Close other programs, or use a smaller --size or --dtype float16."
        ) from error
