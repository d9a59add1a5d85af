"""The Python interface: `StoryPipeline` draws a story and returns its pictures."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self

import torch
from PIL.Image import Image
from tqdm.auto import tqdm

from storyloom.backends.diffusers.backbone import STEP_CALLBACK, Backbone, StepCallback
from storyloom.backends.diffusers.hardware import choose_device, choose_dtype
from storyloom.backends.diffusers.loading.adapters import RequiredAdapters, find_adapters
from storyloom.backends.diffusers.loading.pipeline import load
from storyloom.backends.diffusers.loading.source import locate
from storyloom.backends.diffusers.renderer import PIPELINE_LOCK, ShotRenderer
from storyloom.backends.diffusers.shot_options import progress_bar_config
from storyloom.drawing.runner import Advance, ModelRunner
from storyloom.drawing.stories import MemoryStore, draw_story
from storyloom.errors import StoryloomError, listed, warn
from storyloom.methods import Method
from storyloom.methods.method import PORTRAITS
from storyloom.planning.checks import check_supported
from storyloom.planning.plan import plan
from storyloom.planning.portraits import Portraits
from storyloom.planning.scenes import DEFAULT_SEED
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
        self._backbone, self._settings = Backbone(pipeline), Settings()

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
        chosen, source = choose_device(device), locate(settings)
        adapters = RequiredAdapters()
        if story:
            check_supported(story, source.spec, settings.chosen_method(source.spec.defaults.method))
            adapters = find_adapters(story, source.spec, source.resolver)
        precision = choose_dtype(dtype, chosen, source.family.half_precision)
        pipe, _ = load(source, chosen, precision, adapters)
        loaded = cls(pipe)
        loaded._backbone = Backbone(pipe, source.spec, source.resolver, bool(settings.compile))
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
        backbone = self._backbone
        default_width, default_height = in_pixels(story.settings.size, backbone.spec.defaults.size)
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
        default = backbone.spec.defaults.method
        chosen = method if isinstance(method, Method) else settings.chosen_method(default)
        story = story.with_settings(settings)
        asked = {name: getattr(settings, name) for name in LOAD_SETTINGS}
        if unused := [n for n in asked if asked[n] not in (None, getattr(self._settings, n))]:
            warn(f"The story's {listed(unused)} is not used. Load with StoryPipeline.for_story.")
        spec, resolver, store = backbone.spec, backbone.resolver, MemoryStore()
        # The caller may have changed files or weights since the last call, so no cache is kept.
        with PIPELINE_LOCK:
            resolver.digests.forget_files()
            backbone.clear_caches()
            find_adapters(story, spec, resolver, has_ip_adapter=True)
            shots = plan(story, spec, chosen, resolver.digests)
            bar_options = {"unit": "step", **progress_bar_config(backbone.pipe)}
        renderer = ShotRenderer(backbone)
        needed = Portraits(story, chosen, spec.defaults)
        with tqdm(**bar_options) as bar:
            progress = _Progress(bar, len(needed.to_draw) + len(shots), callback_on_step_end)
            runner = ModelRunner(spec, resolver, backbone.device, lambda: renderer, progress.of)
            after_step = progress.after_step if callback_on_step_end else None
            (context := copy_context()).run(STEP_CALLBACK.set, after_step)
            portraits = context.run(draw_story, runner, story, shots, store)
        portraits = {k: own for k, own in portraits.items() if needed.by_id[k].kind != "sketch"}
        images = [store.images[index] for index in range(len(shots))]
        seed = DEFAULT_SEED if settings.seed is None else settings.seed
        return StoryOutput(images, [shot.prompt.text for shot in shots], portraits, seed)


@dataclass
class _Progress:
    """Shows the portraits and the scenes on one bar, and tells the caller how far they are."""

    bar: Any
    pictures: int
    callback: StepCallback | None
    _finished: int = 0
    _share: float = 0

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
        return self.callback and self.callback(
            pipe, step, timestep, tensors | {"progress": self._share}
        )
