"""Who is in a scene, and the scene's words with no name left for the encoder to guess at."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache

from storyloom.errors import StoryloomError, excerpt, suggest
from storyloom.story.regions import Box
from storyloom.story.text import MAX_LENGTH

# A letter of a script that puts spaces between its words.
_LETTER = r"[^\W\u2e80-\U0003ffff]"
_JOINER = r"\s*(?:,\s*and\b|,|\band\b|&)\s*"
_ARTICLE = re.compile(r"(?:a|an|the)\s+", re.IGNORECASE)
_INTRODUCED = re.compile(r"\b(?:a|an|the|little|big|young|old|baby|poor) $", re.IGNORECASE)
# What ends the opening noun phrase of a description.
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
    """One for each of the cast, if the scene states them."""


class Cast:
    """A story's characters, by name."""

    def __init__(self, descriptions: Mapping[str, str]) -> None:
        self._descriptions = descriptions
        self._by_fold: dict[str, str] = {}
        for name in descriptions:
            if (twin := self._by_fold.setdefault(name.casefold(), name)) != name:
                raise StoryloomError(f"{excerpt(twin)} and {excerpt(name)} are the same name.")
        # Story.of has no name for its character, and files it under its description.
        self._named = sorted((n for n, d in descriptions.items() if n != d), key=len, reverse=True)
        spellings = "|".join(f"({_spellings(name)})" for name in self._named) or "(?!)"
        self._mention = re.compile(f"(?<!{_LETTER})(?:{spellings})(?!{_LETTER})")
        # `fox: a red fox` names a character by a word that the encoder understands.
        self._plain_words = {
            name
            for name, description in descriptions.items()
            if f" {_noun_phrase(description)}".casefold().endswith(f" {name.casefold()}")
        }
        for name, description in descriptions.items():
            self.refuse_names(f"the description of {excerpt(name)}", description, own=name)

    def resolve_scene(
        self,
        prompt: str,
        listed: Sequence[str] | None,
        overrides: Mapping[str, str],
        regions: Mapping[str, Box],
    ) -> ResolvedScene:
        """The cast as `listed`; or the only character; or those that the scene names."""
        changed = {self.find(name): description for name, description in overrides.items()}
        boxes = {self.find(name): box for name, box in regions.items()}
        if listed is not None:
            cast = tuple(dict.fromkeys(map(self.find, listed)))
        else:
            only = self._descriptions if len(self._descriptions) == 1 else ()
            cast = tuple(dict.fromkeys((*self.names_in(prompt), *changed, *boxes, *only)))
        if boxes:
            if odd := sorted(boxes.keys() ^ set(cast)):
                raise StoryloomError(
                    f"regions must name all of the cast and nobody else, but see {excerpt(odd[0])}."
                )
            if len(set(boxes.values())) < len(boxes):
                raise StoryloomError("two characters have the same region. Give each its own.")
            cast = tuple(sorted(cast, key=boxes.__getitem__))
        for name, description in changed.items():
            if name not in cast:
                raise StoryloomError(f"{excerpt(name)} is described here but is not in the cast.")
            self.refuse_names(f"the description of {excerpt(name)}", description, own=name)
        descriptions = {name: changed.get(name, self._descriptions[name]) for name in cast}
        words, placed = self._unnamed(prompt, descriptions), tuple(sorted(boxes.values()))
        return ResolvedScene(cast, tuple(descriptions.values()), words, placed)

    def find(self, typed: str) -> str:
        """A character's name as the story spells it."""
        if typed.casefold() not in self._by_fold:
            advice = suggest(typed, self._descriptions)
            raise StoryloomError(f"there is no character {excerpt(typed)}. {advice}")
        return self._by_fold[typed.casefold()]

    def refuse_names(self, what: str, text: str, own: str | None = None) -> None:
        """In a description or style only a capital tells a name from a word, such as olive."""
        for match in self._mention.finditer(text):
            name = self._name(match)
            if name and name != own and name not in self._plain_words and not match[0].islower():
                raise StoryloomError(
                    f"{what} names {excerpt(name)}, which means nothing to the model. "
                    "Say only how things look."
                )

    def renamed(self, prompt: str, old: str, new: str) -> str:
        return self._mention.sub(
            lambda match: new if self._name(match) == old else match[0], prompt
        )

    def misspelt(self, words: str) -> tuple[str, str] | None:
        """A word with a capital that is nearly a name, and that name."""
        names = {name.casefold(): name for name in self._named}
        for word in re.findall(r"[^\W\d]{2,}", words):
            doubtful = word.istitle() and word.casefold() not in names
            if doubtful and (near := get_close_matches(word.casefold(), names, 1, 0.66)):
                return word, names[near[0]]
        return None

    def names_in(self, text: str) -> list[str]:
        return [name for match in self._mention.finditer(text) if (name := self._name(match))]

    def _name(self, match: re.Match[str]) -> str | None:
        """Whose name this is. `an olive` is nobody's, although `a fox` may be."""
        name = self._named[(match.lastindex or 1) - 1]
        thing = match[0].islower() and _before(match).endswith((" a ", " an "))
        return None if thing and name not in self._plain_words else name

    def _unnamed(self, prompt: str, cast: Mapping[str, str]) -> str:
        """Drop the cast where it opens the scene, since the identity stands there already."""
        names = "|".join(_spellings(name) for name in self._named if name in cast) or "(?!)"
        one = f"(?i:the )?(?:{names})"
        opening = re.match(rf"{one}(?:{_JOINER}{one})*[,:]?\s+(?!and\b|&)", prompt)
        if opening and set(self.names_in(opening[0])) == set(cast):
            prompt = prompt[opening.end() :]
        short, added = _short_names(cast), 0

        def described(match: re.Match[str]) -> str:
            nonlocal added
            name = self._name(match)
            if name is None or name in self._plain_words:
                return match[0]
            if name not in cast:
                raise StoryloomError(
                    f"{excerpt(name)} is named in the prompt but is not in the cast. "
                    "Add them to the cast, or keep the name for the caption."
                )
            if (added := added + len(short[name]) + 4) > MAX_LENGTH:
                raise StoryloomError(
                    f"with its names spelt out, it is over {MAX_LENGTH} characters."
                )
            return ("" if _INTRODUCED.search(_before(match)) else "the ") + short[name]

        return self._mention.sub(described, prompt)


