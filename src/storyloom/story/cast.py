"""Works out who is in a scene, and replaces their names with words that the text encoder knows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache

from storyloom.errors import StoryloomError, excerpt, suggest
from storyloom.story.regions import Box
from storyloom.story.text import MAX_LENGTH

# This leaves out Chinese and Japanese letters, since no space separates them from a name.
_LETTER = r"[^\W\u2e80-\U0003ffff]"
_JOINER = r"\s*(?:,\s*and\b|,|\band\b|&)\s*"
_ARTICLE = re.compile(r"(?:a|an|the)\s+", re.IGNORECASE)
_INTRODUCED = re.compile(r"\b(?:a|an|the|little|big|young|old|baby|poor) $", re.IGNORECASE)
# A description's opening noun phrase ends at the first match of this.
_DETAIL = re.compile(
    r"[.;(]|,?\s+(?:in|with|of|on|from|who|that|named|called|dressed|wearing|holding|carrying"
    r"|\w+(?=\s+(?:a|an|the|his|her|its)\s))\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ResolvedScene:
    cast: tuple[str, ...]
    descriptions: tuple[str, ...]
    words: str
    regions: tuple[Box, ...] = ()
    """A box for each cast member, or none if the scene gives no regions."""


class Cast:
    def __init__(self, descriptions: Mapping[str, str]) -> None:
        self._descriptions = descriptions
        self._by_casefold: dict[str, str] = {}
        for name in descriptions:
            if (first := self._by_casefold.setdefault(name.casefold(), name)) != name:
                raise StoryloomError(f"{excerpt(first)} and {excerpt(name)} are the same name.")
        # Story.of has no name for its character, so it uses the description as the name.
        self._named = sorted((n for n, d in descriptions.items() if n != d), key=len, reverse=True)
        spellings = "|".join(f"({_name_pattern(name)})" for name in self._named) or "(?!)"
        self._mention = re.compile(f"(?<!{_LETTER})(?:{spellings})(?!{_LETTER})")
        # `fox: a red fox` names a character by a word that the encoder understands.
        self._common_nouns = {
            name
            for name, description in descriptions.items()
            if f" {_noun_phrase(description)}".casefold().endswith(f" {name.casefold()}")
        }
        for name, description in descriptions.items():
            self.refuse_names(f"the description of {excerpt(name)}", description, allowed=name)

    def resolve_scene(
        self,
        prompt: str,
        listed: Sequence[str] | None,
        overrides: Mapping[str, str],
        regions: Mapping[str, Box],
    ) -> ResolvedScene:
        """Resolves a scene. Its cast is `listed`, else the only character, else those it names."""
        changed = {self.find(name): description for name, description in overrides.items()}
        boxes = {self.find(name): box for name, box in regions.items()}
        if listed is not None:
            cast = tuple(dict.fromkeys(map(self.find, listed)))
        else:
            only = self._descriptions if len(self._descriptions) == 1 else ()
            cast = tuple(dict.fromkeys((*self.names_in(prompt), *changed, *boxes, *only)))
        if boxes:
            if mismatched := sorted(boxes.keys() ^ set(cast)):
                name = excerpt(mismatched[0])
                message = f"regions must name all of the cast and nobody else, but see {name}."
                raise StoryloomError(message)
            if len(set(boxes.values())) < len(boxes):
                raise StoryloomError("two characters have the same region. Give each its own.")
            cast = tuple(sorted(cast, key=boxes.__getitem__))
        for name, description in changed.items():
            if name not in cast:
                raise StoryloomError(f"{excerpt(name)} is described here but is not in the cast.")
            self.refuse_names(f"the description of {excerpt(name)}", description, allowed=name)
        descriptions = {name: changed.get(name, self._descriptions[name]) for name in cast}
        words, placed = self._without_names(prompt, descriptions), tuple(sorted(boxes.values()))
        return ResolvedScene(cast, tuple(descriptions.values()), words, placed)

    def find(self, typed: str) -> str:
        """Returns a character's name as the story spells it, given that name in any case."""
        if typed.casefold() not in self._by_casefold:
            advice = suggest(typed, self._descriptions)
            raise StoryloomError(f"there is no character {excerpt(typed)}. {advice}")
        return self._by_casefold[typed.casefold()]

    def refuse_names(self, what: str, text: str, allowed: str | None = None) -> None:
        """Raises if `text` names a character. A lower-case match (olive) is not a name here."""
        for match in self._mention.finditer(text):
            name = self._name(match)
            if name and name not in (allowed, *self._common_nouns) and not match[0].islower():
                raise StoryloomError(
                    f"{what} names {excerpt(name)}, which means nothing to the model. "
                    "Say only how things look."
                )

    def renamed(self, prompt: str, old: str, new: str) -> str:
        return self._mention.sub(lambda hit: new if self._name(hit) == old else hit[0], prompt)

    def misspelt(self, words: str) -> tuple[str, str] | None:
        """Returns the first capitalised word that is close to a name, and that name."""
        names = {name.casefold(): name for name in self._named}
        for word in re.findall(r"[^\W\d]{2,}", words):
            doubtful = word.istitle() and word.casefold() not in names
            if doubtful and (near := get_close_matches(word.casefold(), names, 1, 0.66)):
                return word, names[near[0]]
        return None

    def names_in(self, text: str) -> list[str]:
        return [name for match in self._mention.finditer(text) if (name := self._name(match))]

    def _name(self, match: re.Match[str]) -> str | None:
        """Returns the character that a match names: none for `an olive`, but maybe for `a fox`."""
        name = self._named[(match.lastindex or 1) - 1]
        after_article = match[0].islower() and _text_before(match).endswith((" a ", " an "))
        return None if after_article and name not in self._common_nouns else name

    def _without_names(self, prompt: str, cast: Mapping[str, str]) -> str:
        """Replaces names with nouns. Opening names are dropped, as the descriptions come first."""
        names = "|".join(_name_pattern(name) for name in self._named if name in cast) or "(?!)"
        one = f"(?i:the )?(?:{names})"
        opening = re.match(rf"{one}(?:{_JOINER}{one})*[,:]?\s+(?!and\b|&)", prompt)
        if opening and set(self.names_in(opening[0])) == set(cast):
            prompt = prompt[opening.end() :]
        short, added = _short_names(cast), 0

        def described(match: re.Match[str]) -> str:
            nonlocal added
            name = self._name(match)
            if name is None or name in self._common_nouns:
                return match[0]
            if name not in cast:
                raise StoryloomError(
                    f"{excerpt(name)} is named in the prompt but is not in the cast. "
                    "Add them to the cast, or keep the name for the caption."
                )
            if (added := added + len(short[name]) + 4) > MAX_LENGTH:
                message = f"with its names spelt out, it is over {MAX_LENGTH} characters."
                raise StoryloomError(message)
            return ("" if _INTRODUCED.search(_text_before(match)) else "the ") + short[name]

        return self._mention.sub(described, prompt)


