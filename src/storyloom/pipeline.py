"""The Python interface: `StoryPipeline` draws a story and returns its pictures."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self

import torch
from PIL.Image import Image
from tqdm.auto import tqdm

from storyloom.backends.diffusers.backbone import Backbone, StepCallback
from storyloom.backends.diffusers.given_pipeline import GivenPipelineBackend, load_backbone
from storyloom.drawing.runner import Advance, Runner
from storyloom.drawing.stories import MemoryStore, draw_story
from storyloom.errors import StoryloomError, listed, warn
from storyloom.methods import Method
from storyloom.methods.method import PORTRAITS
from storyloom.planning.ids import scene_ids
from storyloom.story import Settings, Story
from storyloom.story.settings import DEFAULT_MODEL, LOAD_SETTINGS
from storyloom.story.sizes import in_pixels

Device = str | torch.device | None
Dtype = str | torch.dtype | None


@dataclass(frozen=True)
class StoryOutput:
    images: list[Image]
    """One picture for each scene, in story order."""
    prompts: list[str]
    """The text that was encoded for each scene."""
    portraits: dict[str, Image]
    """With `anchor` or `reference`, the portraits by name."""
    seed: int
    """The story's seed, which `seed=-1` chooses at random."""


class StoryPipeline:
    """Draws stories with a stock diffusers pipeline, which it leaves as it found it."""

    def __init__(self, pipeline: Any) -> None:
        self._backbone = Backbone(pipeline)
        self._settings = Settings()

    @classmethod
    def from_pretrained(
        cls,
        model: str | PathLike[str] = DEFAULT_MODEL,
        *,
        device: Device = None,
        dtype: Dtype = None,
        compile: bool = False,
    ) -> Self:
        """Load what `--model` takes; on a GPU in half precision, if there is one."""
        if not isinstance(model, str) and Path(model).exists():
            model = Path(model).absolute()  # Path("./klein") drops the "./" that marks a folder
        settings = Settings.parse({"model": fspath(model), "compile": compile})
        return cls._load(settings.with_absolute_paths(Path()), None, device, dtype)

    @classmethod
    def for_story(cls, story: Story, *, device: Device = None, dtype: Dtype = None) -> Self:
        """Load the model that the story's settings name, with its LoRAs and other add-ons."""
        return cls._load(story.settings, story, device, dtype)

    @classmethod
    def _load(cls, settings: Settings, story: Story | None, device: Device, dtype: Dtype) -> Self:
        backbone = load_backbone(settings, story, device, dtype)
        loaded = cls(backbone.pipe)
        loaded._backbone = backbone
        loaded._settings = settings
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
        callback_on_step_end: StepCallback | None = None,
    ) -> StoryOutput:
        """Draw every scene. What is left out comes from the story's settings, then the model."""
        if not isinstance(story, Story):
            raise StoryloomError("Pass a Story: Story.of(character, scenes) or Story.read(path).")
        if not isinstance(method, str | Method | None):
            raise StoryloomError(
                "method should be a name or a Method. To run code of your own, write a Plugin."
            )
        default_width, default_height = in_pixels(
            story.settings.size, self._backbone.spec.capabilities.size
        )
        width = default_width if width is None else width
        height = default_height if height is None else height
        settings = story.settings.overridden(
            method=None if isinstance(method, Method) else method,
            seed=seed,
            steps=num_inference_steps,
            guidance=guidance_scale,
            size=(width, height),
            negative=negative_prompt,
        ).with_random_seed(secrets.randbits(32))
        if isinstance(method, str) and settings.method != PORTRAITS:
            Method.named(method)  # this names the nearest method, if there is none of that name
        self._warn_of_unloaded(settings)
        progress = _Progress(callback_on_step_end)
        after_step = progress.after_step if callback_on_step_end else None
        backend = GivenPipelineBackend(self._backbone, after_step)
        runner = Runner(backend, progress.of)
        chosen = method if isinstance(method, Method) else None
        plan = runner.plan(story.with_settings(settings), chosen)
        store = MemoryStore()
        with tqdm(**{"unit": "step", **backend.progress_bar_options()}) as bar:
            progress.begin(bar, len(plan.shots))
            portraits = draw_story(runner, plan, store)
        return StoryOutput(
            images=[store.images[scene] for scene in scene_ids(story)],
            prompts=[shot.prompt.text for shot in plan.scene_shots],
            portraits={
                str(which): portrait.image
                for which, portrait in portraits.items()
                if plan.portraits[which].kind != "sketch"
            },
            seed=plan.strategy.sampling.seed,
        )

    def _warn_of_unloaded(self, settings: Settings) -> None:
        unused = [
            name
            for name in LOAD_SETTINGS
            if getattr(settings, name) not in (None, getattr(self._settings, name))
        ]
        if unused:
            warn(f"The story's {listed(unused)} is not used. Load with StoryPipeline.for_story.")


@dataclass
class _Progress:
    """Shows the portraits and the scenes on one bar, and tells the caller how far they are."""

    callback: StepCallback | None
    bar: Any = None
    pictures: int = 0
    _finished: int = 0
    _share: float = 0

    def begin(self, bar: Any, pictures: int) -> None:
        self.bar = bar
        self.pictures = pictures

    @contextmanager
    def of(self, names: Sequence[str]) -> Iterator[Advance]:
        def advance(index: int, done: int, steps: int) -> None:
            self._share = (self._finished + index + done / steps) / self.pictures
            self.bar.total = steps * self.pictures
            self.bar.set_description(names[index], refresh=False)
            self.bar.update()

        yield advance
        self._finished += len(names)

    def after_step(self, pipe: Any, step: int, timestep: Any, tensors: dict[str, Any]) -> Any:
        assert self.callback
        return self.callback(pipe, step, timestep, tensors | {"progress": self._share})
