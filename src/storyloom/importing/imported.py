"""What was read from a file. It is saved beside the story, to tell later edits from revisions."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import count, product
from string import ascii_lowercase, ascii_uppercase
from typing import Any

from pydantic import BaseModel, Field

from storyloom.errors import listed
from storyloom.story.cast import Cast
from storyloom.story.story import MAX_CHARACTERS

UNDESCRIBED = "a person"


class ImportedScene(BaseModel):
    id: str = ""
    prompt: str
    cast: list[str] = []
    keys: dict[str, Any] = {}
    """Its other keys, as a story file has them."""
    source: str
    """The file's own words for it, by which it is recognised in a revised file."""
    needs_prompt: bool = False
    """Whether `prompt` is only an excerpt of the prose."""


class Imported(BaseModel):
    format: int = 1
    kind: str = ""
    pages: int | None = None
    head: dict[str, str] = {}
    """The title, author and style."""
    characters: dict[str, str] = {}
    undescribed: list[str] = []
    """The characters whose looks the file does not give."""
    cast_is_proposed: bool = False
    """Whether a language model chose the characters."""
    places: dict[str, str] = {}
    scenes: list[ImportedScene] = []
    has_own_ids: bool = False
    """Whether the file numbers its scenes."""
    removed: list[ImportedScene] = []
    """Scenes of earlier versions. Their ids still lead to their pictures, so none is reused."""
    settings: dict[str, str] = {}
    guesses: list[str] = []
    cast_guess: str = Field("", exclude=True)
    """The one of `guesses` that lists the characters."""

    def add_character(self, name: str, description: str | None, unknown: str = UNDESCRIBED) -> None:
        self.characters[name] = description or unknown
        if not description:
            self.undescribed.append(name)

    def names(self) -> Cast:
        """Returns a finder of the names, whatever the descriptions are."""
        characters = {
            name: name if name == description else "?"
            for name, description in self.characters.items()
        }
        return Cast(characters, dict.fromkeys(self.places, "?"))

    def make_consistent(self) -> None:
        """Brings the cast within a story's rules, and puts whoever a prompt names in its scene."""
        appearances = Counter(name for scene in self.scenes for name in scene.cast)
        ranked = sorted(self.characters, key=lambda name: -appearances[name])
        minor = ranked[MAX_CHARACTERS:]
        if minor:
            for name in minor:
                del self.characters[name]
            self.guesses.append(
                f"A story has at most {MAX_CHARACTERS} characters, so these small parts are only "
                f"words in the prompts: {listed(minor, 8)}."
            )
        names = self.names()
        for name, description in self.characters.items():
            if name != description:
                self.characters[name] = _before_other_names(description, name, names)
            if not self.characters[name]:
                self.add_character(name, None)
        self.undescribed = [name for name in self.characters if name in self.undescribed]
        for scene in self.scenes:
            named = names.names_in(f"{scene.prompt}, {scene.keys.get('shot', '')}")
            cast = dict.fromkeys((*named, *scene.cast))
            scene.cast = [name for name in cast if name in self.characters]

    def story_data(self) -> dict[str, Any]:
        names = self.names()
        whole = self.head | {
            "characters": self.characters,
            "places": self.places,
            "scenes": [self._scene_data(scene, names) for scene in self.scenes],
            "settings": self.settings,
        }
        return {key: value for key, value in whole.items() if value}

    def _scene_data(self, scene: ImportedScene, names: Cast) -> dict[str, Any]:
        keys = {key: value for key, value in scene.keys.items() if value}
        data: dict[str, Any] = {"id": scene.id}
        if "shot" in keys:
            data["shot"] = keys.pop("shot")
        data["prompt"] = scene.prompt
        implied = names.names_in(scene.prompt) if len(self.characters) > 1 else self.characters
        if not scene.cast or scene.cast != list(dict.fromkeys(implied)):
            data["cast"] = list(scene.cast)
        return data | keys


def unused_id(wanted: str, used: Collection[str]) -> str:
    """Returns `wanted`, or else `3b` after `3a`, `3a` after `3`, and `home-2` after `home`."""
    if wanted not in used:
        return wanted
    numbered = re.fullmatch(r"(.*\d)([A-Za-z]{0,3})", wanted)
    if numbered:
        alphabet = ascii_uppercase if numbered[2].isupper() else ascii_lowercase
        candidates = (numbered[1] + letters for letters in _letter_runs(alphabet))
    else:
        candidates = (f"{wanted}-{number}" for number in count(2))
    return next(candidate for candidate in candidates if candidate not in used)


def _letter_runs(alphabet: str) -> Iterator[str]:
    """Yields a to z, then aa, ab and so on."""
    for length in count(1):
        for letters in product(alphabet, repeat=length):
            yield "".join(letters)


def _before_other_names(description: str, name: str, names: Cast) -> str:
    """A description may name nobody else, so `a pilot who loves Tom` becomes `a pilot`."""
    clauses = re.split(r"(?=,| (?:who|that|with|of|in|from|and) )", description)
    for end, clause in enumerate(clauses):
        if {*names.names_in(clause), *names.others_in(clause)} - {name}:
            return "".join(clauses[:end])
    return description
