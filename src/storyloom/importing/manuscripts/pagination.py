"""Divides a manuscript into a given number of pages."""

import math
import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from storyloom.errors import StoryloomError, counted
from storyloom.importing.manuscripts.passages import (
    Page,
    cut_group,
    is_wordless,
    pieces_of,
    source_of,
    words_of,
)
from storyloom.importing.sentences import sentence_starts

ChooseTurns = Callable[[Sequence[str], int], list[int]]
"""Given the pieces of a text that no page may part, and a number of pages, returns the index of
the piece that each page begins with. The first is 0, and they rise."""

_WORDS_AROUND_TURN = 12
_FURTHEST_MOVE = 500
"""How many words a revision may add to a page or cut from it, with its turn still found."""
_RECOGNISED = 0.35


@dataclass(frozen=True)
class PageTurns:
    """Where to divide prose into a given number of pages, if not by length alone."""

    choose: ChooseTurns | None = None
    earlier: Sequence[str] = ()
    """The `page_starts` of an earlier import. They come before `choose`."""


def into_pages(groups: Sequence[Page], count: int, turns: PageTurns) -> tuple[list[Page], str]:
    """Returns the pages, and a sentence that says how they were divided."""
    divided = f"Divided the text into {counted(count, 'page')}"
    smallest = pieces_of(groups, "couplet")
    if count > len(smallest):
        raise StoryloomError(
            f"The text can be divided into at most {counted(len(smallest), 'piece')}, too few for "
            f"{count} pages. No sentence, couplet or quotation is split."
        )
    if len(turns.earlier) == count:
        starts = _earlier_starts(smallest, turns.earlier)
        if starts:
            return _cut(smallest, starts), f"{divided}, which turn where they did before."
    pieces = pieces_of(groups, "stanza")
    if count > len(pieces):
        pieces = pieces_of(groups, "sentence")
    if count > len(pieces):
        pieces = smallest
    sentence = f"{divided} of about equal length."
    if turns.choose:
        starts = turns.choose([source_of(piece) for piece in pieces], count)
        if _are_valid(starts, count, len(pieces)):
            return _cut(pieces, starts), f"{divided}, where the language model chose."
        sentence += " The language model's page turns could not be used."
    return _cut(pieces, _starts_around_wordless(pieces, count)), sentence


def _cut(pieces: Sequence[Page], starts: Sequence[int]) -> list[Page]:
    pages = []
    for start, stop in pairwise([*starts, len(pieces)]):
        pages.append([passage for piece in pieces[start:stop] for passage in piece])
    return pages


def _are_valid(starts: Sequence[int], count: int, piece_count: int) -> bool:
    if len(starts) != count or not all(isinstance(start, int) for start in starts):
        return False
    return starts[0] == 0 and all(one < other for one, other in pairwise([*starts, piece_count]))


def turn_words(page: Page) -> str:
    """What a revision needs to find this page again: its words, from its start to its end."""
    return " ".join(_words(page))


def _words(page: Page) -> list[str]:
    text = words_of(page).text or source_of(page)
    return re.findall(r"[\u0e00-\u0eff\u3040-\u9fff]|\w+", text.casefold())


