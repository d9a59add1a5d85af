"""Scores pictures of the built-in world exactly, using `storyloom.builtin.reader`."""

import re
from collections.abc import Sequence
from dataclasses import asdict

from storyloom.builtin import world
from storyloom.builtin.reader import read
from storyloom.builtin.world import Picture
from storyloom.research.evaluate.metrics import mean, same_cast_pairs
from storyloom.research.evaluate.pictures import Frame

Traits = dict[str, str | None]


def exact_scores(frames: Sequence[Frame]) -> dict[str, float | None]:
    readings = [read(frame.open()) for frame in frames]
    shown = [reading.picture for reading in readings]
    rows = list(zip((frame.prompt.lower() for frame in frames), shown, strict=True))
    stated = [stated_traits(prompt) for prompt, _ in rows]
    others = [_unstated_traits(*pair) for pair in zip(stated, shown, strict=True)]
    comparable = (
        (a, b)
        for a, b in same_cast_pairs(frames)
        if stated[a] == stated[b] and any(len(traits) < 3 for traits in stated[a])
    )
    return {
        "scene": mean(_right_place(prompt, picture) for prompt, picture in rows),
        "character": mean(
            _right_cast(traits, picture)
            for traits, picture, frame in zip(stated, shown, frames, strict=True)
            if traits or not frame.cast
        ),
        "traits": mean(others[a] is not None and others[a] == others[b] for a, b in comparable),
        "poses": mean(
            _pose(shown[a]) != _pose(shown[b])
            for a, b in same_cast_pairs(frames)
            if len(shown[a].figures) == len(shown[b].figures)
        ),
        "damage": mean(reading.damage for reading in readings),
    }


def stated_traits(prompt: str) -> list[Traits]:
    """Parses each character's traits. A species named again without `a` is the same character."""
    cast: list[Traits] = []
    latest: Traits = {}
    pending: Traits = {}
    another = False
    for word in re.findall("[a-z]+", prompt.replace("gray", "grey")):
        if word in ("a", "an", "the", "and"):
            pending, another = {}, word in ("a", "an")
        elif word in world.COLOURS:
            pending["colour"] = word
        elif word in world.SPECIES:
            pending["species"] = word
            known = [traits for traits in cast if pending.items() <= traits.items()]
            if another or not known:
                cast.append(pending)
            latest = pending if another or not known else known[0]
            pending, another = {}, False
        elif word in world.ACCESSORIES:
            latest["accessory"], another = word, False
    return cast


def _right_place(prompt: str, picture: Picture) -> bool | None:
    """Whether the picture shows the prompt's place, or None unless it names exactly one."""
    words = set(re.findall("[a-z]+", prompt))
    nouns = {place: {w.split()[-1] for w in wordings} for place, wordings in world.PLACES.items()}
    named = [place for place in nouns if nouns[place] & words]
    return picture.place == named[0] if len(named) == 1 else None


def _pose(picture: Picture) -> list[tuple[str, int, int]]:
    return [(figure.facing, figure.x, figure.y) for figure in picture.figures]


def _right_cast(stated: list[Traits], picture: Picture) -> bool:
    looks = [asdict(figure.look) for figure in picture.figures]
    return len(looks) == len(stated) and any(
        all(traits.items() <= look.items() for traits, look in zip(stated, order, strict=True))
        for order in (looks, looks[::-1])
    )


def _unstated_traits(stated: list[Traits], picture: Picture) -> list[Traits] | None:
    """Returns the traits that the prompt left open, or None if the number of figures is wrong."""
    if len(picture.figures) != len(stated):
        return None
    return [
        {trait: value for trait, value in asdict(figure.look).items() if trait not in traits}
        for traits, figure in zip(stated, picture.figures, strict=True)
    ]
