"""Works out who is in a scene, and replaces their names with words that the text encoder knows."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches

from storyloom.errors import KeyPath, StoryloomError, Where, excerpt, suggest
from storyloom.story.camera import still_framing
from storyloom.story.emphasis import plain
from storyloom.story.mentions import in_place_of_name, in_place_of_word, mentions_of
from storyloom.story.noun_phrases import FUNCTION_WORDS, PREPOSITIONS, noun_phrase, without_article
from storyloom.story.outfits import described_anew, in_state
from storyloom.story.problems import StoryProblem
from storyloom.story.regions import Box
from storyloom.story.text import MAX_LENGTH

# This leaves out Chinese and Japanese letters, since no space separates them from a name.
_LETTER = r"[^\W\u2e80-\U0003ffff]"
_JOINER = r"\s*(?:,\s*and\b|,|\band\b|&)\s*"
_POSSESSIVE = re.compile(r"['\u2019]s\b|(?<=s)['\u2019](?= \w)")
_NOT_NAMES = FUNCTION_WORDS | {"no", "not", "now", "he", "she", "it", "they", "we", "so", "then"}
# NUL stands for a name: `NAME and Zed`, `NAME waves at Zed`, `Zed and NAME`, `Zed meets NAME`.
_STRANGER = re.compile(
    r"(?:\0(?:,| &| [a-z]+s(?: at| to)?)|\b(?:and|with)) ([A-Z][a-z]+)\b(?! [A-Z])"
    r"|^([A-Z][a-z]+) (?:and|&|[a-z]+s(?: at| to| with)?) \0"
)


@dataclass(frozen=True)
class ResolvedScene:
    cast: tuple[str, ...]
    typed_descriptions: tuple[str, ...]
    """Each member's description as the scene or else the story has it. It may be only an outfit."""
    descriptions: tuple[str, ...]
    """Each member's whole description in this scene."""
    words: str
    """The prompt, with words that CLIP understands in place of names."""
    is_own_clause: bool = False
    """Whether those words have a subject of their own, and so do not continue the descriptions."""
    regions: tuple[Box, ...] = ()
    """A box for each cast member, or none if the scene gives no regions."""
    others: tuple[str, ...] = ()
    """The places and things that the prompt names, in that order."""
    camera: str = ""
    """The scene's `shot`, spelt out and without its moves."""
    framing: str = ""
    """That, with words in place of names."""
    states: Mapping[str, str] = field(default_factory=dict)
    """The name of the outfit or state of each member that is in a named one."""

    def identity(self, style: str) -> str:
        """What comes before the words in CLIP's prompt: the style, then the descriptions."""
        if not self.cast and self.words.partition(" ")[0].lower() in PREPOSITIONS:
            return style.removesuffix(" of")  # not `a picture of by the sea`
        identity = f"{style} {' and '.join(self.descriptions)}".strip()
        return f"{identity}," if self.is_own_clause else identity


