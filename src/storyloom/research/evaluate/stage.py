"""Scores pictures of the stage, using `storyloom.builtin.stage.reader`."""

from collections.abc import Sequence
from dataclasses import dataclass

from storyloom.builtin.stage import world
from storyloom.builtin.stage.reader import Reading, read
from storyloom.builtin.stage.world import Look
from storyloom.research.evaluate.metrics import mean, same_cast_pairs
from storyloom.research.evaluate.pictures import Frame
from storyloom.research.evaluate.prompt_words import only_named, words_of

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
    readings = [read(frame.open()) for frame in frames]
    return score_readings(asked, readings, list(same_cast_pairs(frames)))


def score_readings(
    asked: Sequence[Asked], readings: Sequence[Reading], pairs: Sequence[tuple[int, int]]
) -> dict[str, float | None]:
    """Scores a story's pictures, of which `pairs` are the ones that have the same cast."""
    rows = list(zip(asked, readings, strict=True))
    casts = [_figures_as_asked(want, seen) for want, seen in rows]
    right_actions = []
    for want, cast in zip(asked, casts, strict=True):
        right_actions += _right_actions(want, cast)

    def agreement(*traits: str) -> float | None:
        return mean(_agree(casts[a], casts[b], traits) for a, b in pairs)

    return {
        "look": agreement(*_TRAITS),
        **{trait: agreement(trait) for trait in _TRAITS},
        "species": mean(_right_species(want, seen) for want, seen in rows if want.figures),
        "action": mean(right_actions),
        "prop": mean(want.prop == seen.prop for want, seen in rows if want.prop),
        "place": mean(want.place == seen.place for want, seen in rows if want.place),
    }


def asked_for(prompt: str) -> Asked:
    """Parses a prompt. An action belongs to the species that was last named with `the`.

    If none was, it belongs to every figure.
    """
    words = words_of(prompt.lower())
    species: list[str] = []
    actions: dict[str | None, str] = {}
    article = ""
    actor = None
    for word in words:
        if word in ("a", "an", "the"):
            article = word
        elif word in world.SPECIES and article == "the" and word in species:
            actor = word
        elif word in world.SPECIES:
            species.append(word)
        else:
            action = only_named(world.ACTIONS, [word])
            if action:
                actions[actor] = action
    figures = tuple((noun, actions.get(noun, actions.get(None))) for noun in species)
    return Asked(figures, only_named(world.PROPS, words), only_named(world.PLACES, words))


def _right_species(asked: Asked, reading: Reading) -> bool:
    wanted = sorted(species for species, _ in asked.figures)
    seen = sorted(look.species for look, _ in reading.figures)
    return seen == wanted


def _right_actions(asked: Asked, cast: Sequence[tuple[Look, str]]) -> list[bool]:
    """Whether each figure that was given an action does it. With no cast, none of them does."""
    wanted = [action for _, action in asked.figures]
    if not cast:
        return [False for action in wanted if action]
    return [seen == action for (_, seen), action in zip(cast, wanted, strict=True) if action]


def _figures_as_asked(asked: Asked, reading: Reading) -> Sequence[tuple[Look, str]]:
    """Returns the figures in the prompt's order, or none if there are too many or too few."""
    if len(reading.figures) != len(asked.figures):
        return ()

    def matching_species(order: Sequence[tuple[Look, str]]) -> int:
        pairs = zip(order, asked.figures, strict=True)
        return sum(look.species == species for (look, _), (species, _) in pairs)

    return max(reading.figures, reading.figures[::-1], key=matching_species)


def _agree(
    first: Sequence[tuple[Look, str]], second: Sequence[tuple[Look, str]], traits: Sequence[str]
) -> bool:
    """Whether two pictures show the whole cast, and each character has the same traits in both."""
    if not first or len(first) != len(second):
        return False
    return all(
        getattr(a, trait) == getattr(b, trait)
        for (a, _), (b, _) in zip(first, second, strict=True)
        for trait in traits
    )
