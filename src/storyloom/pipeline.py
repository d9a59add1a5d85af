"""A story in, pictures out."""

import secrets
from dataclasses import dataclass
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self

import torch
from PIL.Image import Image
from tqdm.auto import tqdm

from storyloom.backbones.backbone import Backbone
from storyloom.backbones.gathering import gather
from storyloom.backbones.hardware import choose_device, choose_dtype, warn_if_slow
from storyloom.backbones.loading import Needs, load
from storyloom.backbones.source import locate
from storyloom.conditioning.card import check_supported
from storyloom.conditioning.casting import (
    DEFAULT_SEED,
    drawing_order,
    portrait_shot,
    sitters,
    with_pictures,
)
from storyloom.conditioning.plan import plan
from storyloom.easel import DRAWING, Easel
from storyloom.errors import StoryloomError, listed, warn
from storyloom.methods import Method
from storyloom.project.portraits import given_portraits
from storyloom.story import Settings, Story
from storyloom.story.settings import DEFAULT_MODEL, LOADED


@dataclass(frozen=True)
class StoryOutput:
    images: list[Image]
    """One picture for each scene, in story order."""
    prompts: list[str]
    """The text that was encoded for each."""
    portraits: dict[str, Image]
    """With `anchor`, each character's, by name."""
    seed: int
    """The story's, which `seed=-1` chooses at random."""


class StoryPipeline:
    """Draws stories with a stock diffusers pipeline, which it leaves as it found it."""

    def __init__(self, pipeline: Any) -> None:
        self._backbone, self._loaded = Backbone(pipeline), Settings()

    @classmethod
    def from_pretrained(
        cls,
        model: str | PathLike[str] = DEFAULT_MODEL,
        *,
        device: str | torch.device | None = None,
        dtype: str | torch.dtype | None = None,
        compile: bool = False,
    ) -> Self:
        """Load what `--model` takes; on a GPU in half precision, if there is one."""
        settings = Settings.parse({"model": fspath(model), "compile": compile})
        return cls._load(settings.anchored(Path()), None, device, dtype)

    @classmethod
    def for_story(
        cls,
        story: Story,
        *,
        device: str | torch.device | None = None,
        dtype: str | torch.dtype | None = None,
    ) -> Self:
        """Load the model that the story's settings name, with its LoRAs and other add-ons."""
        return cls._load(story.settings, story, device, dtype)

    @classmethod
    def _load(
        cls,
        settings: Settings,
        story: Story | None,
        device: str | torch.device | None,
        dtype: str | torch.dtype | None,
    ) -> Self:
        chosen, source = choose_device(device), locate(settings)
        if story:
            check_supported(story, source.card, settings.chosen_method())
        needs = gather(story, source.card, source.finder) if story else Needs()
        pipe, _ = load(source, chosen, choose_dtype(dtype, chosen, source.family.half), needs)
        loaded = cls(pipe)
        loaded._backbone = Backbone(pipe, source.card, source.finder, bool(settings.compile))
        loaded._loaded = settings
        return loaded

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
        story = story.with_settings(settings := settings.with_chance(secrets.randbits(32)))
        if unused := [
            n for n in LOADED if getattr(settings, n) not in (None, getattr(self._loaded, n))
        ]:
            warn(f"The story's {listed(unused)} is not used. Load with StoryPipeline.for_story.")
        finder = self._backbone.finder
        with DRAWING:
            finder.contents.forget_files()
            self._backbone.forget_texts()
            gather(story, card, finder, has_ip_adapter=True)
            shots = plan(story, card, chosen, finder.contents)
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
                shot = portrait_shot(story, name, card.defaults, finder.contents)
                portraits[name] = easel.draw(shot, {}, partial(advance, "portrait"))
            shots, pictures = with_pictures(story, shots, portraits)
            images = {
                k: easel.draw(shots[k], pictures, partial(advance, f"scene {k + 1}/{len(shots)}"))
                for k in drawing_order(story, chosen)
            }
        prompts = [shot.prompt.text for shot in shots]
        return StoryOutput(
            [images[k] for k in range(len(shots))],
            prompts,
            portraits,
            DEFAULT_SEED if settings.seed is None else settings.seed,
        )