def _earlier_starts(pieces: Sequence[Page], earlier: Sequence[str]) -> list[int] | None:
    """Finds each turn by the words on both sides of it. Returns None if most are gone."""
    words_in_pieces = [_words(piece) for piece in pieces]
    words = [word for piece in words_in_pieces for word in piece]
    offsets = list(accumulate(map(len, words_in_pieces), initial=0))
    starts = [0]
    lost = 0
    for ending, beginning in pairwise(page.split() for page in earlier):
        expected = offsets[starts[-1]] + len(ending)
        latest = len(pieces) - len(earlier) + len(starts)
        latest = min(latest, max(starts[-1] + 1, bisect_left(offsets, expected + _FURTHEST_MOVE)))
        ending = ending[-_WORDS_AROUND_TURN:]
        beginning = beginning[:_WORDS_AROUND_TURN]
        likeness = {}
        distance = {}
        for start in range(starts[-1] + 1, latest + 1):
            offset = offsets[start]
            before = words[max(0, offset - len(ending)) : offset]
            after = words[offset : offset + len(beginning)]
            likeness[start] = (
                _agreement(before[::-1], ending[::-1]) + _agreement(after, beginning)
            ) / 2
            distance[start] = abs(offset - expected)
        nearest_first = sorted(distance, key=distance.__getitem__)
        best = max(nearest_first, key=likeness.__getitem__)
        if likeness[best] < _RECOGNISED:
            lost += 1
            best = nearest_first[0]
        starts.append(best)
    return starts if 2 * lost < len(earlier) else None


def _agreement(words: list[str], earlier: list[str]) -> float:
    """From 0 to 1. Both lists start at a turn, and a word counts for more in its old place."""
    in_place = sum(one == other for one, other in zip(words, earlier, strict=False))
    present = sum(word in words for word in earlier)
    return (in_place + present) / (2 * len(earlier) or 1)


def _starts_around_wordless(pieces: Sequence[Page], count: int) -> list[int]:
    """A wordless picture has a page to itself, if there are enough pages."""
    edges = {0, len(pieces)}
    for index, piece in enumerate(pieces):
        if is_wordless(piece):
            edges |= {index, index + 1}
    parts = list(pairwise(sorted(edges)))
    if len(parts) > count:
        return _equal_starts(pieces, count)
    lengths = {part: sum(map(_length, pieces[slice(*part)])) for part in parts}
    shares = dict.fromkeys(parts, 1)
    for _ in range(count - len(parts)):
        divisible = [(start, stop) for start, stop in parts if shares[start, stop] < stop - start]
        fullest = max(divisible, key=lambda part: lengths[part] / shares[part])
        shares[fullest] += 1
    starts = []
    for (start, stop), share in shares.items():
        starts += [start + offset for offset in _equal_starts(pieces[start:stop], share)]
    return starts


def _length(piece: Page) -> int:
    return sum(len(passage.text) for passage in piece)


def _equal_starts(pieces: Sequence[Page], count: int) -> list[int]:
    """Prefers a turn between paragraphs, where there is one near."""
    offsets = list(accumulate(map(_length, pieces), initial=0))
    starts = [0]
    for pages_left in range(count, 1, -1):
        share = (offsets[-1] - offsets[starts[-1]]) / pages_left
        ideal = offsets[starts[-1]] + share
        earliest = starts[-1] + 1
        latest = len(pieces) - pages_left + 1
        latest = min(latest, max(earliest, bisect_left(offsets, ideal + share)))
        costs = {}
        for start in range(earliest, latest + 1):
            costs[start] = abs(offsets[start] - ideal)
            if not pieces[start][0].starts_paragraph:
                costs[start] += 0.45 * share
        starts.append(min(costs, key=costs.__getitem__))
    return starts


def within_length(page: Page, most: int) -> list[Page]:
    """Divides a page that is longer than a caption may be, even inside a quotation."""
    words = words_of(page)
    length = len(words) if len(words) > most else len(words.as_markdown())
    if length <= most:
        return [page]
    pieces = [
        piece for passage in page for piece in cut_group([passage], _line_and_sentence_starts)
    ]
    count = min(math.ceil(length / (0.6 * most)), len(pieces))
    if count == 1:
        raise StoryloomError(f"A sentence is over {most} characters long: {words.text[:40]!r}...")
    shorter_pages = _cut(pieces, _equal_starts(pieces, count))
    return [part for shorter in shorter_pages for part in within_length(shorter, most)]


def _line_and_sentence_starts(text: str) -> list[int]:
    line_starts = [match.end() for match in re.finditer(r"\n(?=.)", text)]
    return sorted({*line_starts, *sentence_starts(text)})
