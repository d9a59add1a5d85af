"""Finds which of an encoder's rows belong to which part of a prompt."""

import re
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

from storyloom.methods.spans import Spans
from storyloom.planning.prompt import Prompt, window


@dataclass(frozen=True, eq=False)
class Tokenizer:
    """One text encoder's tokenizer, as its pipeline uses it."""

    encoder: str
    """The encoder's name in messages."""
    backend: Any
    length: int
    """How many rows the encoder gives."""
    tokens_before: int
    tokens_after: int
    """How many tokens the pipeline puts before and after the text."""
    expand_inversions: Callable[[str], str] | None = None
    """Writes out every token of each textual inversion, if the encoder takes those."""

    @property
    def limit(self) -> int:
        """How many tokens of text fit."""
        return self.length - self.tokens_before - self.tokens_after

    @property
    def known_words(self) -> frozenset[str] | None:
        """Every word that the model was trained on, if its tokenizer lists them."""
        words = self.backend.init_kwargs.get("known_words")
        added = (part for word in self.added_words for part in re.findall(r"[^\W_]+", word.lower()))
        return None if words is None else frozenset({*words, *added})

    @property
    def added_words(self) -> list[str]:
        """The words of textual inversions, without the tokens that carry their further vectors."""
        tokens = self.backend.added_tokens_decoder.values() if self.expand_inversions else ()
        added = {token.content for token in tokens if not token.special}
        return sorted(word for word in added if re.sub(r"_\d+$", "", word) not in added - {word})

    @property
    def control_tokens(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.backend.bos_token, self.backend.eos_token)))

    def count(self, text: str) -> int:
        return len(self._token_starts(self._as_tokenized(text)))

    def spans(self, prompt: Prompt) -> Spans:
        """Spans come from character offsets, so that repeated words cannot mislead them."""
        segments = [self._as_tokenized(segment) for segment in prompt.segments]
        starts = self._token_starts(" ".join(filter(None, segments)))
        edges = accumulate((len(segment) + bool(segment) for segment in segments), initial=0)
        rows = [self.tokens_before + min(bisect_left(starts, edge), self.limit) for edge in edges]
        identity, *scenes = (slice(a, b) for a, b in pairwise(rows))
        return Spans(identity, tuple(scenes), slice(rows[-1], self.length))

    def rows(self, text: str, start: int, stop: int) -> range:
        """The rows of the tokens that begin between characters `start` and `stop`."""
        starts = self._token_starts(self._as_tokenized(text))
        edges = (len(self._as_tokenized(text[:edge])) for edge in (start, stop))
        first, last = (bisect_left(starts, edge) for edge in edges)
        return range(self.tokens_before + first, self.tokens_before + last)

    def respelt(self, text: str) -> str:
        """`text` with each textual inversion's word in the case that it is registered in."""
        words = {word.lower(): word for word in self.added_words}
        pattern = "|".join(map(re.escape, words)) or "(?!)"
        return re.sub(pattern, lambda hit: words.get(hit[0].lower(), hit[0]), text, flags=re.I)

    def _as_tokenized(self, text: str) -> str:
        return (self.expand_inversions or str)(self.respelt(text))

    def _token_starts(self, text: str) -> list[int]:
        encoded = self.backend(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        # Some tokenizers' tokens include the space before them.
        return [start + text.startswith(" ", start) for start, _ in encoded["offset_mapping"]]


def shorten_window(prompt: Prompt, target: int, tokenizers: list[Tokenizer]) -> tuple[Prompt, int]:
    """The prompt with as many scenes round `target` as fit these tokenizers, and the new target."""
    if not (tokenizers and prompt.scenes):
        return prompt, target
    room = [tokenizer.limit - tokenizer.count(prompt.identity) for tokenizer in tokenizers]
    costs = [[tokenizer.count(scene) for tokenizer in tokenizers] for scene in prompt.scenes]
    near = window(target, costs, room, len(costs))
    scenes = prompt.scenes[near.start : near.stop]
    return Prompt(identity=prompt.identity, scenes=scenes), target - near.start
