"""Scores pictures of the built-in world exactly, using `storyloom.builtin.reader`."""

from collections.abc import Sequence
from dataclasses import asdict, fields

from storyloom.builtin import world
from storyloom.builtin.reader import read
from storyloom.builtin.world import Picture
from storyloom.research.evaluate.metrics import mean, same_cast_pairs
from storyloom.research.evaluate.pictures import Frame
from storyloom.research.evaluate.prompt_words import only_named, words_of

Traits = dict[str, str | None]

_TRAIT_COUNT = len(fields(world.Look))


def exact_scores(frames: Sequence[Frame]) -> dict[str, float | None]:
    readings = [read(frame.open()) for frame in frames]
    shown = [reading.picture for reading in readings]
    prompts = [frame.prompt.lower() for frame in frames]
    stated = [stated_traits(prompt) for prompt in prompts]

    right_casts = []
    for cast, picture, frame in zip(stated, shown, frames, strict=True):
        if cast or not frame.cast:
            right_casts.append(_right_cast(cast, picture))

    unstated = list(map(_unstated_traits, stated, shown))
    same_traits = []
    new_poses = []
    for a, b in same_cast_pairs(frames):
        leaves_a_trait_open = any(len(traits) < _TRAIT_COUNT for traits in stated[a])
        if stated[a] == stated[b] and leaves_a_trait_open:
            same_traits.append(unstated[a] is not None and unstated[a] == unstated[b])
        if len(shown[a].figures) == len(shown[b].figures):
            new_poses.append(_pose(shown[a]) != _pose(shown[b]))

    return {
        "scene": mean(map(_right_place, prompts, shown)),
        "character": mean(right_casts),
        "traits": mean(same_traits),
        "poses": mean(new_poses),
        "damage": mean(reading.damage for reading in readings),
    }


def stated_traits(prompt: str) -> list[Traits]:
    """Parses each character's traits. A species named again without `a` is the same character."""
    cast: list[Traits] = []
    latest: Traits = {}
    pending: Traits = {}
    another = False
    for word in words_of(prompt.replace("gray", "grey")):
        if word in ("a", "an", "the", "and"):
            pending = {}
            another = word in ("a", "an")
        elif word in world.COLOURS:
            pending["colour"] = word
        elif word in world.SPECIES:
            pending["species"] = word
            known = [traits for traits in cast if pending.items() <= traits.items()]
            if another or not known:
                cast.append(pending)
                latest = pending
            else:
                latest = known[0]
            pending = {}
            another = False
        elif word in world.ACCESSORIES:
            latest["accessory"] = word
            another = False
    return cast


def _right_place(prompt: str, picture: Picture) -> bool | None:
    """Whether the picture shows the prompt's place, or None unless it names exactly one."""
    place = only_named(world.PLACES, words_of(prompt))
    if place is None:
        return None
    return picture.place == place


def _pose(picture: Picture) -> list[tuple[str, int, int]]:
    return [(figure.facing, figure.x, figure.y) for figure in picture.figures]


def _right_cast(stated: list[Traits], picture: Picture) -> bool:
    looks = [asdict(figure.look) for figure in picture.figures]
    if len(looks) != len(stated):
        return False
    for order in (looks, looks[::-1]):
        if all(traits.items() <= look.items() for traits, look in zip(stated, order, strict=True)):
            return True
    return False


def _unstated_traits(stated: list[Traits], picture: Picture) -> list[Traits] | None:
    """Returns the traits that the prompt left open, or None if the number of figures is wrong."""
    if len(picture.figures) != len(stated):
        return None
    return [
        {trait: value for trait, value in asdict(figure.look).items() if trait not in traits}
        for traits, figure in zip(stated, picture.figures, strict=True)
    ]
