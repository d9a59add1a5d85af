"""Finds the places where a paragraph may be divided."""

import re
from bisect import bisect_right
from itertools import accumulate, pairwise

from sentencex import segment

from storyloom.story.text import with_plain_spaces

LONGEST_VERSE_LINE = 100
QUOTATION = re.compile(
    r"\u201e[^\u201e\u201c\u201d]*[\u201c\u201d]|[\"\u201c][^\"\u201c\u201d]*[\"\u201d]"
    r"|\u00ab[^\u00ab\u00bb]*\u00bb|\u300c[^\u300c\u300d]*\u300d"
    r"|(?<!\w)['\u2018](?:[^'\u2018\u2019]|(?<=\w)['\u2019](?=\w))*['\u2019](?!\w)"
)
_SENTENCE_END = re.compile(
    r"[.!?\u2026\u3002\uff01\uff1f\u061f\u0964][ \"'\u201d\u2019\u00bb\u300d)]*$"
)
_CRY = re.compile(r"[!?][\"'\u201d\u2019]$")


def _ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(with_plain_spaces(text[-12:]).rstrip()))


def is_verse(paragraph: str) -> bool:
    lines = paragraph.strip().split("\n")
    return len(lines) > 1 and max(map(len, lines)) <= LONGEST_VERSE_LINE


def sentence_starts(paragraph: str) -> list[int]:
    """The offset of each sentence but the first. A line's end is no more than a space."""
    plain = with_plain_spaces(paragraph).replace("\n", " ")
    pieces = [str(piece) for piece in segment("en", plain)]
    if "".join(pieces) != plain:
        return []
    offsets = accumulate(map(len, pieces), initial=0)
    starts = [start for start, piece in zip(offsets, pieces, strict=False) if _has_word(piece)]
    return starts[1:]


def passage_starts(paragraph: str) -> list[int]:
    """Those starts of sentences that part no quotation, nor one from the words `he said`."""
    starts = []
    for start in _outside_quotations(paragraph, sentence_starts(paragraph)):
        letter = paragraph[start]
        follows_cry = _CRY.search(paragraph[max(0, start - 4) : start].rstrip())
        if not letter.islower() and not (follows_cry and letter.isalpha()):
            starts.append(start)
    return starts


def couplet_starts(stanza: str, keeps_sentences: bool) -> list[int]:
    """The offsets of the lines that follow whole couplets, and part no quotation."""
    starts = []
    offset = 0
    count = 0
    for line in stanza.splitlines(keepends=True):
        offset += len(line)
        if line.strip():
            count += 1
            if count % 2 == 0 and (_ends_sentence(line) or not keeps_sentences):
                starts.append(offset)
    end = len(stanza.rstrip())
    return _outside_quotations(stanza, [start for start in starts if start < end])


def cut_at(text: str, starts: list[int]) -> list[str]:
    return [text[start:stop] for start, stop in pairwise([0, *starts, len(text)])]


def _outside_quotations(text: str, offsets: list[int]) -> list[int]:
    edges = []
    for quotation in QUOTATION.finditer(text):
        edges += [quotation.start() + 1, quotation.end()]
    return [offset for offset in offsets if bisect_right(edges, offset) % 2 == 0]


def _has_word(text: str) -> bool:
    return any(map(str.isalnum, text))