class Cast:
    """Finds a story's names in its text. `others` are its places and things, and `nouns` are
    those that the user gave.

    The key of a problem starts at a name, or for `resolve_scene` at one of the scene's keys.
    """

    def __init__(
        self,
        characters: Mapping[str, str],
        others: Mapping[str, str] | None = None,
        nouns: Mapping[str, str] | None = None,
        seen: Mapping[str, str] | None = None,
    ) -> None:
        self._seen = seen or {}
        self._nouns = nouns or {}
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
        states: Mapping[str, str] | None = None,
    ) -> ResolvedScene:
        """Resolves a scene. Its cast is `listed`, else the only character, else those it names.

        `states` has the words of named states. Unlike `overrides`, it puts nobody in the scene.
        """
        states = states or {}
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
        changed |= {name: states[name] for name in cast if name in states}
        typed = {name: changed.get(name, self._descriptions[name]) for name in cast}
        descriptions = {name: self._look(name, changed.get(name)) for name in cast}
        rest = self._without_opening_names(prompt, cast)
        is_own_clause = rest == prompt and self._has_own_subject(prompt, cast)
        if is_own_clause or len(cast) > 1:  # a comma or `and` will follow each
            descriptions = {name: text.rstrip(". ") for name, text in descriptions.items()}
        still = still_framing(camera)
        with _problems_at(("prompt",)):
            words = self.without_names(rest, descriptions, states)
        with _problems_at(("shot",)):
            framing = self.without_names(still, descriptions, states)
        return ResolvedScene(
            cast=cast,
            typed_descriptions=tuple(typed.values()),
            descriptions=tuple(descriptions.values()),
            words=words,
            is_own_clause=is_own_clause,
            regions=tuple(sorted(boxes.values())),
            others=tuple(dict.fromkeys(self.others_in(prompt))),
            camera=still,
            framing=framing,
        )

    def _look(self, name: str, change: str | None) -> str:
        """A character's whole description, with what its portrait shows, and any other outfit."""
        look = self._descriptions[name]
        if name in self._seen:
            look = f"{look.rstrip('. ')}, {self._seen[name]}"
        return look if change is None else described_anew(look, change)

    def _has_own_subject(self, prompt: str, cast: Sequence[str]) -> bool:
        """The papers' prompts have one character, no name and no capital, and no subject."""
        if not cast:
            return False
        if not set(cast).isdisjoint(self.names_in(prompt)) or plain(prompt)[:1].isupper():
            return True
        opens_with_a_noun = prompt != without_article(prompt) or self._mention.match(prompt)
        return bool(opens_with_a_noun and (len(cast) > 1 or self.others_in(prompt)))

    def is_common_noun(self, name: str) -> bool:
        return name in self._common_nouns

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
            if not word.istitle() or folded in names or folded in _NOT_NAMES:
                continue
            near = get_close_matches(folded, names, 1, 0.66)
            if near:
                return word, names[near[0]]
        return None

    def stranger(self, prompt: str) -> str | None:
        """Returns a capitalised word that stands where a character would, but names none."""
        marked = self._mention.sub("\0", prompt)
        found = (match[1] or match[2] for match in _STRANGER.finditer(marked))
        return next((word for word in found if word.lower() not in _NOT_NAMES), None)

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
        self, prompt: str, cast: Mapping[str, str], states: Mapping[str, str] | None = None
    ) -> str:
        """Replaces the names of places, things and the cast, whose descriptions are given.

        A place or thing is described in full where it is first named. Anyone else keeps their name.
        """
        others = {name: self._others[name] for name in self.others_in(prompt)}
        for other, words in (states or {}).items():
            if other in others:
                others[other] = in_state(others[other], words)
        mentions = mentions_of({**cast, **others}, self._nouns)
        undescribed = dict.fromkeys(others, True)
        text = ""
        position = 0
        for match in self._mention.finditer(prompt):
            name = self._name(match)
            if name not in mentions or (name in self._common_nouns and name not in undescribed):
                continue
            if _is_quoted(match):  # the words of a sign
                continue
            mention = mentions[name]
            before = prompt[position : match.start()]
            possessive = _POSSESSIVE.match(prompt, match.end())
            position = possessive.end() if possessive else match.end()
            if possessive:
                text += in_place_of_name(before, mention.possessive(name in cast))
                continue
            phrase = mention.description if undescribed.pop(name, False) else mention.definite
            if name in others and (match[0].islower() or name in self._common_nouns):
                replaced = in_place_of_word(before, match[0].lower(), phrase)
            else:
                replaced = in_place_of_name(before, phrase)
            text += replaced
            if replaced.count(",") > before.count(",") and prompt.startswith(" ", position):
                text += ","
            if len(text) - position > MAX_LENGTH:
                sentence = f"with its names spelt out, it is over {MAX_LENGTH} characters."
                raise StoryloomError(sentence)
        text += prompt[position:]
        for name in undescribed:  # it was named only as an owner
            text = f"{text.rstrip('. ')}, {mentions[name].description}"
        return text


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


def _is_quoted(match: re.Match[str]) -> bool:
    opens = _text_before(match).endswith(('"', "\u201c"))
    return opens and match.string.startswith(('"', "\u201d"), match.end())


def _text_before(match: re.Match[str]) -> str:
    """The ten characters before a match, where the start of the text counts as a space."""
    start = match.start()
    if start < 10:
        return " " + match.string[:start].lower()
    return match.string[start - 10 : start].lower()