def _spellings(name: str) -> str:
    """A name with a capital, such as Rose, is not found in `the rose`. Others are, in any case."""
    if name == name.lower():
        return f"(?i:{re.escape(name)})"
    return f"(?:{re.escape(name)}|{re.escape(name.upper())})"


def _before(match: re.Match[str]) -> str:
    return (
        " " * (match.start() < 10)
        + match.string[max(0, match.start() - 10) : match.start()].lower()
    )


def _short_names(cast: Mapping[str, str]) -> dict[str, str]:
    """`otter` for `a grey otter in a hat`; `grey otter` if one word might be wrong or unclear."""
    phrases = {name: _noun_phrase(description) for name, description in cast.items()}
    nouns = [phrase.rpartition(" ")[2] for phrase in phrases.values()]
    return {
        name: noun
        if nouns.count(noun) == 1 and not re.search(r",| \w+(ing|ed)\b", phrase)
        else phrase
        for (name, phrase), noun in zip(phrases.items(), nouns, strict=True)
    }


def noun_span(description: str) -> tuple[int, int]:
    """Where `otter` stands in `a grey otter in a hat`."""
    phrase, article = _noun_phrase(description), _ARTICLE.match(description)
    stop = description.index(phrase, article.end() if article else 0) + len(phrase)
    return stop - len(phrase.rpartition(" ")[2]), stop


@lru_cache(maxsize=256)
def _noun_phrase(description: str) -> str:
    article = _ARTICLE.match(description)
    rest = description[article.end() :] if article else description
    return _DETAIL.split(rest, maxsplit=1)[0].strip(" ,") or rest
