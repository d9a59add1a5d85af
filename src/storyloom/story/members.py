"""The characters, places and things that come back in a story, and their named states."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field

from storyloom.files.record import Record
from storyloom.story.addons import Reference
from storyloom.story.guesses import Marks
from storyloom.story.locations import Location, absolute_path
from storyloom.story.settings import Seed
from storyloom.story.text import Line, Phrase

USUAL = "usual"
"""The name of the state that the main portrait shows."""
MAX_STATES = 50


def short_for(key: str, record: type[Record], other: Any = str) -> BeforeValidator:
    """Returns a validator that reads a plain string as a record with only `key` set."""
    return BeforeValidator(
        lambda value: {key: value} if isinstance(value, str) else value,
        json_schema_input_type=str | record | other,
    )


class State(Record):
    """An outfit of a character, or a part or condition of a place or thing."""

    description: Phrase
    """Such as `in striped pyjamas`, `with its ear sewn on`, or `a kitchen with a black stove`."""
    picture: Location | None = None
    """A picture file that `reference` uses instead of drawing this state."""


def _checked_names(states: dict[str, State]) -> dict[str, State]:
    names = [name.casefold() for name in states]
    if USUAL in names:
        raise ValueError(f"the name {USUAL} stands for the main portrait. Choose another.")
    if len(set(names)) < len(names):
        raise ValueError("two of these names differ only in their capitals. Rename one.")
    return states


_States = Annotated[
    dict[Phrase, Annotated[State, short_for("description", State)]],
    Field(max_length=MAX_STATES),
    AfterValidator(_checked_names),
]


class Character(Record):
    """Someone who should look the same in every picture."""

    description: Phrase
    noun: Phrase | None = None
    """What to call it in the prompts of SDXL and the like, such as `robot`."""
    seed: Seed | None = None
    """The seed of this character's scenes. `storyloom audition` helps to choose one."""
    portrait: Location | None = None
    """A picture file that `anchor` and `reference` use instead of drawing a portrait."""
    reference: Annotated[Reference, short_for("picture", Reference)] | None = None
    """A photo or drawing of the character, for IP-Adapter or else as its portrait."""
    photo: Location | None = None
    """A photograph that `reference` draws the portrait from, in the story's style."""
    outfits: _States = Field(default_factory=dict)
    """Other clothes, by name. A scene chooses one under `states` or `from_now_on`."""
    seen: Line | None = None
    """Words for what the portrait shows beyond the description, in place of a vision model's."""
    guessed: Marks = Field(default_factory=dict)
    """The values that an import guessed. Edit one, or delete its mark, to make it yours."""
    proposed: Marks = Field(default_factory=dict)
    """The same, for those that a language model proposed."""

    @property
    def states(self) -> dict[str, State]:
        return self.outfits

    def with_absolute_paths(self, base: Path) -> Self:
        return self.model_copy(
            update={
                "portrait": self.portrait and absolute_path(self.portrait, base),
                "reference": self.reference and self.reference.with_absolute_paths(base),
                "photo": self.photo and absolute_path(self.photo, base),
                "outfits": _with_absolute_paths(self.outfits, base),
            }
        )


class PlaceOrThing(Record):
    """A place or an object that should look the same wherever a prompt names it."""

    description: Phrase
    noun: Phrase | None = None
    """What to call it when a prompt of SDXL or the like names it again."""
    seed: Seed | None = None
    """The seed of its portrait. `storyloom audition` helps to choose one."""
    picture: Location | None = None
    """A picture file that `reference` uses instead of drawing a portrait."""
    photo: Location | None = None
    """A photograph that `reference` draws the portrait from, in the story's style."""
    states: _States = Field(default_factory=dict)
    """Its parts or conditions, by name. A scene chooses one under `states` or `from_now_on`."""
    guessed: Marks = Field(default_factory=dict)
    """The values that an import guessed. Edit one, or delete its mark, to make it yours."""
    proposed: Marks = Field(default_factory=dict)
    """The same, for those that a language model proposed."""

    def with_absolute_paths(self, base: Path) -> Self:
        return self.model_copy(
            update={
                "picture": self.picture and absolute_path(self.picture, base),
                "photo": self.photo and absolute_path(self.photo, base),
                "states": _with_absolute_paths(self.states, base),
            }
        )


def _with_absolute_paths(states: dict[str, State], base: Path) -> dict[str, State]:
    absolute = {}
    for name, state in states.items():
        picture = state.picture and absolute_path(state.picture, base)
        absolute[name] = state.model_copy(update={"picture": picture})
    return absolute
