"""Finds which of an encoder's rows belong to which part of a prompt."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from storyloom.backends.diffusers.text.tokens import Tokenizer
from storyloom.methods.spans import Spans
from storyloom.planning.prompt import Prompt
from storyloom.story.emphasis import Words


@dataclass(frozen=True)
class TokenRows:
    """A prompt as one encoder reads it, in one chunk or several.

    Cross-attention does not depend on the order of its keys. So the rows are arranged as if there
    were one long chunk: a start, all the text, and every chunk's end and padding. The other
    chunks' start rows come last, and are in no span.
    """

    tokenizer: Tokenizer
    prompt: Prompt
    chunks: tuple[Words, ...]

    @cached_property
    def counts(self) -> list[int]:
        """How many tokens each chunk has."""
        return [self.tokenizer.count(chunk.text) for chunk in self.chunks]

    @property
    def capacity(self) -> int:
        return len(self.chunks) * self.tokenizer.limit

    @property
    def is_cut(self) -> bool:
        return sum(self.counts) > self.capacity

    @property
    def spans(self) -> Spans:
        """Spans come from character offsets, so that repeated words cannot mislead them."""
        rows = self._rows_at(self.prompt.edges)
        identity, *scenes = (slice(start, stop) for start, stop in pairwise(rows))
        length = self.tokenizer.length
        before = self.tokenizer.tokens_before
        stop = length + (len(self.chunks) - 1) * (length - before)
        return Spans(identity, tuple(scenes), slice(rows[-1], stop))

    def rows(self, start: int, stop: int) -> range:
        """The rows of the tokens that begin between these offsets into the prompt as typed."""
        return range(*self._rows_at([start, stop]))

    @property
    def order(self) -> list[int]:
        """For each row, its number when the chunks' rows are put one after another."""
        length = self.tokenizer.length
        before = self.tokenizer.tokens_before
        starts: list[int] = []
        texts: list[int] = []
        ends: list[int] = []
        for number, count in enumerate(self.counts):
            rows = range(number * length, (number + 1) * length)
            starts += rows[:before]
            texts += rows[before : before + count]
            ends += rows[before + count :]
        return [*starts[:before], *texts, *ends, *starts[before:]]

    def weights(self, chunk: Words) -> Iterator[tuple[slice, float]]:
        """Each stretch of that chunk's own rows whose weight is not 1, and that weight."""
        for start, stop, weight in chunk.weighted():
            first, last = self.tokenizer.tokens_up_to(chunk.text, [start, stop])
            before = self.tokenizer.tokens_before
            yield slice(before + first, before + last), weight

    def _rows_at(self, offsets: list[int]) -> list[int]:
        by_chunk = []
        for chunk in self.chunks:
            in_chunk = [bisect_left(chunk.origins, offset) for offset in offsets]
            by_chunk.append(self.tokenizer.tokens_up_to(chunk.text, in_chunk))
        by_offset = zip(*by_chunk, strict=True)
        return [self.tokenizer.tokens_before + sum(counts) for counts in by_offset]
