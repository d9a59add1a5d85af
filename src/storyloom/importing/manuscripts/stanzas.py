"""Joins verse that was typed with a paragraph for each line."""

import re
from collections.abc import Iterator
from itertools import pairwise

from storyloom.importing.documents.blocks import PAGE_BREAK, Block
from storyloom.importing.manuscripts.art_notes import take_notes
from storyloom.importing.sentences import LONGEST_VERSE_LINE, couplet_starts
from storyloom.story.styled_text import joined

_EMPTY_LINE = 12
_NOTICEABLE_GAP = 3
"""Both are in points."""
_MOST_LINES = 12
"""A longer run of short paragraphs is a stanza only if its sentences run over its lines."""


def with_stanzas(body: list[Block]) -> list[Block]:
    """Also removes the empty paragraphs. Stanzas are further apart than their lines are."""
    blocks = _with_gaps(body)
    gaps = [block.space_above for above, block in pairwise(blocks) if _are_text(above, block)]
    least = min(gaps, default=0)
    groups: list[list[Block]] = []
    for block in blocks:
        is_near = block.space_above < least + _NOTICEABLE_GAP
        if groups and is_near and _are_text(groups[-1][-1], block):
            groups[-1].append(block)
        else:
            groups.append([block])
    runs = [group for group in groups if len(_lines(group)) > 1]
    stanzas = [group for group in runs if _are_short(group) and len(group) <= _MOST_LINES]
    is_spaced = max(gaps, default=0) >= least + _NOTICEABLE_GAP
    is_verse = is_spaced and 2 * len(stanzas) > len(runs)

    result = []
    for group in groups:
        runs_on = _has_commas_at_ends(group)
        if not _are_short(group):
            result += group
        elif (is_verse and len(group) <= _MOST_LINES) or (runs_on and is_spaced and len(runs) > 1):
            result.append(_as_one(group))
        elif runs_on:
            result += map(_as_one, _at_sentence_ends(group))
        else:
            result += group
    return result


def _with_gaps(body: list[Block]) -> list[Block]:
    """Gives each paragraph, as its `space_above`, all the space between it and the one before."""
    blocks = []
    gap = 0.0
    for block in body:
        if block.text:
            blocks.append(block._replace(space_above=gap + block.space_above))
            gap = block.space_below
        else:
            gap += _EMPTY_LINE
    return blocks


def _are_text(*blocks: Block) -> bool:
    return all(block.style == "body" and block.text != PAGE_BREAK for block in blocks)


def _lines(group: list[Block]) -> list[str]:
    words = (take_notes(block.styled)[0].text.strip() for block in group)
    return [line for line in words if line]


def _are_short(group: list[Block]) -> bool:
    return all(len(line) <= LONGEST_VERSE_LINE and "\n" not in line for line in _lines(group))


def _has_commas_at_ends(group: list[Block]) -> bool:
    lines = _lines(group)
    with_comma = [line for line in lines if re.search(r"[,;\u3001\uff0c]\W?$", line)]
    return bool(with_comma) and 4 * len(with_comma) >= len(lines)


def _at_sentence_ends(group: list[Block]) -> Iterator[list[Block]]:
    """With nothing to show where a stanza ends, each whole couplet that ends a sentence does."""
    starts = set(couplet_starts("\n".join(_lines(group)), keeps_sentences=True))
    stanza: list[Block] = []
    offset = 0
    for block in group:
        for line in _lines([block]):
            if offset in starts:
                yield stanza
                stanza = []
            offset += len(line) + 1
        stanza.append(block)
    if stanza:
        yield stanza


def _as_one(group: list[Block]) -> Block:
    return group[0].with_text(joined((block.styled for block in group), "\n"))
