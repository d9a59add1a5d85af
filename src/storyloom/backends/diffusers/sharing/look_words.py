"""Finds words for what a portrait shows and its description omits, and adds them to a prompt.

The model is its own classifier (Li et al. 2023): a word is right if it helps the model to denoise
the portrait. Words keep a look in any pose, because the model already knows how to pose them.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod

from storyloom.planning.prompt import Prompt
from storyloom.planning.shot import Shot, Subject

COLOURS = (
    *("black", "white", "grey", "red", "orange", "yellow"),
    *("green", "blue", "purple", "pink", "brown"),
)
"""The basic colour terms of English."""
ACCESSORIES = ("a hat", "a cap", "a crown", "a helmet", "a scarf", "a bow", "glasses")
# A word is added only if it lowers the model's error by this share.
_MIN_GAINS = {"body": 0.01, "clothes": 0.05, "accessory": 0.01}

_ANY_COLOUR = "|".join((*COLOURS, "gray", "gold(en)?", "silver", "ginger", "blonde?", "crimson"))
_ANY_ACCESSORY = "|".join(phrase.split()[-1] for phrase in ACCESSORIES)
_COLOUR = re.compile(rf"\b({_ANY_COLOUR})\b", re.I)
_ACCESSORY = re.compile(rf"\b({_ANY_ACCESSORY})s?\b", re.I)
_WORN_ACCESSORY = re.compile(
    rf"\b(wear\w*|wore|in|with|without|on|off)( [\w'-]+){{0,3}} ({_ANY_ACCESSORY})\b", re.I
)
_WORN_CLOTHES = re.compile(rf"\b(wear\w*|wore|dressed|in( an?| his| her)? ({_ANY_COLOUR}))\b", re.I)
_ARTICLE = re.compile(r"(an?|the) ", re.I)
_ENDING = re.compile(r"([\s.,;!]|\bBREAK\b)*$")
# Before these nouns, a colour would be read as the colour of a person's skin.
_PERSON = re.compile(
    r"\b(boy|girl|(wo)?man|child|kid|baby|toddler|teenager|person|lady|guy|king|queen|prince(ss)?"
    r"|(grand)?(mother|father)|grand[mp]a|brother|sister|student|teacher|doctor|nurse)\b",
    re.I,
)

MOST_CANDIDATES = 2 * len(COLOURS) + 7 + len(ACCESSORIES) + 1
"""How many descriptions a search can try. Seven are arrangements of the two best colours."""

Edit = tuple[int, int, str]
"""The start and stop of some text, and what replaces it."""
Errors = Callable[[Sequence[str]], Sequence[float]]
"""Takes descriptions, and returns the model's error in denoising the portrait with each."""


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
            end = len(_ENDING.sub("", description))
            edits.append((end, end, f" wearing {worn}"))
        return edits

    def for_scene(self, scene: str) -> "LookWords":
        """Leaves out the words that the scene may contradict."""
        clothes = "" if _WORN_CLOTHES.search(scene) else self.clothes
        accessory = "" if changes_an_accessory(scene) else self.accessory
        return LookWords(self.body, clothes, accessory)

    def for_outfit(self, description: str, noun: int) -> "LookWords":
        """Keeps only the body's colour, unless this other description gives one."""
        return LookWords("" if _COLOUR.search(description[:noun]) else self.body)


def find_look_words(
    description: str,
    noun: int,
    colour_errors: Errors,
    accessory_errors: Errors,
    known_words: Collection[str] | None,
) -> LookWords:
    """Chooses one word at a time, and none where the description already has one of that kind."""

    def known(phrases: Sequence[str]) -> list[str]:
        if known_words is None:
            return list(phrases)
        return [phrase for phrase in phrases if phrase.split()[-1] in known_words]

    def best(candidates: Sequence[LookWords], errors: Errors) -> LookWords:
        """Returns the candidate with the least error, after a penalty for each of its words."""
        candidates = list(dict.fromkeys(candidates))
        if len(candidates) == 1:
            return candidates[0]
        texts = [_edited(description, words.edits(description)) for words in candidates]
        costs = []
        for words, error in zip(candidates, errors(texts), strict=True):
            gains = [gain for kind, gain in _MIN_GAINS.items() if getattr(words, kind)]
            costs.append(error / prod(1 - gain for gain in gains))
        return candidates[costs.index(min(costs))]

    has_colour = _COLOUR.search(description[:noun])
    is_person = _PERSON.match(description, noun)
    bodies = known(COLOURS) if _ARTICLE.match(description) and not (has_colour or is_person) else []
    clothes = [] if _COLOUR.search(description[noun:]) else known(COLOURS)
    words = best([LookWords(clothes=colour) for colour in clothes or [""]], colour_errors)
    words = best([replace(words, body=colour) for colour in bodies or [""]], colour_errors)
    # A colour helps wherever it stands in the prompt, so each is also tried in the other's place.
    found = ["", words.body, words.clothes]
    arrangements = product(found if bodies else [""], found if clothes else [""])
    pairs = [LookWords(body, worn) for body, worn in arrangements if not body or body != worn]
    words = best(pairs, colour_errors)
    accessories = [] if _ACCESSORY.search(description) else known(ACCESSORIES)
    with_each = [replace(words, accessory=accessory) for accessory in ("", *accessories)]
    return best(with_each, accessory_errors)


def changes_an_accessory(scene: str) -> bool:
    """Whether a scene says that an accessory is worn, put on or taken off."""
    return bool(_WORN_ACCESSORY.search(scene))


def with_look_words(shot: Shot, cast_words: Sequence[LookWords]) -> Shot:
    """Returns the shot with each character's words in its prompt, and its spans moved to match."""
    identity = shot.prompt.identity
    edits: list[Edit] = []
    for role, words in zip(shot.cast, cast_words, strict=True):
        start = role.span[0]
        for first, last, text in words.edits(identity[slice(*role.span)]):
            edits.append((start + first, start + last, text))

    def moved(offset: int, before: int) -> int:
        """Returns where an offset is after the edits that start before `before`."""
        for start, stop, text in edits:
            if start < before:
                offset += len(text) - (stop - start)
        return offset

    def respanned(role: Subject) -> Subject:
        start, stop = role.span
        first, last = role.noun
        span = moved(start, start), moved(stop, stop + 1)
        noun = moved(first, first + 1), moved(last, last)
        return role.model_copy(update={"span": span, "noun": noun})

    prompt = Prompt(identity=_edited(identity, edits), scenes=shot.prompt.scenes)
    return shot.model_copy(update={"prompt": prompt, "cast": tuple(map(respanned, shot.cast))})


def _edited(text: str, edits: Sequence[Edit]) -> str:
    for start, stop, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[stop:]
    return text
