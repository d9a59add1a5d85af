"""What was read from a file. It is saved beside the story, to tell later edits from revisions."""

import re
from collections import Counter
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from storyloom.errors import StoryloomError, listed
from storyloom.importing.left_out import LeftOut
from storyloom.story.cast import Cast
from storyloom.story.story import MAX_CHARACTERS

FORMAT = 2
UNDESCRIBED = "a character"
"""It stands in for the looks of someone whom the file does not describe."""
_BEFORE_THE_PROMPT = ("heading", "action", "shot")


class ImportedScene(BaseModel):
    id: str = ""
    number: str = ""
    """What the file now calls it, which a revision may make differ from its id."""
    prompt: str
    cast: list[str] = []
    keys: dict[str, Any] = {}
    """Its other keys, as a story file has them."""
    source: str
    """The file's own words for it, by which it is recognised in a revised file."""
    under: str = ""
    """The scene heading that it is under, even if it is not the first shot there."""
    is_prompt_given: bool = False
    """Whether the author wrote it as what the picture shows. Otherwise it is marked as a guess."""
    is_cast_given: bool = False
    """Whether the file lists who is in it. Otherwise the cast is marked as a guess."""


class Imported(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)

    format: int = FORMAT
    kind: str = ""
    pages: int | None = None
    page_starts: list[str] = []
    """With `pages`, the words of each page, so that a revision keeps its turns."""
    head: dict[str, str] = {}
    """The title, author and style."""
    characters: dict[str, str] = {}
    places: dict[str, str] = {}
    given_looks: list[str] = []
    """The names whose descriptions the file gives as such. Any other is marked as a guess."""
    scenes: list[ImportedScene] = []
    has_own_ids: bool = False
    """Whether the file numbers its scenes."""
    removed: list[ImportedScene] = []
    """Scenes of earlier versions. Their ids still lead to their pictures, so none is reused."""
    settings: dict[str, str] = {}
    is_worded_as_before: bool = False
    """Whether the story was first imported by the release that wrote format 1."""
    story_before: str = ""
    """The digest of the story file just before this import wrote it."""
    guesses: list[str] = []
    """Sentences for the summary, on how the file was read."""
    left_out: LeftOut = Field(default_factory=LeftOut, exclude=True)

    @model_validator(mode="after")
    def _note_earlier_format(self) -> Self:
        self.is_worded_as_before |= self.format < FORMAT
        return self

    def add_character(self, name: str, description: str | None, is_given: bool = False) -> None:
        if description and _is_only_an_age(description):  # a model would draw the number
            description = f"{UNDESCRIBED} ({description})"
            is_given = False
        self.characters[name] = description or UNDESCRIBED
        if description and is_given:
            self.given_looks.append(name)

    def guessed_keys(self) -> dict[tuple[str, str], list[str]]:
        """The keys that are guesses, by an entry's section and its name or id in lower case."""
        guessed = {}
        for section, members in (("characters", self.characters), ("places", self.places)):
            for name in members.keys() - set(self.given_looks):
                guessed[section, name.casefold()] = ["description"]
        for scene in self.scenes:
            keys = [] if scene.is_prompt_given else ["prompt"]
            if not scene.is_cast_given:
                keys.append("cast")
            guessed["scenes", scene.id.casefold()] = keys
        return guessed

    def names(self) -> Cast:
        """Returns a finder of the names, whatever the descriptions are."""
        characters = {
            name: name if name == description else "?"
            for name, description in self.characters.items()
        }
        return Cast(characters, dict.fromkeys(self.places, "?"))

    def make_consistent(self) -> None:
        """Brings the cast within a story's rules."""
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
        for members, stand_in in ((self.characters, UNDESCRIBED), (self.places, "a place")):
            for name, description in members.items():
                # A description may name nobody else, since a name means nothing to a model.
                if name != description and _names_another(names, name, description):
                    members[name] = stand_in
                    self.given_looks = [other for other in self.given_looks if other != name]
                    self.left_out.add("descriptions that name someone else", description)
        for scene in self.scenes:
            scene.cast = [name for name in dict.fromkeys(scene.cast) if name in self.characters]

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
        for key in _BEFORE_THE_PROMPT:
            if key in keys:
                data[key] = keys.pop(key)
        data["prompt"] = scene.prompt
        implied = names.names_in(scene.prompt) if len(self.characters) > 1 else self.characters
        is_implied = bool(scene.cast) and scene.cast == list(dict.fromkeys(implied))
        # A guess is written out, so that it can be seen and marked.
        if not (is_implied and (scene.is_cast_given or self.is_worded_as_before)):
            data["cast"] = list(scene.cast)
        return data | keys


def _is_only_an_age(description: str) -> bool:
    return bool(re.fullmatch(r"[\d\W]+s?", description))


def _names_another(names: Cast, name: str, description: str) -> bool:
    try:
        names.refuse_names("", description, (), allowed=name)
    except StoryloomError:
        return True
    return False
