"""Estimates how many tokens a text takes, on the high side, since the tokenizer is not known."""

import math
from collections.abc import Iterable, Iterator

_SIXTHS = 6


def tokens_in(text: str) -> int:
    """Counts the text as a string in JSON."""
    return math.ceil(sum(map(_sixths_of, text)) / _SIXTHS)


def _sixths_of(character: str) -> int:
    if not character.isascii():
        # 1.5 tokens for a letter of Chinese or Hindi, and 1 for one of Russian or Arabic.
        return 3 * len(character.encode(errors="replace"))
    if character.isalpha() or character == " ":
        return 2
    return 12 if character in '"\\\n\t' else 6


def pieces_of(text: str, most_tokens: int) -> Iterator[str]:
    """Joined again, they are the text. Each ends at a space, if there is one near."""
    start = 0
    while start < len(text):
        stop = start
        sixths = 0
        while stop < len(text):
            sixths += _sixths_of(text[stop])
            if sixths > most_tokens * _SIXTHS and stop > start:
                stop = text.rfind(" ", max(start, stop - 30), stop) + 1 or stop
                break
            stop += 1
        yield text[start:stop]
        start = stop


def cut(text: str, most_tokens: int) -> str:
    return next(pieces_of(text, most_tokens), "")


def packed(costs: Iterable[int], most_tokens: int) -> list[range]:
    """Divides items with these costs into runs of indices that each fit."""
    runs: list[range] = []
    total = 0
    for index, cost in enumerate(costs):
        if runs and total + cost <= most_tokens:
            runs[-1] = range(runs[-1].start, index + 1)
            total += cost
        else:
            runs.append(range(index, index + 1))
            total = cost
    return runs
