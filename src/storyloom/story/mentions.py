"""Puts words that CLIP understands in the place of a name."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from storyloom.story.noun_phrases import PREPOSITIONS, without_article
from storyloom.story.nouns import is_adjective, sure_noun, up_to_sure_noun

_DETERMINER = r"(?:\b(?:an?|the|his|her|its|their|my|your|our|this)|['\u2019]s)"
_ADJECTIVE = rf"(?!(?:an?|the|{'|'.join(PREPOSITIONS)}|\w+s) )[\w-]+"
# A noun phrase that still lacks its noun, such as `his torn `.
_UNFINISHED = re.compile(rf"({_DETERMINER}) ((?:{_ADJECTIVE} ){{0,2}})$", re.IGNORECASE)
_TITLES = r"\b(?:Aunt|Captain|Doctor|Dr\.?|King|Miss|Mr\.?|Mrs\.?|Prince|Princess|Queen|Sir|Uncle)"
_INTRODUCED = re.compile(rf"(?:(?i:{_DETERMINER})|{_TITLES}) $")
_SEVERAL_PARTS = re.compile(rf"[^\w '-]|\b(?:{'|'.join(PREPOSITIONS)}|and|who|that|\w+ing)\b")
_BY_PREPOSITION = re.compile(rf"(?:^|\b(?:{'|'.join(PREPOSITIONS)}) )$", re.IGNORECASE)


@dataclass(frozen=True)
class Mention:
    """The ways to speak of a character, place or thing."""

    description: str
    noun: str | None
    """The words that are enough to tell it from the others, if any are sure."""

    @property
    def definite(self) -> str:
        """Returns `the otter`, or else the whole description."""
        if self.noun:
            return f"the {self.noun}"
        bare = without_article(self.description)
        return self.description if bare == self.description else f"the {bare}"

    def possessive(self, is_character: bool) -> str:
        """A description of several parts cannot take `'s`."""
        if self.noun or not _SEVERAL_PARTS.search(self.description):
            return f"{self.definite}'s"
        return "their" if is_character else "its"


def mentions_of(descriptions: Mapping[str, str], given: Mapping[str, str]) -> dict[str, Mention]:
    """`given` has the nouns that the user gave. Two that would share a noun keep its adjectives."""
    nouns = {name: given.get(name) or sure_noun(text) for name, text in descriptions.items()}
    phrases = {
        name: without_article(up_to_sure_noun(text) or "") for name, text in descriptions.items()
    }
    mentions = {}
    for name, description in descriptions.items():
        noun = nouns[name]
        if name not in given and list(nouns.values()).count(noun) > 1:
            is_unique = list(phrases.values()).count(phrases[name]) == 1
            noun = phrases[name] if noun and is_unique else None
        mentions[name] = Mention(description.rstrip(". "), noun and without_article(noun))
    return mentions


def in_place_of_name(before: str, phrase: str) -> str:
    """Joins `little ` and `the frog` as `little frog`."""
    follows_an_adjective = before.endswith(" ") and is_adjective(before[:-1].rpartition(" ")[2])
    if not (follows_an_adjective or _INTRODUCED.search(before)):
        return before + phrase
    if phrase in ("their", "its"):  # `little their bed` is no phrase
        return f"{before}one's"
    return _with_article_mended(before, without_article(phrase))


def in_place_of_word(before: str, word: str, description: str) -> str:
    """Joins `flying his torn ` and `a red kite` as `flying his torn red kite`.

    Where a description might not fit, as in `walks home`, the word stays and is explained.
    """
    has_the_word = re.search(rf"\b{re.escape(word)}\b", description, re.IGNORECASE)
    unfinished = _UNFINISHED.search(before)
    if unfinished and (has_the_word or not unfinished[2]):
        bare = without_article(description)
        described = bare.lower().split()
        adjectives = [typed for typed in unfinished[2].split() if typed.lower() not in described]
        opening = " ".join([before[: unfinished.end(1)], *adjectives, ""])
        return _with_article_mended(opening, bare)
    if has_the_word or (_BY_PREPOSITION.search(before) and not unfinished):
        return before + description
    return f"{before}{word}, {description}"


def _with_article_mended(before: str, bare: str) -> str:
    """Joins `a ` and `orange kite` as `an orange kite`."""
    article = "an" if bare[:1].lower() in "aeio" else "a"
    return re.sub(r"\ban? $", f"{article} ", before) + bare
