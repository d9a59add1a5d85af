"""Which of an encoder's rows belong to which part of a prompt."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

from storyloom.conditioning.prompt import Prompt, window


@dataclass(frozen=True)
class Spans:
    """CLIP has a start token first, and T5 none. `end` is the end token and all padding."""

    identity: slice
    scenes: tuple[slice, ...]
    end: slice


@dataclass(frozen=True)
class Tokenizer:
    """One encoder's tokenizer, with the rewriting that its pipeline does first."""

    backend: Any
    length: int
    """How many rows the encoder gives."""
    rewrite: Callable[[str], str] = str

    @property
    def limit(self) -> int:
        """How many tokens of text fit between the start and end tokens."""
        return int(self.length - self.backend.num_special_tokens_to_add())

    @property
    def known_words(self) -> frozenset[str] | None:
        """Every word the model was trained on, if it says."""
        words = self.backend.init_kwargs.get("known_words")
        added = (part for word in self.added_words for part in re.findall(r"[^\W_]+", word.lower()))
        return None if words is None else frozenset({*words, *added})

    @property
    def added_words(self) -> list[str]:
        """Those of textual inversions, without the tokens that carry their further vectors."""
        added = {t.content for t in self.backend.added_tokens_decoder.values() if not t.special}
        return sorted(word for word in added if re.sub(r"_\d+$", "", word) not in added - {word})

    @property
    def control_tokens(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.backend.bos_token, self.backend.eos_token)))

    def count(self, text: str) -> int:
        return len(self._starts(self._rewritten(text)))

    def spans(self, prompt: Prompt) -> Spans:
        """Spans from character offsets, so that repeated words cannot mislead them."""
        segments = [self._rewritten(segment) for segment in prompt.segments]
        starts = self._starts(" ".join(filter(None, segments)))
        edges = accumulate((len(segment) + bool(segment) for segment in segments), initial=0)
        first = self.backend.num_special_tokens_to_add() - 1
        rows = [first + min(bisect_left(starts, edge), self.limit) for edge in edges]
        identity, *scenes = (slice(a, b) for a, b in pairwise(rows))
        return Spans(identity, tuple(scenes), slice(rows[-1], self.length))

    def rows(self, text: str, start: int, stop: int) -> range:
        """The rows of the tokens that begin within those characters."""
        starts = self._starts(self._rewritten(text))
        first, last = (
            bisect_left(starts, len(self._rewritten(text[:edge]))) for edge in (start, stop)
        )
        return range(1 + first, 1 + last)

    def spelt(self, text: str) -> str:
        """With the words of textual inversions as they are registered, in whatever case typed."""
        words = {word.lower(): word for word in self.added_words}
        pattern = "|".join(map(re.escape, words)) or "(?!)"
        return re.sub(
            pattern, lambda match: words.get(match[0].lower(), match[0]), text, flags=re.I
        )

    def _rewritten(self, text: str) -> str:
        return self.rewrite(self.spelt(text))

    def _starts(self, text: str) -> list[int]:
        encoded = self.backend(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        # T5's tokens take in the space before them.
        return [start + text.startswith(" ", start) for start, _ in encoded["offset_mapping"]]


def abridged(prompt: Prompt, target: int, tokenizers: Sequence[Tokenizer]) -> tuple[Prompt, int]:
    """The scenes round `target` that these tokenizers have room for, and its place among them."""
    if not (tokenizers and prompt.scenes):
        return prompt, target
    room = [tokenizer.limit - tokenizer.count(prompt.identity) for tokenizer in tokenizers]
    costs = [[tokenizer.count(scene) for tokenizer in tokenizers] for scene in prompt.scenes]
    near = window(target, costs, room, len(costs))
    return Prompt(
        identity=prompt.identity, scenes=prompt.scenes[near.start : near.stop]
    ), target - near.start
