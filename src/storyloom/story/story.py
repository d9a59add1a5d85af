"""A character and the scenes it appears in."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, field_validator

from storyloom.errors import StoryloomError, excerpt
from storyloom.record import Record
from storyloom.story.files import read_document
from storyloom.story.settings import Settings
from storyloom.story.text import Line, Paragraphs, Phrase

MAX_SCENES = 1000


def _short_for(key: str) -> BeforeValidator:
    """Bare text stands for a record that has only `key`."""
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


class Character(Record):
    """Someone who should look the same in every picture."""

    description: Phrase


class Scene(Record):
    """One picture."""

    prompt: Phrase
    """What the character does and where."""
    id: Phrase | None = None
    """A name for the scene."""
    caption: Paragraphs | None = None
    """The words printed under the picture. The model never sees them."""


class Story(Record):
    """Characters and scenes, with an optional title, style and settings."""

    title: Line = ""
    style: Line = ""
    """Words that go before the character, such as `a watercolour illustration of`."""
    characters: dict[Phrase, Annotated[Character, _short_for("description")]]
    scenes: tuple[Annotated[Scene, _short_for("prompt")], ...]
    settings: Settings = Settings()

    @classmethod
    def of(cls, character: str, scenes: Iterable[str], *, style: str = "", title: str = "") -> Self:
        """A story of one character."""
        if isinstance(scenes, str | set | frozenset) or not isinstance(scenes, Iterable):
            raise StoryloomError("scenes should be a list, such as ['in the snow', 'by the sea'].")
        cast = {"character": character}
        return cls.parse({"title": title, "style": style, "characters": cast, "scenes": [*scenes]})

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Self:
        """The story in a YAML file."""
        document = read_document(Path(path))
        story = cls.parse(document.data, document.where)
        # A model folder named in a file is found from that file, wherever the command is run.
        model = story.settings.model
        if model and model != "builtin" and (beside := Path(path).parent / model).is_dir():
            settings = story.settings.overridden(model=str(beside.resolve()))
            return story.model_copy(update={"settings": settings})
        return story

    def identity(self, scene: Scene) -> str:
        """The words that say who is in `scene`, and in what style."""
        [character] = self.characters.values()
        return f"{self.style} {character.description}".strip()

    def label(self, index: int) -> str:
        """How messages name a scene."""
        scene = self.scenes[index]
        return f"scene {index + 1} ({excerpt(scene.id or scene.prompt)})"

    @field_validator("characters")
    @classmethod
    def _one_character(cls, characters: dict[str, Character]) -> dict[str, Character]:
        if len(characters) != 1:
            raise ValueError(f"a story needs exactly one character, not {len(characters)}.")
        return characters

    @field_validator("scenes", mode="before")
    @classmethod
    def _some_scenes(cls, scenes: Any) -> Any:
        if isinstance(scenes, list | tuple) and not 1 <= len(scenes) <= MAX_SCENES:
            raise ValueError(f"a story needs from 1 to {MAX_SCENES} scenes, not {len(scenes)}.")
        return scenes

    @field_validator("scenes")
    @classmethod
    def _distinct_ids(cls, scenes: tuple[Scene, ...]) -> tuple[Scene, ...]:
        numbers: dict[str, int] = {}
        for number, scene in enumerate(scenes, 1):
            if scene.id and (first := numbers.setdefault(scene.id, number)) != number:
                raise ValueError(f"scenes {first} and {number} share the id {excerpt(scene.id)}.")
        return scenes
