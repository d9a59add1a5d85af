"""Works out which named state each character, place and thing is in, scene by scene."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from storyloom.errors import KeyPath, StoryloomError, Where, excerpt, suggest
from storyloom.story.cast import Cast
from storyloom.story.members import USUAL, State

if TYPE_CHECKING:
    from storyloom.story.story import Story


@dataclass(frozen=True)
class SceneStates:
    chosen: dict[str, str]
    """The name of each member's state, for those that are not as usual."""
    overrides: dict[str, str]
    """The scene's `characters`, less those that only name an outfit."""
    required: dict[str, KeyPath]
    """The members that this scene alone gives a state, each with the key that does."""


def states_by_scene(story: "Story", cast: Cast) -> Iterator[SceneStates]:
    lasting: dict[str, str] = {}
    for index, scene in enumerate(story.scenes):
        if scene.layout == "cover":  # it is stored last, but does not follow the last scene
            lasting = {}
        try:
            for name, state, _ in _named(story, cast, scene.from_now_on, "from_now_on"):
                lasting[name] = state
            states = _of_scene(story, cast, lasting, scene.states, scene.characters)
        except StoryloomError as error:
            key = ("scenes", index, *error.problem.where.key)
            raise error.at(Where(key=key, scene=index, label=story.label(index))) from None
        yield states


def _of_scene(
    story: "Story",
    cast: Cast,
    lasting: Mapping[str, str],
    typed_states: Mapping[str, str],
    typed_overrides: Mapping[str, str],
) -> SceneStates:
    chosen = dict(lasting)
    required = {}
    for name, state, key in _named(story, cast, typed_states, "states"):
        chosen[name] = state
        required[name] = key
    overrides = {}
    for typed, words in typed_overrides.items():
        key = ("characters", typed)
        name = _member(cast, typed, key)
        if name in required:
            sentence = f"{excerpt(name)} has both a state and a description here. Remove one."
            raise StoryloomError(sentence, where=Where(key=key))
        states = story.members[name].states
        state_name = _state_named(words, states) if states else None
        if state_name:
            chosen[name] = state_name
            required[name] = key
        else:
            chosen.pop(name, None)
            overrides[typed] = words
    unusual = {name: state for name, state in chosen.items() if state != USUAL}
    return SceneStates(unusual, overrides, required)


def _named(
    story: "Story", cast: Cast, typed_states: Mapping[str, str], section: str
) -> Iterator[tuple[str, str, KeyPath]]:
    """Yields each member and its state as the story spells them, and the key that names them."""
    for typed, typed_state in typed_states.items():
        key = (section, typed)
        name = _member(cast, typed, key)
        states = story.members[name].states
        state = _state_named(typed_state, states)
        if state is None:
            noun = "outfit" if name in story.characters else "state"
            advice = f"Define it under its `{noun}s`."
            if states:
                advice = suggest(typed_state, (*states, USUAL))
            sentence = f"{excerpt(name)} has no {noun} {excerpt(typed_state)}. {advice}"
            raise StoryloomError(sentence, where=Where(key=key))
        yield name, state, key


def _member(cast: Cast, typed: str, key: KeyPath) -> str:
    try:
        return cast.find(typed)
    except StoryloomError as error:
        raise error.at(Where(key=key)) from None


def _state_named(typed: str, states: Mapping[str, State]) -> str | None:
    return next((name for name in (*states, USUAL) if name.casefold() == typed.casefold()), None)
