"""What the trained methods have in common."""

from abc import ABC, abstractmethod
from typing import ClassVar

from PIL.Image import Image

from storyloom.backends.backend import Drawn
from storyloom.backends.diffusers.backend import DiffusersBackend, local_backend
from storyloom.backends.diffusers.spec import Feature
from storyloom.drawing.runner import Runner
from storyloom.drawing.tasks import Task
from storyloom.errors import Problem, StoryloomError, warn_of, warnings_to
from storyloom.files.record import Record
from storyloom.planning.problems import PlanProblem
from storyloom.planning.shot import Shot
from storyloom.story import Story


class Baseline(Record, ABC):
    """Its fields are its settings."""

    verified: ClassVar[str]
    """How it was checked, as the results table says."""

    def draw(self, story: Story, runner: Runner) -> list[Image]:
        """Returns a picture for each scene. The story's method must be `plain`."""
        warnings: list[Problem] = []
        spec = backend_of(runner).spec
        if Feature.TEXTUAL_INVERSION not in spec.features:
            raise StoryloomError(f"This method needs SDXL or SD 1.5, not {spec.family}.")
        with warnings_to(warnings.append):
            images = self._draw(story, runner)
        for problem in warnings:
            if problem.kind is not PlanProblem.UNUSED_PORTRAIT:  # these methods do use it
                warn_of(problem)
        return images

    @abstractmethod
    def _draw(self, story: Story, runner: Runner) -> list[Image]: ...


def backend_of(runner: Runner) -> DiffusersBackend:
    return local_backend(runner.backend, "A trained method")


def rendered(runner: Runner, shots: list[Shot]) -> list[Image]:
    drawn: list[Drawn] = []
    numbered = enumerate(shots, 1)
    runner.render([Task(f"picture {number}", shot, {}, drawn.append) for number, shot in numbered])
    return [picture.image for picture in drawn]
