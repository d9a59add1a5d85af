"""One picture that is ready to draw, and how the progress of several is reported."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace

from PIL.Image import Image

from storyloom.backends.backend import Drawn
from storyloom.errors import StoryloomError
from storyloom.planning.shot import Shot

Advance = Callable[[int, int, int], None]
"""Called with a picture's index, its steps done, and its steps in all."""
Progress = Callable[[Sequence[str]], AbstractContextManager[Advance]]
"""Given the names of the pictures to draw, opens a display of their progress."""


def no_progress(names: Sequence[str]) -> AbstractContextManager[Advance]:
    return nullcontext(lambda *_: None)


@dataclass(frozen=True, eq=False)
class Task:
    label: str
    """What progress and errors call it."""
    shot: Shot
    pictures: Mapping[str, Image]
    """It is keyed by the digests that the shot holds."""
    keep: Callable[[Drawn], object]
    """It is called in another thread, and on a service in any order."""

    def named_in(self, error: StoryloomError) -> StoryloomError:
        return error.at(replace(error.problem.where, label=self.label))


@dataclass(frozen=True)
class Expected:
    """A picture that will be asked for, though its portraits may not be drawn yet."""

    shot: Shot
    references: int
    own_files: tuple[str, ...] = ()
    """The user's own files among those references."""
    is_certain: bool = True
    """It is False for a take that is drawn only if a vision model doubts those before it."""
