"""What training needs from a world: its pictures, and captions that partly describe them."""

import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np
import torch
from PIL.Image import Image
from torch import Tensor

SIZE = 64
LATENT_SIZE = 16

# Captions use these words, but they change nothing in the picture.
STYLES = ("a picture of", "a drawing of", "a cartoon of", "an illustration of")
ADJECTIVES = ("little", "small", "happy")

Phrase = tuple[str, int]
"""Some words, and the figure that they describe: 1 or 2, or 0 for neither."""


@dataclass(frozen=True)
class Caption:
    phrases: tuple[Phrase, ...]
    facts: frozenset[str]

    @property
    def text(self) -> str:
        return " ".join(phrase for phrase, _ in self.phrases)


@dataclass(frozen=True)
class World:
    """A source of examples. Each world has its own class of pictures."""

    facts: tuple[str, ...]
    """Every fact that a caption can state."""
    words: list[str]
    random_picture: Callable[[Random], Any]
    random_caption: Callable[[Random, Any], Caption]
    render: Callable[[Any], Image]
    loss_weights: Callable[[Any], Tensor]
    """The weight of each latent cell, which is higher on figures: backgrounds are learnt fast."""

    def random_captions(self, rng: Random, count: int) -> list[Caption]:
        return [self.random_caption(rng, self.random_picture(rng)) for _ in range(count)]

    def pixels(self, pictures: Sequence[Any]) -> Tensor:
        stacked = np.stack([np.asarray(self.render(picture)) for picture in pictures])
        return torch.from_numpy(stacked).permute(0, 3, 1, 2) / 127.5 - 1


def words_in(phrases: Sequence[str]) -> list[str]:
    return sorted({word for phrase in phrases for word in phrase.split()})


def with_article(words: list[str]) -> list[str]:
    article = "an" if words[0][0] in "aeiou" else "a"
    return [article, *words]


def numbered(facts: Sequence[str]) -> list[str]:
    """Returns the facts about the first figure, and then those about the second."""
    return [f"{number} {fact}" for number in (1, 2) for fact in facts]


def describe_cast(figures: Sequence[tuple[list[str], list[str]]]) -> tuple[list[Phrase], set[str]]:
    """Joins each figure's words and stated traits into a caption's phrases and facts."""
    phrases: list[Phrase] = []
    facts: set[str] = set()
    for number, (words, traits) in enumerate(figures, 1):
        if number > 1:
            phrases.append(("and", 0))
        phrases += [(word, number) for word in words]
        facts |= {f"{number} {trait}" for trait in traits}
    return phrases, facts


def insert_unknown_words(rng: Random, phrases: list[Phrase]) -> None:
    """Adds a few random words, because a model must learn to ignore words it has never seen."""
    for _ in range(rng.choice((0, 0, 0, 1, 2, 3))):
        phrases.insert(rng.randint(0, len(phrases)), (_random_word(rng), 0))


def _random_word(rng: Random) -> str:
    if rng.random() < 0.2:
        return rng.choice(",.!")
    return "".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 8)))
