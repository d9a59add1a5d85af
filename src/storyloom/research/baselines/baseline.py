"""What the trained methods have in common."""

from abc import ABC, abstractmethod
from typing import ClassVar

from PIL.Image import Image

from storyloom.backends.diffusers.spec import Feature
from storyloom.drawing.runner import LazyRunner
from storyloom.errors import Problem, StoryloomError, warn_of, warnings_to
from storyloom.files.record import Record
from storyloom.planning.shot import Shot
from storyloom.story import Story


class Baseline(Record, ABC):
    """Its fields are its settings."""

    verified: ClassVar[str]
    """How it was checked, as the results table says."""

    def draw(self, story: Story, runner: LazyRunner) -> list[Image]:
        """Returns a picture for each scene. The story's method must be `plain`."""
        warnings: list[Problem] = []
        if Feature.TEXTUAL_INVERSION not in runner.spec.features:
            raise StoryloomError(f"This method needs SDXL or SD 1.5, not {runner.spec.family}.")
        with warnings_to(warnings.append):
            images = self._draw(story, runner)
        for message in warnings:
            if "`portrait` has no effect" not in str(message):  # it has, with these methods
                warn_of(message)
        return images

    @abstractmethod
    def _draw(self, story: Story, runner: LazyRunner) -> list[Image]: ...


def rendered(runner: LazyRunner, shots: list[Shot]) -> list[Image]:
    labelled = [(f"picture {number}", shot) for number, shot in enumerate(shots, 1)]
    return list(runner.render(labelled, {}))
