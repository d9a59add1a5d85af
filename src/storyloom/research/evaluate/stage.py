"""Scores pictures of the stage, using `storyloom.builtin.stage.reader`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from storyloom.builtin.stage import world
from storyloom.builtin.stage.reader import Reading, read
from storyloom.builtin.stage.world import Look
from storyloom.research.evaluate.metrics import mean, same_cast_pairs
from storyloom.research.evaluate.pictures import Frame

_TRAITS = ("coat", "shirt", "hat")


@dataclass(frozen=True)
class Asked:
    """What a prompt asks for. An action, prop or place that it does not name is None."""

    figures: tuple[tuple[str, str | None], ...]
    """The species and the action of each figure."""
    prop: str | None
    place: str | None


def stage_scores(frames: Sequence[Frame]) -> dict[str, float | None]:
    asked = [asked_for(frame.prompt) for frame in frames]
    return score_readings(asked, [read(f.open()) for f in frames], list(same_cast_pairs(frames)))


def score_readings(
    asked: Sequence[Asked], readings: Sequence[Reading], pairs: Sequence[tuple[int, int]]
) -> dict[str, float | None]:
    """Scores a story's pictures, of which `pairs` are the ones that have the same cast."""
    rows = list(zip(asked, readings, strict=True))
    casts = [_figures_as_asked(*row) for row in rows]

    def agreement(*traits: str) -> float | None:
        return mean(_agree(casts[a], casts[b], traits) for a, b in pairs)

    return {
        "look": agreement(*_TRAITS),
        **{trait: agreement(trait) for trait in _TRAITS},
        "species": mean(
            sorted(look.species for look, _ in seen.figures) == sorted(s for s, _ in want.figures)
            for want, seen in rows
            if want.figures
        ),
        "action": mean(
            bool(cast) and cast[number][1] == action
            for want, cast in zip(asked, casts, strict=True)
            for number, (_, action) in enumerate(want.figures)
            if action
        ),
        "prop": mean(want.prop == seen.prop for want, seen in rows if want.prop),
        "place": mean(want.place == seen.place for want, seen in rows if want.place),
    }


def asked_for(prompt: str) -> Asked:
    """Parses a prompt. An action belongs to the species that was last named with `the`.

    If none was, it belongs to every figure.
    """
    words = re.findall("[a-z]+", prompt.lower())
    species: list[str] = []
    actions: dict[str | None, str] = {}
    article, actor = "", None
    for word in words:
        if word in ("a", "an", "the"):
            article = word
        elif word in world.SPECIES and article == "the" and word in species:
            actor = word
        elif word in world.SPECIES:
            species.append(word)
        elif action := _only_named(world.ACTIONS, [word]):
            actions[actor] = action
    figures = tuple((noun, actions.get(noun, actions.get(None))) for noun in species)
    return Asked(figures, _only_named(world.PROPS, words), _only_named(world.PLACES, words))


def _only_named(table: Mapping[str, Sequence[str]], words: Sequence[str]) -> str | None:
    """Returns the entry of a table that the words name, unless they name none or several."""
    named = [
        name
        for name, wordings in table.items()
        if any(wording.split()[-1] in words for wording in wordings)
    ]
    return named[0] if len(named) == 1 else None


def _figures_as_asked(asked: Asked, reading: Reading) -> Sequence[tuple[Look, str]]:
    """Returns the figures in the prompt's order, or none if there are too many or too few."""
    if len(reading.figures) != len(asked.figures):
        return ()

    def right_species(order: Sequence[tuple[Look, str]]) -> int:
        pairs = zip(order, asked.figures, strict=True)
        return sum(look.species == species for (look, _), (species, _) in pairs)

    return max(reading.figures, reading.figures[::-1], key=right_species)


def _agree(
    first: Sequence[tuple[Look, str]], second: Sequence[tuple[Look, str]], traits: Sequence[str]
) -> bool:
    """Whether two pictures show the whole cast, and each character has the same traits in both."""
    return 0 < len(first) == len(second) and all(
        getattr(a, trait) == getattr(b, trait)
        for (a, _), (b, _) in zip(first, second, strict=True)
        for trait in traits
    )
