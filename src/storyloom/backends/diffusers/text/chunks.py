"""Splits a prompt into chunks that CLIP can encode one at a time, where A1111 would."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

from storyloom.backends.diffusers.text.tokens import Tokenizer
from storyloom.errors import StoryloomError, excerpt
from storyloom.story.emphasis import Words

MAX_CHUNKS = 16
# A full chunk ends at its last comma, if at most this many tokens follow that comma.
_BACKTRACK = 20
# Only text without spaces is divided between letters. This many are always enough to fill a chunk.
_MOST_PIECES = 2000


def split(words: Words, tokenizers: Sequence[Tokenizer]) -> Iterator[Words]:
    """Yields at least one chunk. Each fits all the tokenizers, since their rows go side by side."""
    breaks = (bisect_left(words.origins, offset) for offset in words.breaks)
    edges = [0, *breaks, len(words.text)]
    parts = [_stripped(words[start:stop]) for start, stop in pairwise(edges)]
    with_text = [part for part in parts if part.text]
    if not with_text:
        yield parts[0]
    for rest in with_text:
        stop = _first_chunk_length(rest.text, tokenizers)
        while stop < len(rest.text):
            yield _stripped(rest[:stop])
            rest = _stripped(rest[stop:])
            stop = _first_chunk_length(rest.text, tokenizers)
        yield rest


def _first_chunk_length(text: str, tokenizers: Sequence[Tokenizer]) -> int:
    limit = tokenizers[0].limit

    def count(start: int, stop: int) -> int:
        return max(tokenizer.count(text[start:stop]) for tokenizer in tokenizers)

    def fitting_ends(pattern: str, most: int) -> list[int]:
        ends = [match.end() for match in islice(re.finditer(pattern, text, re.I), most)]
        if ends and count(0, ends[-1]) <= limit:
            return ends
        return ends[: bisect_left(ends, True, key=lambda end: count(0, end) > limit)]

    inversions = sorted(tokenizers[0].added_words, key=len, reverse=True)
    unit = "|".join([*map(re.escape, inversions), r"\S"])  # an inversion's word is never divided
    word = rf"(?:{unit})+?(?:(?<=,)(?=\w)|\s+|$)"
    ends = fitting_ends(word, 2 * limit) or fitting_ends(unit, _MOST_PIECES)
    if not ends:
        if text:
            name = excerpt(text.split()[0])
            raise StoryloomError(f"The embedding {name} has more vectors than the limit, {limit}.")
        return 0
    comma = max((end for end in ends if text[:end].rstrip().endswith(",")), default=0)
    is_full = ends[-1] < len(text)
    if is_full and comma and count(comma, ends[-1]) <= _BACKTRACK:
        return comma
    return ends[-1]


def _stripped(words: Words) -> Words:
    start = len(words.text) - len(words.text.lstrip())
    stop = len(words.text.rstrip())
    return words[start:stop]
