"""Picks out the words of a text in any script, to make an id or a file's name from them."""

from itertools import groupby
from unicodedata import category


def words_in(text: str, *, with_numbers: bool = True) -> list[str]:
    """A word includes its marks, such as Hindi's and Thai's vowel signs, which `re` leaves out."""
    categories = "LMN" if with_numbers else "LM"
    runs = groupby(text, lambda character: category(character)[0] in categories)
    return ["".join(run) for is_word, run in runs if is_word]
