"""Who is in a scene, and the scene's words with no name left for the encoder to guess at."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from storyloom.errors import StoryloomError, excerpt, suggest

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
class Staging:
    cast: tuple[str, ...]
    descriptions: tuple[str, ...]
    words: str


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
        self._mention = re.compile("|".join(f"({_pattern(n)})" for n in self._named) or "(?!)")
        # `fox: a red fox` names a character by a word that the encoder understands.
        self._plain_words = {n for n, d in descriptions.items() if n in self._names_in(d)}
        for name, description in descriptions.items():
            self._check_description(name, description)

    def stage(
        self, prompt: str, listed: Sequence[str] | None, overrides: Mapping[str, str]
    ) -> Staging:
        """The cast as `listed`; or the only character; or those that the scene names."""
        changed = {self.find(name): description for name, description in overrides.items()}
        if listed is not None:
            cast = tuple(dict.fromkeys(map(self.find, listed)))
        else:
            named = {*self._names_in(prompt), *changed}
            alone = len(self._descriptions) == 1
            cast = tuple(name for name in self._descriptions if alone or name in named)
        for name, description in changed.items():
            if name not in cast:
                raise StoryloomError(f"{excerpt(name)} is described here but is not in the cast.")
            self._check_description(name, description)
        descriptions = {name: changed.get(name, self._descriptions[name]) for name in cast}
        return Staging(cast, tuple(descriptions.values()), self._unnamed(prompt, descriptions))

    def find(self, typed: str) -> str:
        """A character's name as the story spells it."""
        if typed.casefold() not in self._by_fold:
            advice = suggest(typed, self._descriptions)
            raise StoryloomError(f"there is no character {excerpt(typed)}. {advice}")
        return self._by_fold[typed.casefold()]

    def _names_in(self, text: str) -> list[str]:
        return [self._name(match) for match in self._mention.finditer(text)]

    def _name(self, match: re.Match[str]) -> str:
        return self._named[(match.lastindex or 1) - 1]

    def _check_description(self, name: str, description: str) -> None:
        for other in self._names_in(description):
            if other != name and other not in self._plain_words:
                raise StoryloomError(
                    f"the description of {excerpt(name)} names {excerpt(other)}, which means "
                    "nothing to the model. Say only how the character looks."
                )

    def _unnamed(self, prompt: str, cast: Mapping[str, str]) -> str:
        """Drop the cast where it opens the scene, since the identity stands there already."""
        one = f"(?i:the )?(?:{'|'.join(_pattern(n) for n in self._named if n in cast) or '(?!)'})"
        opening = re.match(rf"{one}(?:{_JOINER}{one})*[,:]?\s+(?!and\b|&)", prompt)
        if opening and set(self._names_in(opening[0])) == set(cast):
            prompt = prompt[opening.end() :]

        def described(match: re.Match[str]) -> str:
            name = self._name(match)
            if name in self._plain_words:
                return match[0]
            if name not in cast:
                raise StoryloomError(
                    f"{excerpt(name)} is named in the prompt but is not in the cast. "
                    "Add them to the cast, or keep the name for the caption."
                )
            introduced = _INTRODUCED.search(prompt[max(0, match.start() - 10) : match.start()])
            return ("" if introduced else "the ") + _short(name, cast)

        return self._mention.sub(described, prompt)


def _pattern(name: str) -> str:
    """A name with a capital, such as Rose, is not found in `a rose`. Others are, in any case."""
    spellings = f"(?i:{re.escape(name)})"
    if name != name.lower():
        spellings = f"(?:{re.escape(name)}|{re.escape(name.upper())})"
    return rf"(?<!\w){spellings}(?!\w)"


def _short(name: str, cast: Mapping[str, str]) -> str:
    """`otter` for `a grey otter in a hat`, or `grey otter` if that alone would not tell who."""
    phrases = {other: _noun_phrase(description) for other, description in cast.items()}
    nouns = [phrase.split()[-1] for phrase in phrases.values()]
    noun = phrases[name].split()[-1]
    return noun if nouns.count(noun) == 1 and "," not in phrases[name] else phrases[name]


def _noun_phrase(description: str) -> str:
    article = _ARTICLE.match(description)
    rest = description[article.end() :] if article else description
    return _DETAIL.split(rest, maxsplit=1)[0].strip(" ,") or rest
