"""Characters and the scenes they appear in."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from storyloom.errors import NOWHERE, StoryloomError, Where, excerpt, listed, suggest
from storyloom.files.record import Locate, Record, at_key, error_at
from storyloom.story.addons import Control, Reference
from storyloom.story.book_layouts import (
    BookLayout,
    PageName,
    SceneLayout,
    TextPage,
    as_typed_location,
    with_a_picture_for_each_scene,
)
from storyloom.story.camera import Seconds
from storyloom.story.cast import Cast, ResolvedScene
from storyloom.story.dialogue import Dialogue
from storyloom.story.emphasis import plain
from storyloom.story.locations import Location, absolute_path
from storyloom.story.noun_phrases import with_outfit
from storyloom.story.readers.collections import all_stories, choose_story
from storyloom.story.readers.document import Document
from storyloom.story.readers.formats import read_document
from storyloom.story.regions import Region
from storyloom.story.settings import Seed, Settings
from storyloom.story.text import MAX_SCENES, Line, Paragraphs, Phrase
from storyloom.story.translated import Language, TranslatedLine, TranslatedParagraphs

MAX_CHARACTERS = 50


def _short_for(key: str, record: type[Record], other: Any = str) -> BeforeValidator:
    """Returns a validator that reads a plain string as a record with only `key` set."""
    return BeforeValidator(
        lambda value: {key: value} if isinstance(value, str) else value,
        json_schema_input_type=str | record | other,
    )


class Character(Record):
    """Someone who should look the same in every picture."""

    description: Phrase
    seed: Seed | None = None
    """The seed of this character's scenes. `storyloom audition` helps to choose one."""
    portrait: Location | None = None
    """A picture file that `anchor` and `reference` use instead of drawing a portrait."""
    reference: Annotated[Reference, _short_for("picture", Reference)] | None = None
    """A photo or drawing of the character, for IP-Adapter or else as its portrait."""

    def with_absolute_paths(self, base: Path) -> Self:
        portrait = self.portrait and absolute_path(self.portrait, base)
        reference = self.reference and self.reference.with_absolute_paths(base)
        return self.model_copy(update={"portrait": portrait, "reference": reference})


class PlaceOrThing(Record):
    """A place or an object that should look the same wherever a prompt names it."""

    description: Phrase
    seed: Seed | None = None
    """The seed of its portrait. `storyloom audition` helps to choose one."""
    picture: Location | None = None
    """A picture file that `reference` uses instead of drawing a portrait."""

    def with_absolute_paths(self, base: Path) -> Self:
        return self.model_copy(
            update={"picture": self.picture and absolute_path(self.picture, base)}
        )


_PlacesOrThings = dict[Phrase, Annotated[PlaceOrThing, _short_for("description", PlaceOrThing)]]
_CommaSeparated = BeforeValidator(
    lambda cast: [name.strip() for name in cast.split(",")] if isinstance(cast, str) else cast,
    json_schema_input_type=list[str] | str,
)


class Scene(Record):
    """One picture."""

    prompt: Phrase
    """What the characters do and where."""
    id: Phrase | None = None
    """A name for the scene, which keeps its pictures with it when the scene is edited or moved."""
    caption: TranslatedParagraphs | None = None
    """The words printed under the picture. The model never sees them."""
    cast: Annotated[tuple[Phrase, ...], _CommaSeparated] | None = None
    """Who is in it, or [] for nobody. The default is the only character, or those it names."""
    characters: dict[Phrase, Phrase] = Field(default_factory=dict)
    """Character descriptions that replace the usual ones in this scene only."""
    regions: dict[Phrase, Region] = Field(default_factory=dict)
    """Where each of the cast stands: left, right, centre, top, bottom, or a box."""
    seed: Seed | None = None
    negative: Line | None = None
    control: Annotated[Control, _short_for("picture", Control)] | None = None
    shot: Line | None = None
    """The camera's size and angle, such as `close-up, low angle` or `CU`. It leads the prompt."""
    dialogue: Dialogue | None = None
    """What is said, for a board, a comic or an animatic. The model never sees it."""
    notes: Paragraphs | None = None
    """Printed on a board. The model never sees them."""
    duration: Seconds | None = None
    """How many seconds the shot lasts."""
    alt: TranslatedLine | None = None
    """What the picture shows, for readers who cannot see it. The default is its prompt."""
    layout: SceneLayout | None = None
    """How a book prints it. It also decides the shape in which the picture is drawn."""
    text_box: Region | None = None
    """Where the caption goes over the picture. The default is where the picture is quietest."""

    def with_absolute_paths(self, base: Path) -> Self:
        control = self.control and self.control.with_absolute_paths(base)
        return self.model_copy(update={"control": control})


