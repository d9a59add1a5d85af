"""Words for what a portrait shows and its description omits, as `anchor` finds them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from storyloom.files.record import Record

FOUND_WORDS = "found_words"
"""The key in a picture's details that holds each portrait's `FoundWords`, by its digest."""

Edit = tuple[int, int, str]
"""The start and stop of some text, and what replaces it."""

_ARTICLE = re.compile(r"(an?|the) ", re.I)
_ENDING = re.compile(r"([\s.,;!]|\bBREAK\b)*$")


@dataclass(frozen=True)
class LookWords:
    """The words to add to a description. One that is empty is not added."""

    body: str = ""
    clothes: str = ""
    accessory: str = ""

    def edits(self, description: str) -> list[Edit]:
        """Returns the edits that add these words. The body's colour needs an article to follow."""
        edits = []
        article = _ARTICLE.match(description)
        if self.body and article:
            word = article[1]
            if word.lower() != "the":
                word = word[0]  # It keeps the case of the "a".
                if self.body[0] in "aeiou":
                    word += "n"
            edits.append((0, article.end(), f"{word} {self.body} "))
        # With "and", a model can take the accessory for a second character.
        worn = " with ".join(words for words in (self.clothes, self.accessory) if words)
        if worn:
            link = "with" if "wearing" in description.lower() else "wearing"
            end = len(_ENDING.sub("", description))
            edits.append((end, end, f" {link} {worn}"))
        return edits

    def added_to(self, description: str) -> str:
        return edited(description, self.edits(description))


class FoundWords(Record):
    """The result of one search. It holds only for the description that the search began with."""

    description: str
    words: LookWords

    @property
    def text(self) -> str:
        return self.words.added_to(self.description)


def edited(text: str, edits: Sequence[Edit]) -> str:
    for start, stop, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[stop:]
    return text
