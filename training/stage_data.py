"""Generates random pictures of the stage, and captions that partly describe them."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import TypeVar

import numpy as np
import torch
from PIL import ImageChops
from torch import Tensor

from storyloom.builtin.stage import world
from storyloom.builtin.stage.scenery import render
from storyloom.builtin.stage.world import Figure, Look, Picture
from training.data import (
    ADJECTIVES,
    LATENT_SIZE,
    STYLES,
    Caption,
    Phrase,
    World,
    describe_cast,
    insert_unknown_words,
    numbered,
    with_article,
    words_in,
)

Trait = TypeVar("Trait")

# Some pictures show one character twice. Large models have seen such pictures, and they are what
# teaches self-attention to carry a look from one figure to another.
_CASTS = {"one": 0.6, "twice": 0.2, "two": 0.18, "none": 0.02}
_FAVOURED_CHANCE = 0.25
_LIST_CHANCE = 0.12

_FIGURE_FACTS = (
    *world.SPECIES,
    *world.COATS,
    *(f"{colour} shirt" for colour in world.SHIRTS),
    *world.HATS,
    *world.ACTIONS,
)
FACTS = ("twice", *world.PLACES, *world.PROPS, *numbered(_FIGURE_FACTS))


def known_words() -> list[str]:
    phrases = [*STYLES, *ADJECTIVES, *_FIGURE_FACTS, "and the twice in wearing with gray"]
    for table in (world.ACTIONS, world.PROPS, world.PLACES):
        phrases += [wording for wordings in table.values() for wording in wordings]
    return words_in(phrases)


def random_picture(rng: Random) -> Picture:
    empty = Picture(rng.choice(list(world.PLACES)), scenery_seed=rng.getrandbits(32))
    [cast] = rng.choices(list(_CASTS), list(_CASTS.values()))
    if cast == "none":
        return empty
    look = _random_look(rng, empty.place)
    if cast == "one":
        figure = _random_figure(rng, look, rng.uniform(48, 80), rng.uniform(0.85, 1.1))
        prop_x = rng.uniform(11, 16) if figure.x > world.WIDTH / 2 else rng.uniform(112, 117)
        return replace(empty, figures=(figure,), prop=_random_prop(rng), prop_x=prop_x)
    second_look = look if cast == "twice" else _random_look(rng, empty.place)
    first_x, second_x = rng.sample((32, 96), 2)
    first = _figure_of_a_pair(rng, look, first_x)
    second = _figure_of_a_pair(rng, second_look, second_x)
    if cast == "two" and rng.random() < 0.4:
        second = replace(second, action=first.action)
    return replace(empty, figures=(first, second))


def random_caption(rng: Random, picture: Picture) -> Caption:
    phrases = [(rng.choice(STYLES), 0)] if rng.random() < 0.3 else []
    looks = dict.fromkeys(figure.look for figure in picture.figures)
    cast_phrases, facts = describe_cast([_describe(rng, look) for look in looks])
    phrases += cast_phrases
    if len(looks) < len(picture.figures):
        phrases.append(("twice", 0))
        facts.add("twice")
    for scene in _listed_scenes(rng, picture):
        scene_phrases, scene_facts = _describe_scene(rng, scene)
        phrases += scene_phrases
        facts |= scene_facts
    insert_unknown_words(rng, phrases)
    return Caption(tuple(phrases), frozenset(facts))


def _random_look(rng: Random, place: str) -> Look:
    def trait(values: Sequence[Trait]) -> Trait:
        # Places favour some traits, as in photographs, which makes characters drift between scenes.
        favoured = values[list(world.PLACES).index(place) % len(values)]
        return favoured if rng.random() < _FAVOURED_CHANCE else rng.choice(values)

    coat = trait(list(world.COATS))
    shirt = trait(list(world.SHIRTS))
    return Look(rng.choice(world.SPECIES), coat, shirt, trait([None, *world.HATS]))


def _random_figure(rng: Random, look: Look, x: float, scale: float) -> Figure:
    return Figure(look, rng.choice(list(world.ACTIONS)), x, scale, rng.choice((-1, 1)))


def _figure_of_a_pair(rng: Random, look: Look, near_x: float) -> Figure:
    return _random_figure(rng, look, near_x + rng.uniform(-2, 2), rng.uniform(0.78, 0.92))


def _random_prop(rng: Random) -> str | None:
    return rng.choice(list(world.PROPS)) if rng.random() < 0.45 else None


def _describe(rng: Random, look: Look) -> tuple[list[str], list[str]]:
    words = [look.species]
    traits = [look.species]
    if rng.random() < 0.5:
        words.insert(0, "gray" if look.coat == "grey" and rng.random() < 0.3 else look.coat)
        traits.append(look.coat)
    if rng.random() < 0.1:
        words.insert(0, rng.choice(ADJECTIVES))
    if rng.random() < 0.3:
        words.append(f"{_wording(rng, ('in', 'wearing', 'with'))} a {look.shirt} shirt")
        traits.append(f"{look.shirt} shirt")
    if look.hat and rng.random() < 0.4:
        words.append(f"{_wording(rng, ('wearing', 'in', 'with', 'and'))} a {look.hat}")
        traits.append(look.hat)
    return with_article(words), traits


def _listed_scenes(rng: Random, shown: Picture) -> list[Picture]:
    """Returns a caption's scenes: usually the one shown, and sometimes several with it."""
    if len(shown.figures) != 1 or rng.random() > _LIST_CHANCE:
        return [shown]
    look = shown.figures[0].look
    scenes = [shown]
    for _ in range(rng.randint(1, 5)):
        place = rng.choice(list(world.PLACES))
        figure = _random_figure(rng, look, 0, 1)
        scenes.append(Picture(place, (figure,), _random_prop(rng)))
    rng.shuffle(scenes)
    return scenes


