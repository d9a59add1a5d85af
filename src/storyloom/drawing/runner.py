"""Plans and renders lists of shots with one model, and loads its weights on first use."""

import gc
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.metadata import version

import torch
from PIL.Image import Image

from storyloom.backends.diffusers.backbone import Backbone
from storyloom.backends.diffusers.hardware import choose_device, choose_dtype, warn_if_slow
from storyloom.backends.diffusers.loading.adapters import RequiredAdapters, find_adapters
from storyloom.backends.diffusers.loading.pipeline import load
from storyloom.backends.diffusers.loading.resolver import FileResolver
from storyloom.backends.diffusers.loading.source import locate
from storyloom.backends.diffusers.renderer import ShotRenderer
from storyloom.backends.diffusers.schedulers import second_order_sampler
from storyloom.backends.diffusers.spec import ModelSpec
from storyloom.errors import StoryloomError
from storyloom.files.digests import Digests
from storyloom.planning.plan import plan
from storyloom.planning.portrait_shots import portrait_shot
from storyloom.planning.portraits import Portrait, Portraits
from storyloom.planning.shot import Shot
from storyloom.project.model_info import (
    DetectedSettings,
    ModelInfo,
    fingerprint,
    public_name,
    reading_inputs,
    requested_settings,
)
from storyloom.project.take import Recipe
from storyloom.story import Settings, Story
from storyloom.story.settings import LOAD_SETTINGS

Advance = Callable[[int, int, int], None]
"""Called with a picture's index, its steps done, and its steps in all."""
Progress = Callable[[Sequence[str]], AbstractContextManager[Advance]]
"""Given the names of the pictures to draw, opens a display of their progress."""

_VERSIONS = {name: version(name) for name in ("storyloom", "diffusers", "transformers", "torch")}


@dataclass
class ModelRunner:
    spec: ModelSpec
    resolver: FileResolver
    device: torch.device
    get_renderer: Callable[[], ShotRenderer]
    """It is called only when there is something to render."""
    progress: Progress

    def portrait_shot(self, portraits: Portraits, portrait: Portrait) -> Shot:
        return portrait_shot(portraits, portrait, self.spec.defaults, self.resolver.digests)

    def render(
        self,
        named_shots: Sequence[tuple[str, Shot]],
        pictures: Mapping[str, Image],
        later: Sequence[Shot] = (),
    ) -> Iterator[Image]:
        """Yields the pictures one at a time. The names are for progress and errors.

        `later` are shots that a later call will render, whose prompts can be encoded now.
        """
        if not named_shots:
            return
        shots = [shot for _, shot in named_shots]
        warn_if_slow(shots, self.spec, self.device)
        renderer = self.get_renderer()
        renderer.encode_first([*shots, *later])
        with self.progress([name for name, _ in named_shots]) as advance:
            for index, (name, shot) in enumerate(named_shots):
                try:
                    image = renderer.render(shot, pictures, partial(advance, index))
                except StoryloomError as error:
                    raise StoryloomError(f"{name}: {error}") from error
                yield image


@dataclass
class ModelCache:
    """Keeps the model last loaded, for the next runner that would load the same one."""

    key: object = None
    renderer: ShotRenderer | None = None
    memory: str = "full"


class LazyRunner(ModelRunner):
    """Finds the model that `settings` names, and loads its weights only when it must render."""

    def __init__(
        self,
        settings: Settings,
        device: str | None,
        dtype: str | None,
        recorded: ModelInfo | None = None,
        say: Callable[[str], None] = lambda _: None,
        progress: Progress = lambda _: nullcontext(lambda *_: None),
        cache: ModelCache | None = None,
    ) -> None:
        """`recorded` is what a project last saw. Its hub commits and its preset are kept."""
        chosen, digests = choose_device(device), Digests(recorded.digests if recorded else None)
        self.source = source = locate(settings, digests)
        super().__init__(source.spec, source.resolver, chosen, lambda: self.renderer, progress)
        self._dtype = choose_dtype(dtype, chosen, source.family.half_precision)
        self._say, self._adapters, self._cache = say, RequiredAdapters(), cache or ModelCache()
        self.fingerprint = fingerprint(settings, digests, source.detected_settings)
        if source.preset and not settings.preset:
            say(f"Using the {source.preset} preset. To draw without it: --preset none")

    @property
    def model_info(self) -> ModelInfo:
        settings = self.source.settings
        return ModelInfo(
            name=settings.model_name,
            defaults=self.spec.defaults,
            digests=self.resolver.digests.known,
            reading=DetectedSettings(
                asked=requested_settings(settings),
                found=self.source.detected_settings,
                inputs=reading_inputs(settings, self.resolver.digests),
            ),
        )

    @property
    def dtype_name(self) -> str:
        return str(self._dtype).removeprefix("torch.")

    def plan(self, story: Story) -> list[Shot]:
        """Plans the story, and notes which adapters to load with the model."""
        self._adapters = find_adapters(story, self.spec, self.resolver)
        method = story.settings.chosen_method(self.spec.defaults.method)
        return plan(story, self.spec, method, self.resolver.digests)

    @cached_property
    def renderer(self) -> ShotRenderer:
        """Loads the weights, unless the cache holds them."""
        cache, settings = self._cache, self.source.settings
        load_settings = settings.model_dump(include={*LOAD_SETTINGS, "size"})
        key = (self.fingerprint, self._adapters, load_settings)
        if cache.renderer and cache.key != key:  # there may be no room for two models
            cache.renderer = None
            gc.collect()
            torch.cuda.empty_cache()
        if cache.renderer is None:
            self._say(f"Loading {settings.model_name} on {self.device} in {self.dtype_name}")
            pipe, cache.memory = load(self.source, self.device, self._dtype, self._adapters)
            if cache.memory != "full":
                self._say(f"Saving memory with --memory {cache.memory}")
            backbone = Backbone(pipe, self.spec, compile=bool(settings.compile))
            cache.key, cache.renderer = key, ShotRenderer(backbone)
        cache.renderer.backbone.resolver = self.resolver
        return cache.renderer

    def recipe(self, shot: Shot) -> Recipe:
        """What a take records. Call it between renders, when the pipeline has its own scheduler."""
        scheduler = self.renderer.backbone.pipe.scheduler
        replacement = second_order_sampler(scheduler) if shot.sampling.fast else None
        return Recipe(
            shot=shot,
            model=public_name(self.source.settings.model_name),
            fingerprint=self.fingerprint,
            scheduler=replacement or type(scheduler).__name__,
            device=self.device.type,
            dtype=self.dtype_name,
            memory=self._cache.memory,
            compile=bool(self.source.settings.compile),
            versions=_VERSIONS,
            plugin=shot.method.plugin.info() if shot.method.plugin else None,
        )
