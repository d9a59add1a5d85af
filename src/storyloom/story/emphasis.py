"""Reads the weights and BREAK that prompts bring from A1111, ComfyUI and compel."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

_ESCAPE = re.compile(r"\\(?:[()\[\]{}<:+_-]|B(?=REAK))")
# Beside another word in capitals, or in quotes, it is more likely the text of a sign.
_BREAK = re.compile(r"""(?<![A-Z]{2} )(?<![\w"'\u201c-])BREAK(?![\w"'\u201d-]| [A-Z]{2})[ ,.]*""")
# A whole number is an age, a time or a count, and so is any from 3 up. `1:1.5` is a ratio.
_NUMBER = r"[0-2]?\.\d+"
_COLON_WEIGHT = re.compile(rf"(?<![ (]\d)(?<![ (]\d\d) ?: ?({_NUMBER}) ?\)")
_ENDS_WORD = r"(?=[ ,.;:!?)\]]|$)"
_AFTER_BRACKET = re.compile(rf"(?:{_NUMBER}|\++){_ENDS_WORD}")
# `C++` and `Disney+` are names.
_AFTER_WORD = re.compile(rf"(?<![\w'-])[\w'-]+?(?<=[^\W\d_]{{2}})(\++){_ENDS_WORD}")
_STEPS = {"(": 1.1, "[": 1 / 1.1, "+": 1.1}


@dataclass(frozen=True)
class Words:
    """A text without its syntax. `weights` and `origins` have an entry for each character."""

    text: str
    weights: tuple[float, ...]
    origins: tuple[int, ...]
    """Where each character is in the text as it was typed."""
    breaks: tuple[int, ...] = ()
    """Where a BREAK was, as offsets into the text as it was typed."""

    def __getitem__(self, part: slice) -> "Words":
        return Words(self.text[part], self.weights[part], self.origins[part])

    def weighted(self) -> Iterator[tuple[int, int, float]]:
        """The start, stop and weight of each stretch of the text whose weight is not 1."""
        start = 0
        for stop, weight in enumerate(self.weights, 1):
            if self.weights[stop : stop + 1] != (weight,):
                if weight != 1:
                    yield start, stop, weight
                start = stop


@lru_cache(maxsize=256)
def parse(typed: str, break_as_comma: bool = True) -> Words:
    """Anything that may be ordinary text is left as it is."""
    masked = _masked(typed)
    characters = list(typed)
    weights = [1.0] * len(typed)
    breaks = []
    for escape in _ESCAPE.finditer(typed):
        characters[escape.start()] = ""
    for start, first, last, stop, weight in _emphases(masked):
        weights[first:last] = [weight * inner for inner in weights[first:last]]
        for offset in (*range(start, first), *range(last, stop)):
            characters[offset] = ""
    for match in _BREAK.finditer(masked):
        start, stop = match.span()
        characters[start:stop] = [" ", *[""] * (stop - start - 1)]
        breaks.append(start)
        before = "".join(characters[:start]).rstrip()
        if break_as_comma and before and before[-1] not in ",.;:!?" and typed[stop:]:
            comma = start - 1 if typed[start - 1] == " " else start
            characters[comma] = ","
    kept = [offset for offset, character in enumerate(characters) if character]
    if characters != list(typed):
        kept = _without_spare_spaces(kept, characters)
    text = "".join(characters[offset] for offset in kept)
    return Words(text, tuple(weights[offset] for offset in kept), tuple(kept), tuple(breaks))


def plain(typed: str) -> str:
    """The words alone, with a comma for each BREAK between them."""
    return parse(typed).text


def unread(typed: str) -> str:
    """The words, with a placeholder for each escaped character. Any syntax in them is not read."""
    masked = _masked(typed)
    words = parse(typed)
    pairs = zip(words.text, words.origins, strict=True)
    return "".join("\0" if masked[origin] == "\0" else character for character, origin in pairs)


def _masked(typed: str) -> str:
    return _ESCAPE.sub("\0\0", typed)


def _emphases(text: str) -> Iterator[tuple[int, int, int, int, float]]:
    """Each is `text[start:stop]`, of which `text[first:last]` is words, and their weight."""
    pairs = _bracket_pairs(text)
    colons = {match.end() - 1: match for match in _COLON_WEIGHT.finditer(text)}
    for start, close in pairs.items():
        bracket = text[start]
        first = start + 1
        stop = close + 1
        colon = colons.get(close)
        after = _AFTER_BRACKET.match(text, stop)
        last = colon.start() if colon else close
        if not any(map(str.isalpha, text[first:last])):
            continue
        if bracket == "(" and (colon or after):
            inside = float(colon[1]) if colon else 1
            outside = _weight(after[0]) if after else 1
            yield start, first, last, after.end() if after else stop, inside * outside
        elif _is_doubled(text, start, pairs):
            yield start, first, close, stop, _STEPS[bracket]
    for match in _AFTER_WORD.finditer(text):
        if match[1] != "+" or match[0].islower():
            yield match.start(), match.start(), match.start(1), match.end(), _weight(match[1])


def _is_doubled(text: str, start: int, pairs: dict[int, int]) -> bool:
    """Whether a pair of the same brackets is just inside or just outside the pair at `start`."""
    return any(
        pairs.get(start + step) == pairs[start] - step and text[start + step] == text[start]
        for step in (1, -1)
    )


def _weight(suffix: str) -> float:
    if suffix[0] == "+":
        return math.prod(_STEPS[sign] for sign in suffix)
    return float(suffix)


def _bracket_pairs(text: str) -> dict[int, int]:
    """Where each bracket closes, by where it opens."""
    pairs: dict[int, int] = {}
    for brackets in (r"[()]", r"[\[\]]"):
        opened = []
        for match in re.finditer(brackets, text):
            if match[0] in "([":
                opened.append(match.start())
            elif opened:
                pairs[opened.pop()] = match.start()
    return pairs


def _without_spare_spaces(offsets: list[int], characters: list[str]) -> list[int]:
    kept: list[int] = []
    for offset in offsets:
        if characters[offset] != " " or (kept and characters[kept[-1]] != " "):
            kept.append(offset)
    return kept[:-1] if kept and characters[kept[-1]] == " " else kept
