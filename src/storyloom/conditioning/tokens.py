"""Which of an encoder's rows belong to which part of a prompt."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

from storyloom.conditioning.prompt import Prompt


@dataclass(frozen=True)
class Spans:
    """Row 0 is the start token. `end` is the end token and all padding."""

    identity: slice
    scenes: tuple[slice, ...]
    end: slice


@dataclass(frozen=True)
class Tokenizer:
    """One encoder's tokenizer, with the rewriting that its pipeline does first."""

    backend: Any
    rewrite: Callable[[str], str] = str

    @property
    def limit(self) -> int:
        """How many tokens of text fit between the start and end tokens."""
        return int(self.backend.model_max_length - self.backend.num_special_tokens_to_add())

    @property
    def known_words(self) -> frozenset[str] | None:
        """Every word the model was trained on, if it says."""
        words = self.backend.init_kwargs.get("known_words")
        return None if words is None else frozenset(words)

    @property
    def control_tokens(self) -> tuple[str, ...]:
        return (self.backend.bos_token, self.backend.eos_token)

    def count(self, text: str) -> int:
        return len(self._starts(self.rewrite(text)))

    def spans(self, prompt: Prompt) -> Spans:
        """Spans from character offsets, so that repeated words cannot mislead them."""
        segments = [self.rewrite(segment) for segment in prompt.segments]
        starts = self._starts(" ".join(segments))
        edges = accumulate((len(segment) + 1 for segment in segments), initial=0)
        rows = [1 + bisect_left(starts, edge) for edge in edges]
        identity, *scenes = (slice(a, b) for a, b in pairwise(rows))
        return Spans(identity, tuple(scenes), slice(rows[-1], self.backend.model_max_length))

    def rows(self, text: str, start: int, stop: int) -> range:
        """The rows of the tokens that begin within those characters."""
        starts = self._starts(self.rewrite(text))
        first, last = (
            bisect_left(starts, len(self.rewrite(text[:edge]))) for edge in (start, stop)
        )
        return range(1 + first, 1 + last)

    def _starts(self, text: str) -> list[int]:
        encoded = self.backend(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        return [start for start, _ in encoded["offset_mapping"]]
