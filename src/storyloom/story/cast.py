"""Works out who is in a scene, and replaces their names with words that the text encoder knows."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches

from storyloom.errors import KeyPath, StoryloomError, Where, excerpt, suggest
from storyloom.story.camera import spelt_out
from storyloom.story.noun_phrases import (
    FUNCTION_WORDS,
    in_place_of,
    noun_phrase,
    short_names,
    without_article,
)
from storyloom.story.problems import StoryProblem
from storyloom.story.regions import Box
from storyloom.story.text import MAX_LENGTH

# This leaves out Chinese and Japanese letters, since no space separates them from a name.
_LETTER = r"[^\W\u2e80-\U0003ffff]"
_JOINER = r"\s*(?:,\s*and\b|,|\band\b|&)\s*"
_POSSESSIVE = re.compile(r"['\u2019]s\b")
_INTRODUCED = re.compile(r"\b(?:a|an|the|little|big|young|old|baby|poor) $", re.IGNORECASE)
# NUL stands for a name: `NAME and Zed`, `NAME waves at Zed`, `Zed and NAME`, `Zed meets NAME`.
_STRANGER = re.compile(
    r"(?:\0(?:,| &| [a-z]+s(?: at| to)?)|\b(?:and|with)) ([A-Z][a-z]+)\b(?! [A-Z])"
    r"|^([A-Z][a-z]+) (?:and|&|[a-z]+s(?: at| to| with)?) \0"
)


@dataclass(frozen=True)
class ResolvedScene:
    cast: tuple[str, ...]
    descriptions: tuple[str, ...]
    words: str
    regions: tuple[Box, ...] = ()
    """A box for each cast member, or none if the scene gives no regions."""
    others: tuple[str, ...] = ()
    """The places and things that the prompt names, in that order."""
    framing: str = ""
    """The scene's `shot` as the text encoder receives it."""


