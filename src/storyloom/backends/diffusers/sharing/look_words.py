"""Finds words for what a portrait shows and its description omits, and adds them to a prompt.

The model is its own classifier (Li et al. 2023): a word is right if it helps the model to denoise
the portrait. Words keep a look in any pose, because the model already knows how to pose them.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import pairwise, product
from math import prod

from storyloom.planning.found_words import Edit, LookWords, edited
from storyloom.planning.prompt import Prompt
from storyloom.planning.shot import Shot, Subject
from storyloom.story.emphasis import plain
from storyloom.story.nouns import is_animal, sure_noun

COLOURS = (
    *("black", "white", "grey", "red", "orange", "yellow"),
    *("green", "blue", "purple", "pink", "brown"),
)
"""The basic colour terms of English."""
ACCESSORIES = ("a hat", "a cap", "a crown", "a helmet", "a scarf", "a bow", "glasses")
# A word is added only if it lowers the model's error by this share.
_MIN_GAINS = {"body": 0.01, "clothes": 0.05, "accessory": 0.01}

_ANY_ACCESSORY = "|".join(phrase.split()[-1] for phrase in ACCESSORIES)
_ACCESSORY = re.compile(rf"\b({_ANY_ACCESSORY})s?\b", re.I)
_WORN_ACCESSORY = re.compile(
    rf"\b(wear\w*|wore|in|with|without|on|off)( [\w'-]+){{0,3}} ({_ANY_ACCESSORY})\b", re.I
)
_ABOUT_CLOTHES = frozenset(
    """wear wears wearing wore dressed disguised clothes costume outfit uniform suit armour armor
    pyjamas pajamas nightgown nightdress swimsuit trunks bikini wetsuit spacesuit coat raincoat
    jacket cloak cape robe gown dress skirt shirt blouse jumper sweater cardigan hoodie waistcoat
    vest apron trousers pants jeans shorts dungarees overalls""".split()  # noqa: SIM905
)
# Any other word before a noun may be a colour, such as teal or copper.
_COLOURLESS = frozenset(
    ("little", "small", "tiny", "big", "large", "young", "old", "happy", "cartoon")
)

MOST_CANDIDATES = 2 * len(COLOURS) + 7 + len(ACCESSORIES) + 1
"""How many descriptions a search can try. Seven are arrangements of the two best colours."""

Errors = Callable[[Sequence[str]], Sequence[float]]
"""Takes descriptions, and returns the model's error in denoising the portrait with each."""


def find_look_words(
    description: str,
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
        texts = [words.added_to(description) for words in candidates]
        costs = []
        for words, error in zip(candidates, errors(texts), strict=True):
            gains = [gain for kind, gain in _MIN_GAINS.items() if getattr(words, kind)]
            costs.append(error / prod(1 - gain for gain in gains))
        return candidates[costs.index(min(costs))]

    bodies = known(COLOURS) if _may_colour_body(description) else []
    # In a description, what follows "in" is nearly always worn.
    has_clothes = _mentions_clothes(description) or "in" in _words_of(description)
    clothes = [] if has_clothes else known(COLOURS)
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


def for_scene(words: LookWords, scene: str) -> LookWords:
    """Leaves out the words that the scene may contradict."""
    if _mentions_clothes(scene):
        return LookWords(words.body)
    if _WORN_ACCESSORY.search(scene):
        return LookWords(words.body, words.clothes)
    return words


def for_outfit(words: LookWords, description: str) -> LookWords:
    """Keeps only the body's colour, unless this other description may give one."""
    return LookWords(words.body if _may_colour_body(description) else "")


def _may_colour_body(description: str) -> bool:
    """Whether it is of a known animal, and surely says nothing of that animal's colour."""
    noun = (sure_noun(description) or "").lower()
    words = _words_of(description)
    if noun not in words or not is_animal(noun) or words[0] not in ("a", "an", "the"):
        return False
    position = words.index(noun)
    before = words[1:position]
    after = words[position + 1 :]
    only_adds_belongings = not after or after[0] in ("in", "wearing", "holding", "carrying")
    return _COLOURLESS.issuperset(before) and only_adds_belongings


def _mentions_clothes(text: str) -> bool:
    words = _words_of(text)
    for word in words:
        if word in _ABOUT_CLOTHES or word.removesuffix("s") in _ABOUT_CLOTHES:
            return True
    return any(first == "in" and second in COLOURS for first, second in pairwise(words))


def _words_of(text: str) -> list[str]:
    return re.findall(r"\w+", plain(text).lower())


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

    prompt = Prompt(identity=edited(identity, edits), scenes=shot.prompt.scenes)
    return shot.model_copy(update={"prompt": prompt, "cast": tuple(map(respanned, shot.cast))})