class Story(Record):
    """Characters and scenes, with an optional title, style and settings."""

    title: TranslatedLine = ""
    style: Line = ""
    """Words that go before the characters, such as `a watercolour illustration of`."""
    characters: dict[Phrase, Annotated[Character, _short_for("description", Character)]] = Field(
        default_factory=dict
    )
    scenes: tuple[Annotated[Scene, _short_for("prompt", Scene, TextPage)], ...]
    settings: Settings = Field(default_factory=Settings)
    places: _PlacesOrThings = Field(default_factory=dict)
    things: _PlacesOrThings = Field(default_factory=dict)
    style_picture: Location | None = None
    """A picture file whose style `reference` follows."""
    author: TranslatedLine = ""
    language: Language | None = None
    """The language of the title and captions, such as en or ar."""
    dedication: TranslatedParagraphs = ""
    copyright: TranslatedParagraphs = ""
    """The whole text of the copyright page."""
    blurb: TranslatedParagraphs = ""
    """The text on the back cover."""
    cover: Annotated[Scene, _short_for("prompt", Scene)] | None = Field(None, exclude=True)
    """The front cover's picture. Once read, it is the last scene, with the id `cover`."""
    layout: BookLayout | None = None
    """The layout of each scene that has none of its own."""
    page: PageName | None = None
    """The size of the book's pages, such as 8.5x8.5in."""
    text_pages: SkipJsonSchema[tuple[TextPage, ...]] = ()
    """The scenes with `layout: text` or `blank`, which are not counted among the scenes."""

    @classmethod
    def parse(cls, data: object, where: Locate = at_key, *, stored: bool = False) -> Self:
        return super().parse(data, lambda at: where(as_typed_location(at, data)), stored=stored)

    def layout_of(self, index: int) -> str | None:
        return self.scenes[index].layout or self.layout

    @classmethod
    def of(cls, character: str, scenes: Iterable[str], *, style: str = "", title: str = "") -> Self:
        """Builds a story of one character from its description and a prompt for each scene."""
        if isinstance(scenes, str | set | frozenset) or not isinstance(scenes, Iterable):
            raise StoryloomError("scenes should be a list, such as ['in the snow', 'by the sea'].")
        if not isinstance(character, str) or not character.strip():
            raise StoryloomError("The character should be a description, such as 'a red fox'.")
        cast = {character: character}
        return cls.parse({"title": title, "style": style, "characters": cast, "scenes": [*scenes]})

    @classmethod
    def read(cls, path: str | PathLike[str], *, story: str | int | None = None) -> Self:
        """Reads a story file. If the file holds several stories, `story` chooses one."""
        choice = None if story is None else str(story)
        return cls.of_document(choose_story(read_document(Path(path)), choice))

    @classmethod
    def of_document(cls, document: Document, *, stored: bool = False) -> Self:
        story = cls.parse(document.data, document.where, stored=stored)
        return story.with_absolute_paths(document.path.parent)

    def with_absolute_paths(self, base: Path) -> Self:
        """Returns a copy whose paths are absolute, resolved against the story file's folder."""
        updates: dict[str, Any] = {
            key: {
                name: entry.with_absolute_paths(base) for name, entry in getattr(self, key).items()
            }
            for key in ("characters", "places", "things")
        }
        updates["scenes"] = tuple(scene.with_absolute_paths(base) for scene in self.scenes)
        updates["style_picture"] = self.style_picture and absolute_path(self.style_picture, base)
        updates["settings"] = self.settings.with_absolute_paths(base)
        return self.model_copy(update=updates)

    def with_settings(self, settings: Settings) -> Self:
        return self.model_copy(update={"settings": settings})

    def with_flags(self, flags: Settings, random_seed: int) -> Self:
        """Returns a copy with `flags` over its settings, and `random_seed` for a seed of -1."""
        return self.with_settings(self.settings.with_flags(flags).with_random_seed(random_seed))

    @cached_property
    def resolved_scenes(self) -> tuple[ResolvedScene, ...]:
        """Each scene's cast, and its prompt as the text encoder receives it."""
        with _errors_at("characters"):
            cast = self.cast()
        with _errors_at("style"):
            cast.refuse_names("the style", self.style)
        resolved_scenes = []
        for index, scene in enumerate(self.scenes):
            with _errors_at("scenes", index, where=Where(scene=index, label=self.label(index))):
                parts = scene.prompt, scene.cast, scene.characters, scene.regions, scene.shot or ""
                resolved_scenes.append(cast.resolve_scene(*parts))
        return tuple(resolved_scenes)

    def cast(self) -> Cast:
        if both := [name for name in self.places if name in self.things]:
            raise StoryloomError(f"{excerpt(both[0])} is both a place and a thing. Rename one.")
        return Cast(
            {name: character.description for name, character in self.characters.items()},
            {name: other.description for name, other in (self.places | self.things).items()},
        )

    def identity(self, index: int) -> str:
        """Returns the start of a scene's prompt: the style, then its characters' descriptions."""
        return f"{self.style} {' and '.join(self.resolved_scenes[index].descriptions)}".strip()

    def scene_text(self, index: int) -> str:
        """Returns a scene in plain words: its identity, then its prompt without names."""
        scene = self.resolved_scenes[index]
        mains = (self.characters[name].description for name in scene.cast)
        cast = " and ".join(map(with_outfit, mains, scene.descriptions))
        return " ".join(map(plain, filter(None, (self.style, cast, scene.words))))

    def scene_seed(self, index: int) -> int | None:
        """Returns the scene's seed, or else that of the first cast member who has one."""
        cast = (self.characters[name].seed for name in self.resolved_scenes[index].cast)
        return next((seed for seed in (self.scenes[index].seed, *cast) if seed is not None), None)

    def find(self, typed: str) -> int:
        """Returns the index of the scene with this id or number. `id:` or `number:` says which."""
        indices = [
            k
            for k, scene in enumerate(self.scenes)
            if typed in (scene.id, scene.id and f"id:{scene.id}", str(k + 1), f"number:{k + 1}")
        ]
        if len(indices) > 1:
            both = listed(map(self.label, indices))
            raise StoryloomError(
                f"{excerpt(typed)} could mean two scenes: {both}. Say id:{typed} or number:{typed}."
            )
        if not indices:
            ids = [scene.id for scene in self.scenes if scene.id]
            raise StoryloomError(
                f"There is no scene {excerpt(typed)}. Give a number from 1 to {len(self.scenes)}"
                + (f", or an id. {suggest(typed, ids)}" if ids else ".")
            )
        return indices[0]

    def label(self, index: int | str) -> str:
        """Names a scene (given its index) or a portrait (given its character) for a message."""
        if isinstance(index, str):
            return f"the portrait of {excerpt(index)}"
        scene = self.scenes[index]
        return f"scene {index + 1} ({excerpt(scene.id or scene.prompt)})"

    @model_validator(mode="before")
    @classmethod
    def _only_pictures_are_scenes(cls, data: Any) -> Any:
        return with_a_picture_for_each_scene(data)

    @field_validator("style", mode="before")
    @classmethod
    def _style_is_words(cls, style: Any) -> Any:
        if isinstance(style, dict) and "picture" in style:
            raise ValueError("give only words here, and give the picture as style_picture.")
        return style

    @field_validator("characters", "scenes", "text_pages", "places", "things", mode="before")
    @classmethod
    def _within_limits(cls, items: Any, info: Any) -> Any:
        most = MAX_SCENES if info.field_name in ("scenes", "text_pages") else MAX_CHARACTERS
        least = int(info.field_name == "scenes")
        if isinstance(items, list | tuple | dict) and not least <= len(items) <= most:
            limits = f"from {least} to {most} {info.field_name}"
            raise ValueError(f"a story needs {limits}, not {len(items)}.")
        return items

    @model_validator(mode="after")
    def _check_scenes(self) -> Self:
        numbers: dict[str, int] = {}
        for number, (scene, _) in enumerate(zip(self.scenes, self.resolved_scenes, strict=True), 1):
            if scene.id and (first := numbers.setdefault(scene.id, number)) != number:
                message = f"scenes {first} and {number} share the id {excerpt(scene.id)}."
                raise error_at(("scenes", number - 1), message)
        if (covers := [k for k, scene in enumerate(self.scenes) if scene.layout == "cover"])[1:]:
            raise error_at(("scenes", covers[1]), "a story has only one cover.")
        if covers and (self.scenes[covers[0]].caption or covers[0] < len(self.scenes) - 1):
            raise error_at(("scenes", covers[0]), "write a cover under the story's key `cover`.")
        if len(covers) == len(self.scenes):
            raise error_at(("scenes",), "a story needs a scene with a picture, besides its cover.")
        for index, scene in enumerate(self.scenes):
            if scene.text_box and (layout := self.layout_of(index)) in ("below", "facing"):
                message = (
                    f"text_box is for text over a picture, and this scene's layout is {layout}."
                )
                raise error_at(("scenes", index, "text_box"), message)
        return self


def read_stories(path: Path) -> list[Story]:
    return [Story.of_document(document) for document in all_stories(read_document(path))]


@contextmanager
def _errors_at(*location: str | int, where: Where = NOWHERE) -> Iterator[None]:
    """Attaches `location` to any error raised inside, so that its message can give the line."""
    try:
        yield
    except StoryloomError as error:
        raise error_at(location, error.at(where).problem) from None
