"""Reads a shot list's cells of characters, such as `Mara (an old pilot), Tom`."""

import re
import unicodedata
from collections.abc import Iterable

from storyloom.importing.characters import as_name
from storyloom.importing.imported import Imported, ImportedScene
from storyloom.story.noun_phrases import noun_phrase
from storyloom.story.story import MAX_CHARACTERS
from storyloom.story.text import single_spaced

_ARTICLE = re.compile(r"(?:an?|the|An?) [a-z]")
_DESCRIBED = re.compile(r"([^(:,]+?) ?(?:\((.+)\)\.?|[:,] (.+))")
_FULL_WIDTH_LETTERS = re.compile("[\\uff21-\\uff3a\\uff41-\\uff5a]+")
_STRAY_SIGNS = ' ,;:!?"\u201c\u201d\u3002'
_DITTO = re.compile(
    r"(?i)\(?(?:(?:the )?same(?: cast)?(?: as (?:above|before|previous))?|as (?:above|before)"
    r"|ditto|do|idem|both|-? ?[\"'\u2019\u201c\u201d\u201e\u3003^]+ ?-?)\.?\)?"
)
_EVERYONE = re.compile(r"(?i)\(?(?:all|every(?:one|body)|(?:all|full|whole|entire) cast)\.?\)?")
_UNCLEAR = re.compile(r"(?i)(?:same as|(?:all|same|every(?:one|body)),? \(?(?:but|except))\b")
_COMMA_BEFORE_SUFFIX = re.compile(r"(?i), ?(?=(?:jr|sr|ii|iii|iv|esq|ph\.?d|m\.d)\b)")


class CastCells:
    """Adds each character to the story once, however the cells spell the name."""

    def __init__(self, story: Imported) -> None:
        self._story = story
        self._names: dict[str, str] = {}
        """Each character's name, by its letters."""
        self._above: list[str] = []
        self._is_everyone_above = False
        self._with_everyone: list[ImportedScene] = []

    def read(self, cell: str, scene: ImportedScene) -> None:
        """Gives the scene its cast, which is a guess unless the cell simply names them."""
        # This makes full-width letters, commas and brackets the ordinary ones.
        cell = single_spaced(unicodedata.normalize("NFKC", cell.replace("\n", "; ")))
        if _UNCLEAR.match(cell):
            self._story.left_out.add("casts that are not a list of names", cell)
            scene.is_cast_given = False
            cell = ""
        cell, suffixes = _COMMA_BEFORE_SUFFIX.subn(" ", cell)
        is_ditto = False
        is_everyone = False
        for part in _parts(cell):
            if _DITTO.fullmatch(part):
                is_ditto = True
                is_everyone |= self._is_everyone_above
                scene.cast += self._above
            elif _EVERYONE.fullmatch(part):
                is_everyone = True
            else:
                name = self._add(*self._name_and_looks(part))
                if name:
                    scene.cast.append(name)
        if suffixes or is_ditto or is_everyone:
            scene.is_cast_given = False
        if is_everyone:
            self._with_everyone.append(scene)
        self._above = list(dict.fromkeys(scene.cast))
        scene.cast = list(self._above)
        self._is_everyone_above = is_everyone

    def cast_everyone(self) -> None:
        """Who `All` are is known only after the last row."""
        for scene in self._with_everyone:
            scene.cast = list(self._story.characters)

    def with_names_as_listed(self, prompt: str) -> str:
        """A name in full-width letters would not be found in the prompt."""

        def ordinary(letters: re.Match[str]) -> str:
            word = unicodedata.normalize("NFKC", letters[0])
            is_name = any(
                word.casefold() in name.casefold().split() for name in self._story.characters
            )
            return word if is_name else letters[0]

        return _FULL_WIDTH_LETTERS.sub(ordinary, prompt)

    def _name_and_looks(self, part: str) -> tuple[str, str | None]:
        if _ARTICLE.match(part):
            looks = _without_stray_signs(part[0].lower() + part[1:])
            return _name_for(looks, self._story.characters), looks
        described = _DESCRIBED.fullmatch(part)
        if described:
            return as_name(_without_stray_signs(described[1])), described[2] or described[3]
        return as_name(_without_stray_signs(part)), None

    def _add(self, typed: str, looks: str | None) -> str:
        story = self._story
        letters = _letters_of(typed)
        if not letters:
            return ""
        name = self._names.setdefault(letters, typed)
        is_new = name not in story.characters
        if is_new and len(story.characters) >= 4 * MAX_CHARACTERS:
            return name
        if is_new or (looks and name not in story.given_looks):
            story.add_character(name, looks, is_given=True)
        elif looks and looks.casefold() != story.characters[name].casefold():
            story.left_out.add("later descriptions of a character", f"{name}: {looks}")
        return name


def _letters_of(name: str) -> str:
    """The same for `Mr. Fox`, `mr fox` and `Mr Fox.`"""
    return "".join(char for char in name.casefold() if unicodedata.category(char)[0] not in "PZC")


def _without_stray_signs(name: str) -> str:
    """The last full stop of `J.R.` or `Mary J.` belongs to the name."""
    name = name.strip(_STRAY_SIGNS)
    if re.search(r"\b[A-Z]\.$", name):
        return name
    return name.rstrip(f"{_STRAY_SIGNS}.")


def _name_for(description: str, characters: dict[str, str]) -> str:
    """Returns whoever looks like that, or else the shortest unused name: `heron`, `grey heron`."""
    for name, known in characters.items():
        if known.lower() == description.lower():
            return name
    phrase = noun_phrase(description)
    for name in (phrase.split()[-1], phrase):
        if name not in characters:
            return name
    return description


def _parts(cell: str) -> Iterable[str]:
    """Splits between people, but not inside `a small, black and white cat` or in brackets."""
    joiner = r"(?:,? and |,? & |, ?| ?[;/+\u3001] ?)"
    if _ARTICLE.match(cell):
        is_second = r"(?:an?|the) " if not re.search(r" (?:in|with) ", cell) else "(?<=; )"
        return re.split(rf"{joiner}(?={is_second}|[A-Z])", cell)
    return filter(None, re.split(rf"{joiner}(?![^(]*\))(?!(?<=, )an? )", cell))
