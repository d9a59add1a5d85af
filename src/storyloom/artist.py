"""The work that needs a model: drawing a project's scenes and retakes."""

import gc
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from contextvars import copy_context
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.metadata import version

import torch
from PIL.Image import Image

from storyloom.backbones.backbone import Backbone
from storyloom.backbones.gathering import gather
from storyloom.backbones.hardware import choose_device, choose_dtype, warn_if_slow
from storyloom.backbones.loading import Needs, load
from storyloom.backbones.source import locate
from storyloom.conditioning.casting import (
    drawing_order,
    portrait_shot,
    takes_wanted,
    with_pictures,
)
from storyloom.conditioning.plan import plan
from storyloom.conditioning.shot import Shot
from storyloom.contents import Contents
from storyloom.easel import Easel
from storyloom.errors import StoryloomError, warn
from storyloom.pictures import open_picture
from storyloom.project.model import ModelInfo, Reading, asked_of, fingerprint, public_name
from storyloom.project.portraits import given_portraits
from storyloom.project.project import Project, Which
from storyloom.project.take import Recipe, encode
from storyloom.story import Settings, Story
from storyloom.story.settings import LOADED

Jobs = Sequence[tuple[str, Shot]]
"""Shots, each with a name for progress and messages."""
Progress = Callable[[Sequence[str]], AbstractContextManager[Callable[[int, int, int], None]]]
"""Given the names of the pictures to draw, yields a function of picture, step and steps."""


def _unseen(_: Sequence[str]) -> AbstractContextManager[Callable[[int, int, int], None]]:
    return nullcontext(lambda *_: None)


@dataclass(frozen=True)
class _Loaded:
    backbone: Backbone
    easel: Easel
    memory: str


@dataclass
class Rack:
    """Keeps the model last loaded, for the next artist who would load the same."""

    key: object = None
    loaded: _Loaded | None = None


