"""Asks for one form of answer, and reads it. An answer that is not of that form becomes None."""

import re
from dataclasses import dataclass

from PIL.Image import Image

from storyloom.vision.colours import colours_in
from storyloom.vision.eyes import Eyes

_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_DENIALS = {"no", "not", "none", "nothing", "isn't", "aren't", "doesn't", "don't", "without"}
_HEDGES = (
    *("sorry", "cannot", "can't", "unable", "unclear", "unknown", "unsure", "not sure", "no idea"),
    *("no way", "no image", "no picture", "no one can", "don't know", "maybe", "perhaps"),
    *("yes or no", "yes and no", "hard to"),
)
_MOST_COLOURS = 3


def words_in(text: str) -> list[str]:
    return re.findall(r"\w+(?:['-]\w+)*", text.lower().replace("\u2019", "'"))


def has_phrase(words: list[str], phrase: str) -> bool:
    return f" {phrase} " in f" {' '.join(words)} "


@dataclass(frozen=True)
class View:
    """One picture, and the model that is asked about it."""

    eyes: Eyes
    picture: Image

    def says(self, question: str) -> bool | None:
        words = self._words(f"{question} Answer yes or no.")
        if words and words[0] in ("yes", "no"):
            return words[0] == "yes"
        return None

    def count(self, question: str) -> int | None:
        for word in self._words(f"{question} Answer with a number."):
            if word.isdecimal() and len(word) <= 3:
                return int(word)
            if word in _NUMBERS:
                return _NUMBERS.index(word)
            if word in ("no", "none"):
                return 0
        return None

    def names(self, question: str) -> list[str] | None:
        """Returns the answer's words before any denial, so `Nothing.` is an empty list."""
        words = self._words(f"{question} Answer briefly.")
        if not words:
            return None
        for index, word in enumerate(words):
            if word in _DENIALS:
                is_only_a_denial = index <= 4 and not colours_in(words[:index])
                return [] if is_only_a_denial else words[:index]
        return words

    def colours(self, question: str) -> tuple[str, ...] | None:
        return colours_in(self.names(question) or [])[:_MOST_COLOURS] or None

    def _words(self, question: str) -> list[str]:
        words = words_in(self.eyes.answer(self.picture, question) or "")
        if any(has_phrase(words, hedge) for hedge in _HEDGES):
            return []
        return words