def _describe_scene(rng: Random, scene: Picture) -> tuple[list[Phrase], set[str]]:
    phrases = _action_phrases(rng, scene.figures)
    facts = {f"{n} {figure.action}" for n, figure in enumerate(scene.figures, 1)}
    if scene.prop:
        phrases.append((_wording(rng, world.PROPS[scene.prop]), 0))
        facts.add(scene.prop)
    if rng.random() < 0.9:
        phrases.append((_wording(rng, world.PLACES[scene.place]), 0))
        facts.add(scene.place)
    return phrases, facts


def _action_phrases(rng: Random, figures: Sequence[Figure]) -> list[Phrase]:
    """Words what the figures do. A figure whose action is not said is standing."""
    actions = {figure.action for figure in figures}
    if not figures or (actions == {"standing"} and rng.random() < 0.6):
        return []
    if len(figures) == 2 and len(actions) == 1 and rng.random() < 0.8:
        return [(_wording(rng, world.ACTIONS[figures[0].action]), 0)]
    two_species = len({figure.look.species for figure in figures}) == 2
    named = rng.random() < (0.7 if two_species else 0.1)
    phrases: list[Phrase] = []
    for number, figure in enumerate(figures, 1):
        if number > 1:
            phrases.append(("and", 0))
        if named:
            phrases.append((f"the {figure.look.species}", number))
        phrases.append((_wording(rng, world.ACTIONS[figure.action]), number))
    return phrases


def _wording(rng: Random, wordings: Sequence[str]) -> str:
    return wordings[0] if rng.random() < 0.6 else rng.choice(wordings)


def _loss_weights(picture: Picture) -> Tensor:
    scenery = render(replace(picture, figures=(), prop=None))
    changed = np.asarray(ImageChops.difference(render(picture), scenery)).any(axis=-1)
    covered = torch.nn.functional.adaptive_max_pool2d(
        torch.from_numpy(changed)[None].float(), LATENT_SIZE
    )
    return 0.5 + 1.5 * covered


WORLD = World(FACTS, known_words(), random_picture, random_caption, render, _loss_weights)
