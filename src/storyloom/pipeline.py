"""A story in, pictures out."""

from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import Any, Self

import torch
from PIL.Image import Image
from tqdm.auto import tqdm

from storyloom.backbones.backbone import Backbone
from storyloom.backbones.hardware import choose_device, choose_dtype, warn_if_slow
from storyloom.backbones.source import locate
from storyloom.conditioning.casting import drawing_order, portrait_shot, sitters, with_pictures
from storyloom.conditioning.plan import plan
from storyloom.easel import DRAWING, Easel
from storyloom.errors import StoryloomError
from storyloom.methods import Method
from storyloom.project.portraits import given_portraits
from storyloom.story import Story
from storyloom.story.settings import DEFAULT_MODEL


@dataclass(frozen=True)
class StoryOutput:
    images: list[Image]
    """One picture for each scene, in story order."""
    prompts: list[str]
    """The text that was encoded for each."""
    portraits: dict[str, Image]
    """With `anchor`, each character's, by name."""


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
        story = story.with_settings(settings)
        with DRAWING:
            shots = plan(story, card, chosen)
            bar_options = {"unit": "step", **self._backbone.bar_options}
        warn_if_slow(shots, card, self._backbone.device)
        # New for each call, since the caller may have changed the pipeline's weights.
        easel, portraits = Easel(self._backbone), given_portraits(story, chosen)
        undrawn = [name for name in sitters(story, chosen) if name not in portraits]
        with tqdm(**bar_options) as bar:

            def advance(label: str, _: int, steps: int) -> None:
                bar.total = steps * (len(undrawn) + len(shots))
                bar.set_description(label, refresh=False)
                bar.update()

            for name in undrawn:
                shot = portrait_shot(story, name, card.defaults)
                portraits[name] = easel.draw(shot, {}, partial(advance, "portrait"))
            shots, pictures = with_pictures(story, shots, portraits)
            images = {
                k: easel.draw(shots[k], pictures, partial(advance, f"scene {k + 1}/{len(shots)}"))
                for k in drawing_order(story, chosen)
            }
        prompts = [shot.prompt.text for shot in shots]
        return StoryOutput([images[k] for k in range(len(shots))], prompts, portraits)
