"""Finds the noun of an English description, and fits a description into a sentence."""

import re
from collections.abc import Mapping
from functools import lru_cache

from storyloom.story.emphasis import parse, plain

_ARTICLE = re.compile(r"(?:a|an|the)\s+", re.IGNORECASE)
# A description's opening noun phrase ends at the first match of this.
_DETAIL = re.compile(
    r"[.;(]|,?\s+(?:in|with|of|on|from|who|that|named|called|dressed|wearing|holding|carrying"
    r"|\w+(?=\s+(?:a|an|the|his|her|its)\s))\b",
    re.IGNORECASE,
)
# This matches a noun phrase that still lacks its noun, such as `his torn `.
_UNFINISHED = re.compile(
    r"\b(an?|the|his|her|its|their|my|your|our|this|\w+['\u2019]s) "
    r"((?:(?!(?:an?|the|and|at|by|for|from|in|into|near|of|on|to|with|\w+s) )[\w-]+ ){0,2})$",
    re.IGNORECASE,
)
_PREPOSITIONS = (
    "about|above|across|and|around|at|behind|below|beside|by|for|from|in|inside|into|near|of|on"
    "|outside|over|past|through|to|toward|towards|under|with"
)
_PREPOSITION = re.compile(rf"(?:^|\b(?:{_PREPOSITIONS}) )$", re.IGNORECASE)
FUNCTION_WORDS = frozenset(f"{_PREPOSITIONS}|a|an|the|his|her|its|their|is|are|as|or|s".split("|"))


def without_article(description: str) -> str:
    article = _ARTICLE.match(description)
    return description[article.end() :] if article else description


@lru_cache(maxsize=256)
def noun_phrase(description: str) -> str:
    """Returns `grey otter` for `a grey otter in a hat`."""
    rest = without_article(plain(description))
    return _DETAIL.split(rest, maxsplit=1)[0].strip(" ,") or rest


def noun_span(description: str) -> tuple[int, int]:
    """Returns the start and stop of the main noun: `otter` in `a grey otter in a hat`."""
    words = parse(description)
    phrase = noun_phrase(description)
    article_length = len(words.text) - len(without_article(words.text))
    stop = words.text.index(phrase, article_length) + len(phrase)
    noun = words.origins[stop - len(_last_word(phrase)) : stop]
    return (noun[0], noun[-1] + 1) if noun else (0, 0)


def up_to_noun(description: str) -> str:
    """Returns `a grey otter` for `a grey otter in a hat`, without weights if that splits one."""
    _, stop = noun_span(description)
    words = parse(description)
    head = words.text[: sum(origin < stop for origin in words.origins)]
    return description[:stop] if plain(description[:stop]) == head else head


def short_names(cast: Mapping[str, str]) -> dict[str, str]:
    """Shortens `a grey otter in a hat` to `otter`, or to `grey otter` if one word is ambiguous."""
    phrases = {name: noun_phrase(description) for name, description in cast.items()}
    nouns = [_last_word(phrase) for phrase in phrases.values()]
    short = {}
    for name, phrase in phrases.items():
        noun = _last_word(phrase)
        may_end_in_another_word = re.search(r",| \w+(ing|ed)\b", phrase)
        is_enough = nouns.count(noun) == 1 and not may_end_in_another_word
        short[name] = noun if is_enough else phrase
    return short


def _last_word(phrase: str) -> str:
    return phrase.rpartition(" ")[2]


def in_place_of(word: str, before: str, description: str) -> str:
    """Joins `flying his torn ` and `a red kite` as `flying his torn red kite`.

    Where a description might not fit, as in `walks home`, the word stays and is explained.
    """
    unfinished = _UNFINISHED.search(before)
    if not unfinished:
        fits = _PREPOSITION.search(before) or re.search(rf"\b{re.escape(word)}\b", description)
        return before + (description if fits else f"{word}, {description}")
    determiner = unfinished[1]
    bare = without_article(description)
    adjectives = [
        word for word in unfinished[2].split() if word.lower() not in bare.lower().split()
    ]
    if determiner.lower() in ("a", "an") and not adjectives and bare != description:
        return before[: unfinished.start()] + description
    return before[: unfinished.start()] + " ".join([determiner, *adjectives, bare])


def is_english(description: str) -> bool:
    """Whether the rules here can be trusted to find its noun: it is like `a grey otter`."""
    description = plain(description)
    return description != without_article(description) and noun_phrase(description).isascii()


def is_outfit_only(description: str) -> bool:
    """Whether a description is like `in pyjamas`, and so does not say who it is of."""
    openings = ("in ", "with ", "wearing ", "dressed ", "holding ", "carrying ")
    return plain(description).lower().startswith(openings)


def with_outfit(main: str, description: str) -> str:
    """Completes `in pyjamas` as `a grey otter in pyjamas`, given the main description."""
    return f"{up_to_noun(main)} {description}" if is_outfit_only(description) else description