class Artist:
    """A model at work. Its weights load only when there is something to draw."""

    def __init__(
        self,
        settings: Settings,
        device: str | None,
        dtype: str | None,
        pins: Mapping[str, str] | None = None,
        say: Callable[[str], None] = lambda _: None,
        progress: Progress = _unseen,
        rack: Rack | None = None,
    ) -> None:
        """`pins` are the digests that a project last saw, which keep hub ids at their commits."""
        self.device, self._contents = choose_device(device), Contents(pins)
        self.source = source = locate(settings, self._contents)
        self._dtype = choose_dtype(dtype, self.device, source.family.half)
        self._say, self._progress, self._needs = say, progress, Needs()
        self._rack = rack or Rack()
        self.fingerprint = fingerprint(settings, self._contents, source.reading)
        if source.preset and not settings.preset:
            say(f"Using the {source.preset} preset. To draw without it: --preset none")

    @property
    def model(self) -> ModelInfo:
        name, defaults = self.source.settings.model_name, self.source.card.defaults
        reading = Reading(asked=asked_of(self.source.settings), found=self.source.reading)
        return ModelInfo(
            name=name, defaults=defaults, digests=self._contents.known, reading=reading
        )

    def plan(self, story: Story) -> list[Shot]:
        self._needs = gather(story, self.source.card, self.source.finder)
        return plan(story, self.source.card, story.settings.chosen_method(), self._contents)

    def draw(self, project: Project, shots: Sequence[Shot], takes: int = 1) -> list[Which]:
        """Draw what is missing or stale, until each scene has that many takes, and list it."""
        story = project.story
        given_portraits(story, shots[0].method)  # a bad file is told before anything is drawn
        undrawn = [name for name, state in project.portraits.items() if state.needs_drawing]
        self._keep(project, [(name, self.portrait(story, name)) for name in undrawn], {})
        project.recover()
        shots, portraits = _cast(project, shots)
        jobs, wanted = list[tuple[Which, Shot]](), takes_wanted(story, takes)
        for index in drawing_order(story, shots[0].method):
            if not project.scenes[index].locked:
                have, first = len(project.fresh_takes(index)), project.next_take(index)
                more = (shots[index].retaken(first + k, 1) for k in range(wanted[index] - have))
                jobs += [(index, s if k + have else shots[index]) for k, s in enumerate(more)]
        self._keep(project, jobs, portraits)
        return [*undrawn, *(which for which, _ in jobs)]

    def retake(self, project: Project, which: Which, takes: int = 1, strength: float = 0.5) -> None:
        if project.state(which).locked:
            raise StoryloomError(f"{project.label(which)} is locked. Unlock it first.")
        planned, portraits = self.plan(project.story), dict[str, Image]()
        project.use(self.model)
        project.save()
        if isinstance(which, str):
            shot = self.portrait(project.story, which)
        else:
            cast = project.story.stagings[which].cast
            if names := [n for n, s in project.portraits.items() if n in cast and s.needs_drawing]:
                raise StoryloomError(
                    f"{project.label(names[0])} is {project.state(names[0]).status}. "
                    f"Run `storyloom draw {project.folder}` first."
                )
            shots, portraits = _cast(project, planned)
            shot = shots[which]
            if any(shot in other.leads for other in shots):
                warn("Later scenes attend to this one as its seed draws it, and not to a retake.")
        first = project.next_take(which)
        jobs = [(which, shot.retaken(number, strength)) for number in range(first, first + takes)]
        self._keep(project, jobs, portraits)

    def portrait(self, story: Story, name: str) -> Shot:
        return portrait_shot(story, name, self.source.card.defaults, self._contents)

    def pictures(
        self, jobs: Jobs, portraits: Mapping[str, Image]
    ) -> Iterator[tuple[Image, Recipe]]:
        """Draw named shots one at a time, so that none waits in memory."""
        if not jobs:
            return
        warn_if_slow([shot for _, shot in jobs], self.source.card, self.device)
        easel = self._loaded.easel
        with self._progress([name for name, _ in jobs]) as advance:
            for number, (name, shot) in enumerate(jobs):
                try:
                    image = easel.draw(shot, portraits, partial(advance, number))
                except StoryloomError as error:
                    raise StoryloomError(f"{name}: {error}") from error
                yield image, self._recipe(shot)

    @property
    def backbone(self) -> Backbone:
        return self._loaded.backbone

    @cached_property
    def _loaded(self) -> _Loaded:
        rack, source, settings = self._rack, self.source, self.source.settings
        key = (self.fingerprint, self._needs, settings.model_dump(include={*LOADED, "size"}))
        if rack.loaded is None or rack.key != key:
            rack.loaded = None  # there may be no room for two
            gc.collect()
            torch.cuda.empty_cache()
            self._say(f"Loading {self.model.name} on {self.device} in {self.dtype_name}")
            pipe, memory = load(source, self.device, self._dtype, self._needs)
            if memory != "full":
                self._say(f"Saving memory with --memory {memory}")
            backbone = Backbone(pipe, source.card, compile=bool(settings.compile))
            rack.key, rack.loaded = key, _Loaded(backbone, Easel(backbone), memory)
        rack.loaded.backbone.finder = source.finder
        return rack.loaded

    def _keep(
        self, project: Project, jobs: Sequence[tuple[Which, Shot]], portraits: Mapping[str, Image]
    ) -> None:
        total = len(project.scenes)
        named = [
            (f"scene {w + 1}/{total}" if isinstance(w, int) else project.label(w), s)
            for w, s in jobs
        ]

        def save(which: Which, image: Image, recipe: Recipe) -> None:
            project.add(which, encode(image, recipe), recipe)

        # Each is saved while the next is drawn, so that a GPU does not wait for the disk.
        saving: list[Future[None]] = []
        with ThreadPoolExecutor(1) as saver:
            for (which, _), drawn in zip(jobs, self.pictures(named, portraits), strict=True):
                if saving:
                    saving.pop().result()
                saving.append(saver.submit(copy_context().run, partial(save, which, *drawn)))
        for last in saving:
            last.result()

    @property
    def dtype_name(self) -> str:
        return str(self._dtype).removeprefix("torch.")

    def _recipe(self, shot: Shot) -> Recipe:
        return Recipe(
            shot=shot,
            model=public_name(self.source.settings.model_name),
            fingerprint=self.fingerprint,
            scheduler=type(self.backbone.pipe.scheduler).__name__,
            device=self.device.type,
            dtype=self.dtype_name,
            memory=self._loaded.memory,
            compile=bool(self.source.settings.compile),
            versions=_VERSIONS,
        )


def _cast(project: Project, shots: Sequence[Shot]) -> tuple[list[Shot], dict[str, Image]]:
    pictures = {name: open_picture(file) for name, file in project.portrait_files().items()}
    return with_pictures(project.story, shots, pictures)


_VERSIONS = {name: version(name) for name in ("storyloom", "diffusers", "transformers", "torch")}
