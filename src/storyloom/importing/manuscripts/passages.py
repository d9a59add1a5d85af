"""The words and notes of a manuscript, in passages that are joined to make pages."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal

from storyloom.importing.manuscripts.art_notes import Note
from storyloom.importing.manuscripts.page_marks import tidied
from storyloom.importing.sentences import QUOTATION, couplet_starts, is_verse, passage_starts
from storyloom.story.styled_text import StyledText, joined

THE_END = re.compile(r"(?i)\W*(?:the\send|end|fin|ende)\W*")
_LONGEST_WHOLE_STANZA = 8

Unit = Literal["stanza", "sentence", "couplet"]
"""The least that a page of verse may hold, from the largest to the smallest."""


@dataclass
class Passage:
    text: StyledText
    notes: list[Note] = field(default_factory=list)
    starts_paragraph: bool = True
    is_heading: bool = False

    @property
    def has_words(self) -> bool:
        return bool(self.text.text.strip())

    def cut_at(self, starts: list[int]) -> list["Passage"]:
        """Each note stays with the words before it."""
        parts = []
        for start, stop in pairwise([0, *starts, len(self.text)]):
            is_first = start == 0 and self.starts_paragraph
            parts.append(Passage(self.text[start:stop], [], is_first, self.is_heading))
        for note in self.notes:
            # A note at the very start of a line or sentence is about the words before it.
            index = bisect_left(starts, note.offset)
            offset = note.offset - (starts[index - 1] if index else 0)
            parts[index].notes.append(replace(note, offset=offset))
        return parts


Page = list[Passage]
"""Also a piece of a page that no page turn may part."""


def words_of(page: Sequence[Passage]) -> StyledText:
    paragraphs: list[list[StyledText]] = []
    for passage in page:
        if passage.starts_paragraph or not paragraphs:
            paragraphs.append([])
        paragraphs[-1].append(passage.text)
    texts = [tidied(joined(parts)) for parts in paragraphs]
    return joined([text for text in texts if text], "\n\n")


def notes_of(page: Sequence[Passage]) -> list[Note]:
    return [note for passage in page for note in passage.notes]


def source_of(page: Sequence[Passage]) -> str:
    """The page's plain words, and then those of its notes."""
    parts = [words_of(page).text, *(note.words for note in notes_of(page))]
    return "\n\n".join(filter(None, parts))


def is_wordless(page: Sequence[Passage]) -> bool:
    has_words = any(passage.has_words for passage in page)
    return not has_words and any(note.is_wordless for note in notes_of(page))


def with_notes_attached(paragraphs: Sequence[Passage]) -> list[Page]:
    """Groups each paragraph with the heading above it, and the notes that stand apart from it."""
    notes_come_first = _notes_come_first(paragraphs)
    groups: list[Page] = []
    is_waiting = False
    for paragraph in paragraphs:
        stands_alone = is_wordless([paragraph])
        can_follow = bool(groups) and not is_wordless(groups[-1]) and not notes_come_first
        if not stands_alone and (is_waiting or (can_follow and not paragraph.has_words)):
            groups[-1].append(paragraph)
        else:
            groups.append([paragraph])
            is_waiting = not stands_alone
        if paragraph.has_words and not paragraph.is_heading:
            is_waiting = False
    return groups


def _notes_come_first(paragraphs: Sequence[Passage]) -> bool:
    text = [one for one in paragraphs if not one.is_heading and not is_wordless([one])]
    if not text or text[0].has_words or not text[-1].has_words:
        return False
    return any(note.is_picture for note in text[0].notes)


def pieces_of(groups: Sequence[Page], unit: Unit) -> list[Page]:
    """The pieces that no page may part. In prose they are sentences or quotations."""

    def starts_in(text: str) -> list[int]:
        if not is_verse(text):
            return passage_starts(text)
        if unit == "stanza" and text.strip().count("\n") < _LONGEST_WHOLE_STANZA:
            return []
        return couplet_starts(text, keeps_sentences=unit != "couplet")

    pieces: list[Page] = []
    before = ""
    for group in groups:
        first, *rest = cut_group(group, starts_in)
        words = words_of(group).text
        if before and words and (THE_END.fullmatch(words) or _goes_on(before, words, unit)):
            pieces[-1] += first
        else:
            pieces.append(first)
        pieces += rest
        before = words
    return pieces


def cut_group(group: Page, starts_in: Callable[[str], list[int]]) -> list[Page]:
    pieces: list[Page] = [[]]
    for paragraph in group:
        starts = [] if paragraph.is_heading else starts_in(paragraph.text.text)
        first, *rest = paragraph.cut_at(starts)
        pieces[-1].append(first)
        pieces += [[passage] for passage in rest]
    return pieces


def _goes_on(before: str, after: str, unit: Unit) -> bool:
    """Whether a quotation that one paragraph opens goes on in the next."""
    if not re.search('["\u201c]', QUOTATION.sub("", before)):
        return False
    if after.startswith(('"', "\u201c")):  # a long speech, which may take pages if it must
        return unit == "stanza"
    mark = re.search(r'["\u201c\u201d]', after)
    return bool(mark and mark.start() > 0 and not after[mark.start() - 1].isspace())