def _name_pattern(name: str) -> str:
    """Matches a lower-case name in any case, but does not match Rose in `the rose`."""
    if name == name.lower():
        return f"(?i:{re.escape(name)})"
    return f"(?:{re.escape(name)}|{re.escape(name.upper())})"


def _text_before(match: re.Match[str]) -> str:
    start = match.start()
    return " " * (start < 10) + match.string[max(0, start - 10) : start].lower()


def _short_names(cast: Mapping[str, str]) -> dict[str, str]:
    """Shortens `a grey otter in a hat` to `otter`, or to `grey otter` if one word is ambiguous."""
    phrases = {name: _noun_phrase(description) for name, description in cast.items()}
    nouns = [phrase.rpartition(" ")[2] for phrase in phrases.values()]
    return {
        name: noun
        if nouns.count(noun) == 1 and not re.search(r",| \w+(ing|ed)\b", phrase)
        else phrase
        for (name, phrase), noun in zip(phrases.items(), nouns, strict=True)
    }


def noun_span(description: str) -> tuple[int, int]:
    """Returns the start and stop of the main noun: `otter` in `a grey otter in a hat`."""
    phrase, article = _noun_phrase(description), _ARTICLE.match(description)
    stop = description.index(phrase, article.end() if article else 0) + len(phrase)
    return stop - len(phrase.rpartition(" ")[2]), stop


@lru_cache(maxsize=256)
def _noun_phrase(description: str) -> str:
    article = _ARTICLE.match(description)
    rest = description[article.end() :] if article else description
    return _DETAIL.split(rest, maxsplit=1)[0].strip(" ,") or rest