class Cast:
    """Finds a story's names in its text. `others` are its places and things.

    The key of a problem starts at a name, or for `resolve_scene` at one of the scene's keys.
    """

    def __init__(
        self, characters: Mapping[str, str], others: Mapping[str, str] | None = None
    ) -> None:
        self._descriptions = characters
        self._others = others or {}
        self._by_casefold: dict[str, str] = {}
        for name in (*characters, *self._others):
            first = self._by_casefold.get(name.casefold())
            if first:
                sentence = f"{excerpt(first)} and {excerpt(name)} are the same name."
                raise StoryloomError(sentence, where=Where(key=(name,)))
            self._by_casefold[name.casefold()] = name
        descriptions = {**characters, **self._others}
        # Story.of has no name for its character, so it uses the description as the name.
        named = [
            name
            for name, description in descriptions.items()
            if name != description or name in self._others
        ]
        self._named = sorted(named, key=len, reverse=True)
        spellings = "|".join(f"({_name_pattern(name)})" for name in self._named) or "(?!)"
        self._mention = re.compile(f"(?<!{_LETTER})(?:{spellings})(?!{_LETTER})")
        # `fox: a red fox` names a character by a word that the encoder understands.
        self._common_nouns = {
            name
            for name, description in descriptions.items()
            if f" {noun_phrase(description)}".casefold().endswith(f" {name.casefold()}")
        }
        for name, description in descriptions.items():
            self._check_description(name, description, (name, "description"))

    def resolve_scene(
        self,
        prompt: str,
        listed: Sequence[str] | None,
        overrides: Mapping[str, str],
        regions: Mapping[str, Box],
        camera: str = "",
    ) -> ResolvedScene:
        """Resolves a scene. Its cast is `listed`, else the only character, else those it names."""
        typed_names = {self._character(typed, ("characters", typed)): typed for typed in overrides}
        changed = {name: overrides[typed] for name, typed in typed_names.items()}
        boxes = {self._character(typed, ("regions", typed)): box for typed, box in regions.items()}
        if listed is not None:
            members = [self._character(typed, ("cast",)) for typed in listed]
        else:
            members = [*self.names_in(f"{prompt}, {camera}"), *changed, *boxes]
            if len(self._descriptions) == 1:
                members += self._descriptions
        cast = tuple(dict.fromkeys(members))
        if boxes:
            _check_regions(boxes, cast)
            cast = tuple(sorted(cast, key=lambda name: boxes[name]))
        for name, description in changed.items():
            key = ("characters", typed_names[name])
            if name not in cast:
                sentence = f"{excerpt(name)} is described here but is not in the cast."
                raise StoryloomError(sentence, where=Where(key=key))
            self._check_description(name, description, key)
        descriptions = {name: changed.get(name, self._descriptions[name]) for name in cast}
        with _problems_at(("prompt",)):
            words = self.without_names(self._without_opening_names(prompt, cast), descriptions)
        with _problems_at(("shot",)):
            framing = self.without_names(spelt_out(camera), descriptions)
        return ResolvedScene(
            cast=cast,
            descriptions=tuple(descriptions.values()),
            words=words,
            regions=tuple(sorted(boxes.values())),
            others=tuple(dict.fromkeys(self.others_in(prompt))),
            framing=framing,
        )

    def find(self, typed: str) -> str:
        """Returns a name as the story spells it, given that name in any case."""
        if typed.casefold() not in self._by_casefold:
            advice = suggest(typed, self._by_casefold.values())
            sought = "character, place or thing" if self._others else "character"
            sentence = f"there is no {sought} {excerpt(typed)}. {advice}"
            raise StoryloomError(sentence, StoryProblem.UNKNOWN_CHARACTER, name=typed)
        return self._by_casefold[typed.casefold()]

    def refuse_names(self, what: str, text: str, key: KeyPath, allowed: str | None = None) -> None:
        """Raises if `text` names a character. A lower-case match (olive) is not a name here."""
        for match in self._mention.finditer(text):
            name = self._name(match)
            if name and name not in (allowed, *self._common_nouns) and not match[0].islower():
                raise StoryloomError(
                    f"{what} names {excerpt(name)}, which means nothing to the model. "
                    "Say only how things look.",
                    where=Where(key=key),
                )

    def _check_description(self, name: str, description: str, key: KeyPath) -> None:
        self.refuse_names(f"the description of {excerpt(name)}", description, key, allowed=name)

    def renamed(self, prompt: str, old: str, new: str) -> str:
        return self._mention.sub(lambda hit: new if self._name(hit) == old else hit[0], prompt)

    def with_each_name(self, prompt: str, replacement: Callable[[str], str]) -> str:
        def replaced(hit: re.Match[str]) -> str:
            name = self._name(hit)
            return replacement(name) if name else hit[0]

        return self._mention.sub(replaced, prompt)

    def misspelt(self, words: str) -> tuple[str, str] | None:
        """Returns the first capitalised word that is close to a name, and that name."""
        names = {name.casefold(): name for name in self._named}
        for word in re.findall(r"[^\W\d]{2,}", words):
            folded = word.casefold()
            if not word.istitle() or folded in names or folded in FUNCTION_WORDS:
                continue
            near = get_close_matches(folded, names, 1, 0.66)
            if near:
                return word, names[near[0]]
        return None

    def stranger(self, prompt: str) -> str | None:
        """Returns a capitalised word that stands where a character would, but names none."""
        marked = self._mention.sub("\0", prompt)
        found = (match[1] or match[2] for match in _STRANGER.finditer(marked))
        return next((word for word in found if word.lower() not in FUNCTION_WORDS), None)

    def names_in(self, text: str) -> list[str]:
        """Returns the characters that `text` names."""
        return [name for name in self._mentioned(text) if name not in self._others]

    def others_in(self, text: str) -> list[str]:
        """Returns the places and things that `text` names."""
        return [name for name in self._mentioned(text) if name in self._others]

    def _mentioned(self, text: str) -> list[str]:
        names = map(self._name, self._mention.finditer(text))
        return [name for name in names if name]

    def _character(self, typed: str, key: KeyPath) -> str:
        with _problems_at(key):
            name = self.find(typed)
        if name in self._others:
            raise StoryloomError(
                f"{excerpt(name)} is a place or a thing, not a character. Name it in the prompt.",
                where=Where(key=key),
            )
        return name

    def _name(self, match: re.Match[str]) -> str | None:
        """Returns the character that a match names: none for `an olive`, but maybe for `a fox`."""
        name = self._named[(match.lastindex or 1) - 1]
        after_article = match[0].islower() and _text_before(match).endswith((" a ", " an "))
        return None if after_article and name not in self._common_nouns else name

    def _without_opening_names(self, prompt: str, cast: Sequence[str]) -> str:
        """Drops the cast's names from the start of a prompt, as their descriptions come first."""
        names = "|".join(_name_pattern(name) for name in self._named if name in cast) or "(?!)"
        one = f"(?i:the )?(?:{names})"
        opening = re.match(rf"{one}(?:{_JOINER}{one})*[,:]?\s+(?!and\b|&)", prompt)
        if opening and set(self.names_in(opening[0])) == set(cast):
            return prompt[opening.end() :]
        return prompt

    def without_names(
        self,
        prompt: str,
        cast: Mapping[str, str],
        introductions: Mapping[str, str] | None = None,
        later: Mapping[str, str] | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> str:
        """Replaces each name with a noun, given the descriptions of the scene's cast.

        A name's first mention becomes its entry in `introductions`, if it has one. Otherwise, that
        of a place or thing becomes its whole description. Other mentions become its entry in
        `later`, if it has one. A name in `tags` that is typed as an ordinary word stays, and its
        first mention is followed by its tag.
        """
        introductions = introductions or {}
        later = later or {}
        tags = tags or {}
        others = {name: self._others[name] for name in self.others_in(prompt)}
        nouns = short_names(others) | short_names(cast)
        first_mentions = {**others, **introductions}
        text = ""
        position = 0
        for match in self._mention.finditer(prompt):
            name = self._name(match)
            if name is None:
                continue
            is_lower_case = match[0].islower()
            is_possessive = _POSSESSIVE.match(prompt, match.end())
            if name in tags and is_lower_case:
                if not is_possessive and first_mentions.pop(name, ""):
                    text += prompt[position : match.end()] + tags[name]
                    position = match.end()
                continue
            if name in self._common_nouns and name not in first_mentions:
                continue
            if name not in nouns:
                raise StoryloomError(
                    f"{excerpt(name)} is named in the prompt but is not in the cast. "
                    "Add them to the cast, or keep the name for the caption."
                )
            phrase = later.get(name, f"the {nouns[name]}")
            if not is_possessive:
                phrase = first_mentions.pop(name, phrase)
            elif name in others and name not in introductions:
                phrase = f"the {noun_phrase(others[name])}"
            before = prompt[position : match.start()]
            position = match.end()
            if name in self._common_nouns or (name in others and is_lower_case):
                text += in_place_of(match[0].lower(), before, phrase)
            elif _INTRODUCED.search(_text_before(match)):
                text += before + without_article(phrase)
            else:
                text += before + phrase
            if len(text) - position > MAX_LENGTH:
                sentence = f"with its names spelt out, it is over {MAX_LENGTH} characters."
                raise StoryloomError(sentence)
        return text + prompt[position:]


@contextmanager
def _problems_at(key: KeyPath) -> Iterator[None]:
    try:
        yield
    except StoryloomError as error:
        raise error.at(Where(key=key)) from None


def _check_regions(boxes: Mapping[str, Box], cast: Sequence[str]) -> None:
    where = Where(key=("regions",))
    mismatched = sorted(boxes.keys() ^ set(cast))
    if mismatched:
        name = excerpt(mismatched[0])
        sentence = f"regions must name all of the cast and nobody else, but see {name}."
        raise StoryloomError(sentence, where=where)
    if len(set(boxes.values())) < len(boxes):
        raise StoryloomError("two characters have the same region. Give each its own.", where=where)


def _name_pattern(name: str) -> str:
    """Matches a lower-case name in any case, but does not match Rose in `the rose`."""
    if name == name.lower():
        return f"(?i:{re.escape(name)})"
    return f"(?:{re.escape(name)}|{re.escape(name.upper())})"


def _text_before(match: re.Match[str]) -> str:
    """The ten characters before a match, where the start of the text counts as a space."""
    start = match.start()
    if start < 10:
        return " " + match.string[:start].lower()
    return match.string[start - 10 : start].lower()
