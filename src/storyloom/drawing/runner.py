"""Plans and draws with one back end, and reports the progress."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from PIL.Image import Image

from storyloom.backends.backend import Backend, Drawn, Options
from storyloom.backends.registry import open_backend
from storyloom.errors import StoryloomError
from storyloom.files.digests import Digests
from storyloom.methods import Method
from storyloom.planning.checks import check_plan
from storyloom.planning.plan import Plan, plan_story
from storyloom.planning.shot import Shot
from storyloom.project.model_info import ModelInfo, requested_settings
from storyloom.story import Settings, Story

Advance = Callable[[int, int, int], None]
"""Called with a picture's index, its steps done, and its steps in all."""
Progress = Callable[[Sequence[str]], AbstractContextManager[Advance]]
"""Given the names of the pictures to draw, opens a display of their progress."""


def no_progress(names: Sequence[str]) -> AbstractContextManager[Advance]:
    return nullcontext(lambda *_: None)


@dataclass(frozen=True)
class Runner:
    backend: Backend
    progress: Progress = no_progress

    @classmethod
    def open(
        cls,
        settings: Settings,
        options: Options | None = None,
        recorded: ModelInfo | None = None,
        progress: Progress = no_progress,
    ) -> Self:
        """`recorded` is what a project last saw of its model. Its hub commits are kept."""
        digests = Digests(recorded.digests if recorded else None)
        return cls(open_backend(settings, digests, options or Options()), progress)

    @property
    def model_info(self) -> ModelInfo:
        return ModelInfo(
            capabilities=self.backend.capabilities,
            digests=self.backend.digests.known,
            requested=requested_settings(self.backend.settings),
        )

    def plan(self, story: Story, method: Method | None = None) -> Plan:
        """Raises for what cannot be drawn, and warns of what is doubtful. It loads no weights."""
        plan = plan_story(story, self.backend.capabilities, method)
        check_plan(plan)
        return self.backend.prepare(plan)

    def render(
        self,
        named_shots: Sequence[tuple[str, Shot]],
        pictures: Mapping[str, Image],
        later: Sequence[Shot] = (),
    ) -> Iterator[Drawn]:
        """Yields the pictures one at a time. The names are for progress and errors.

        `later` are shots that a later call will render.
        """
        if not named_shots:
            return
        self.backend.start([shot for _, shot in named_shots], later)
        with self.progress([name for name, _ in named_shots]) as advance:
            for index, (name, shot) in enumerate(named_shots):
                try:
                    drawn = self.backend.draw(shot, pictures, partial(advance, index))
                except StoryloomError as error:
                    raise error.at(replace(error.problem.where, label=name)) from error
                yield drawn
