"""Divides a manuscript into pages of about equal length."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

from sentencex import segment

from storyloom.errors import StoryloomError
from storyloom.story.text import with_plain_spaces

ChooseTurns = Callable[[Sequence[str], int], list[int]]
"""Given the pieces of a text that no page may part, and a number of pages, returns the index of
the piece that each page begins with. The first is 0, and they rise."""


@dataclass(frozen=True)
class PageTurns:
    """Where to divide prose into a given number of pages, if not by length alone."""

    choose: ChooseTurns | None = None
    earlier: Sequence[str] = ()
    """The `page_starts` of an earlier import. They come before `choose`."""


def sentences(paragraph: str) -> list[str]:
    """Joined again, they are the paragraph. A line of verse counts as a sentence."""
    found: list[str] = []
    for line in paragraph.splitlines(keepends=True):
        for piece in _segments(line):
            if found and not any(map(str.isalnum, piece)):
                found[-1] += piece
            else:
                found.append(piece)
    return found


def _segments(line: str) -> list[str]:
    plain = with_plain_spaces(line)
    pieces = [str(piece) for piece in segment("en", plain)]
    if "".join(pieces) != plain:
        return [line]
    offsets = accumulate(map(len, pieces), initial=0)
    return [line[start:stop] for start, stop in pairwise(offsets)]


class _Sentence(NamedTuple):
    paragraph: int
    text: str


def into_pages(paragraphs: Sequence[str], count: int) -> list[list[str]]:
    """Breaks between sentences, and between paragraphs where such a break is near."""
    pieces = [
        _Sentence(index, text)
        for index, paragraph in enumerate(paragraphs)
        for text in sentences(paragraph)
    ]
    if count > len(pieces):
        raise StoryloomError(f"There are only {len(pieces)} sentences, too few for {count} pages.")
    pages = []
    for start, stop in pairwise([*_page_starts(pieces, count), len(pieces)]):
        page: dict[int, str] = {}
        for paragraph, text in pieces[start:stop]:
            page[paragraph] = page.get(paragraph, "") + text
        pages.append([text.strip() for text in page.values()])
    return pages


def _page_starts(pieces: list[_Sentence], count: int) -> list[int]:
    offsets = [0, *accumulate(len(piece.text) for piece in pieces)]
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
            if pieces[start - 1].paragraph == pieces[start].paragraph:
                costs[start] += 0.45 * share
        starts.append(min(costs, key=costs.__getitem__))
    return starts


def within_length(page: list[str], most: int) -> list[list[str]]:
    """Divides a page that is longer than a caption may be."""
    length = len("\n\n".join(page))
    if length <= most:
        return [page]
    sentence_count = sum(len(sentences(paragraph)) for paragraph in page)
    count = min(math.ceil(length / (0.6 * most)), sentence_count)
    if count == 1:
        raise StoryloomError(f"A sentence is over {most} characters long: {page[0][:40]!r}...")
    return [part for shorter in into_pages(page, count) for part in within_length(shorter, most)]
