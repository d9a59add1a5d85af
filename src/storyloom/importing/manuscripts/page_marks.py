"""Finds where an author ends a page: breaks, rows of stars, and labels such as `Spread One`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from storyloom.importing.documents.blocks import PAGE_BREAK, Block
from storyloom.importing.left_out import LeftOut
from storyloom.story.styled_text import StyledText, joined
from storyloom.story.text import MAX_LENGTH, with_plain_spaces

_UNITS = "one|two|three|four|five|six|seven|eight|nine"
_NUMBER = (
    rf"(?:\d{{1,4}}|(?:twenty|thirty|forty)(?:[- ](?:{_UNITS}))?|{_UNITS}|ten|eleven|twelve"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teen|(?<= )(?-i:[IVX]{1,6}))"
)
_TO = r" ?(?:[-\u2013\u2014/&,+]|and|to) ?"
_RANGE = r"\d{1,3} ?[-\u2013\u2014/] ?\d{1,3}"
_NAMED = rf"(?:pages?|spreads?|pgs?\.?|pp?\.|pp|p(?= ?\d)) ?#?{_NUMBER}(?:{_TO}{_NUMBER})?"
_PAGES = rf"{_NAMED}(?:[ ,:]{{1,2}}\(?(?:{_NAMED}|{_RANGE}|left|right|spread)\)?)?"
_TURN = r"page[- ](?:break|turn)|(?:new|next) (?:page|spread)"
_RULE = re.compile(r"(?:[-*_=~#\u2022\u2014\u2042] ?){3,}|#|\u2042")
_ALONE = re.compile(
    rf"(?i)[-=\u2013\u2014 ]{{0,9}}[\[(<{{]?(?:{_TURN}|{_PAGES}|{_RANGE})[\])>}}]?[.:]?"
    r"[-=\u2013\u2014 ]{0,9}|[\[(]\d{1,3}[\])]|\d{1,3}\."
)
_BEFORE_WORDS = re.compile(
    rf"(?i)(?:[\[(](?:{_PAGES}|{_RANGE}|{_TURN})[\])]:?"
    rf"|{_PAGES}(?::| [-\u2013\u2014] |(?= [\[(]))) *"
)
_IN_A_NOTE = re.compile(rf"(?i)\[(?P<label>{_PAGES})(?::| [-\u2013\u2014] ) *")
_AFTER_WORDS = re.compile(rf"(?i)[\[(](?:{_TURN})[\])]$")
CHAPTER = re.compile(
    r"(?i)chapter\s(?:\d+|[ivxlc]+|[a-z]+(?=$|[.:]))\b.{0,80}"
    rf"|(?:part|canto)\s(?:{_NUMBER}|the\s[a-z]+(?:st|nd|rd|th))(?:\.|:.{{0,80}})?"
)
_WORD_AND_NUMBER = re.compile(
    r"[\[(]?(?P<word>[^\W\d_]{1,20}(?:[ -][^\W\d_]{1,20})?)\.? ?(?P<number>\d{1,3})"
    r"(?: ?[-\u2013\u2014/] ?\d{1,3})?[\])]?[.:]?"
)
_WORDS_FOR_CHAPTER = ("kapitel", "chapitre", "capítulo", "capitolo", "hoofdstuk", "глава")
LABEL = Block(PAGE_BREAK, "heading")
"""The break that stands for a page's label."""


def counting_labels(blocks: Iterable[Block]) -> set[str]:
    """The lines that repeat a word with a rising number, which label pages in any language."""
    words = {}
    numbers = defaultdict(list)
    for block in blocks:
        for typed in block.text.splitlines():
            line = " ".join(typed.split())
            found = _WORD_AND_NUMBER.fullmatch(line)
            if found and not CHAPTER.fullmatch(line):
                words[line] = found["word"].casefold()
                numbers[words[line]].append(int(found["number"]))
    counting = set()
    for word, series in numbers.items():
        is_rising = len(series) > 1 and all(before < after for before, after in pairwise(series))
        if is_rising and word not in _WORDS_FOR_CHAPTER:
            counting.add(word)
    # Among `Seite 1` and `Seite 2`, a single `Doppelseite 3` is a label too.
    return {
        line
        for line, word in words.items()
        if any(word[start:] in counting for start in range(len(word)))
    }


def at_breaks(block: Block, labels: set[str], left_out: LeftOut) -> Iterator[Block]:
    """Yields the block's text in pieces, with each of its breaks as a block of its own."""
    if not block.text.strip(" \t\u00a0\n"):
        yield Block("")
        return
    lines = []
    for index, page in enumerate(block.styled.split(PAGE_BREAK)):
        if index > 0:
            lines.append(StyledText.of(PAGE_BREAK))
        for line in page.split("\n"):
            lines += _without_label(tidied(line), labels, left_out)
    is_labelled = any(_is_label(line, labels) for line in block.text.split("\n"))
    for index, piece in enumerate(joined(lines, "\n").split(PAGE_BREAK)):
        if index > 0:
            yield LABEL if is_labelled else Block(PAGE_BREAK)
        text = piece.strip()
        if CHAPTER.fullmatch(text.text):
            yield block.with_text(text)._replace(style="heading")
        elif text:
            yield block.with_text(text)


def tidied(text: StyledText) -> StyledText:
    """Returns it with single spaces, and none at the ends of a line."""
    spaced = StyledText(text.text.replace("\t", " "), text.styles).without("(?<= ) +")
    return joined((line.strip() for line in spaced.split("\n")), "\n").strip()


def _is_label(line: str, labels: set[str]) -> bool:
    plain = with_plain_spaces(line).strip()
    return plain in labels or bool(_ALONE.fullmatch(plain) or _BEFORE_WORDS.match(plain))


def _without_label(line: StyledText, labels: set[str], left_out: LeftOut) -> list[StyledText]:
    page_break = StyledText.of(PAGE_BREAK)
    plain = with_plain_spaces(line.text)
    if len(plain) < MAX_LENGTH and _RULE.fullmatch(plain):
        return [page_break]
    if plain in labels:
        left_out.add("page labels", plain)
        return [page_break]
    label = _ALONE.fullmatch(plain) or _BEFORE_WORDS.match(plain)
    if label:
        left_out.add("page labels", label[0])
        return [page_break, line[label.end() :]]
    label = _IN_A_NOTE.match(plain)
    if label:
        left_out.add("page labels", label["label"])
        opening = "[Spread: " if "spread" in label["label"].lower() else "[Art: "
        return [page_break, joined([StyledText.of(opening), line[label.end() :]])]
    label = _AFTER_WORDS.search(plain)
    if label:
        left_out.add("page labels", label[0])
        return [line[: label.start()], page_break]
    return [line]
