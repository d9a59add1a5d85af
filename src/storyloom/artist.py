"""The work that needs a model: drawing a project's scenes, retakes and auditions."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cached_property, partial
from importlib.metadata import version

from PIL.Image import Image

from storyloom.backbones.backbone import Backbone
from storyloom.backbones.hardware import choose_device, choose_dtype, warn_if_slow
from storyloom.backbones.source import locate
from storyloom.conditioning.plan import plan
from storyloom.conditioning.shot import Shot, Variation
from storyloom.errors import StoryloomError
from storyloom.pipeline import draw_shot
from storyloom.project.model import ModelInfo, fingerprint, public_name
from storyloom.project.project import Project
from storyloom.project.take import Recipe, encode
from storyloom.story import Story
from storyloom.story.settings import DEFAULT_MODEL

Progress = Callable[[Sequence[str]], AbstractContextManager[Callable[[int, int, int], None]]]
"""Given the names of the pictures to draw, yields a function of picture, step and steps."""


class Artist:
    """A model at work. Its weights load only when there is something to draw."""

    def __init__(
        self,
        model: str | None,
        device: str | None,
        dtype: str | None,
        say: Callable[[str], None],
        progress: Progress,
    ) -> None:
        self.device = choose_device(device)
        self._dtype = choose_dtype(dtype, self.device)
        self._source = locate(model or DEFAULT_MODEL)
        self._say, self._progress = say, progress
        name, card = self._source.name, self._source.card
        self.model = ModelInfo(name=name, fingerprint=fingerprint(name), defaults=card.defaults)

    def plan(self, story: Story) -> list[Shot]:
        return plan(story, self._source.card, story.settings.chosen_method())

    def draw(self, project: Project, shots: Sequence[Shot]) -> int:
        """Draw what is missing or stale, and say how many that was."""
        project.recover()
        indices = [k for k, state in enumerate(project.scenes) if state.needs_drawing]
        jobs = [(f"scene {k + 1}/{len(shots)}", shots[k]) for k in indices]
        for index, (image, recipe) in zip(indices, self.pictures(jobs), strict=True):
            project.add(index, encode(image, recipe), recipe)
        return len(indices)

    def retake(self, project: Project, index: int, shot: Shot, takes: int, strength: float) -> None:
        first = project.next_take(index)
        jobs = []
        for number in range(first, first + takes):
            # Hashed, so that it is never the scene's own seed.
            digest = hashlib.sha256(f"{shot.sampling.seed} {number}".encode()).digest()
            variation = Variation(seed=int.from_bytes(digest[:4]), strength=strength)
            varied = shot.model_copy(update={"variation": variation})
            jobs.append((f"scene {index + 1}, take {number}", varied))
        for image, recipe in self.pictures(jobs):
            project.add(index, encode(image, recipe), recipe)

    def panels(self, jobs: Sequence[tuple[str, Shot]]) -> list[tuple[Image, str]]:
        """Named shots, drawn and made small for a sheet."""
        panels = []
        for (name, _), (image, _) in zip(jobs, self.pictures(jobs), strict=True):
            image.thumbnail((320, 320))
            panels.append((image, name))
        return panels

    def pictures(self, jobs: Sequence[tuple[str, Shot]]) -> Iterator[tuple[Image, Recipe]]:
        """Draw named shots one at a time, so that none waits in memory."""
        if not jobs:
            return
        warn_if_slow([shot for _, shot in jobs], self._source.card, self.device)
        backbone = self.backbone
        with self._progress([name for name, _ in jobs]) as advance:
            for number, (name, shot) in enumerate(jobs):
                try:
                    image = draw_shot(backbone, shot, partial(advance, number))
                except StoryloomError as error:
                    raise StoryloomError(f"{name}: {error}") from error
                yield image, self._recipe(shot)

    @cached_property
    def backbone(self) -> Backbone:
        self._say(f"Loading {self.model.name} on {self.device} in {self.dtype_name}")
        return Backbone(self._source.load(self.device, self._dtype))

    @property
    def dtype_name(self) -> str:
        return str(self._dtype).removeprefix("torch.")

    def _recipe(self, shot: Shot) -> Recipe:
        return Recipe(
            shot=shot,
            model=public_name(self.model.name),
            fingerprint=self.model.fingerprint,
            scheduler=type(self.backbone.pipe.scheduler).__name__,
            device=self.device.type,
            dtype=self.dtype_name,
            versions=_VERSIONS,
        )


_VERSIONS = {name: version(name) for name in ("storyloom", "diffusers", "transformers", "torch")}
