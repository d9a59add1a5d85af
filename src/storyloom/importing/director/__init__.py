"""Has a language model read a story, and propose its cast and prompts."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from storyloom.story.editing.story_yaml import Data


@dataclass(frozen=True)
class Directed:
    data: Data
    """The story, with each of the model's values marked as `proposed`."""
    notes: Sequence[str]
    """Sentences for the summary."""


class Director:
    def page_turns(self, pieces: Sequence[str], count: int) -> list[int]:
        """See `ChooseTurns`."""
        raise NotImplementedError

    def direct(self, data: Data, file: Path) -> Directed:
        """Proposes values in place of those that are marked as `guessed`."""
        raise NotImplementedError
