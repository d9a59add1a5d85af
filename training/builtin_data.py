"""Generates random pictures of the built-in world, and captions that partly describe them."""

from random import Random

import torch
from torch import Tensor

from storyloom.builtin import world
from storyloom.builtin.scenery import render
from storyloom.builtin.world import Figure, Look, Picture
from training.data import (
    ADJECTIVES,
    LATENT_SIZE,
    STYLES,
    Caption,
    World,
    describe_cast,
    insert_unknown_words,
    numbered,
    with_article,
    words_in,
)

# Places favour some traits, as in photographs, which makes characters drift between scenes.
_FAVOURED = {
    "snow": ("grey", "scarf"),
    "sea": ("blue", "hat"),
    "forest": ("brown", None),
    "meadow": ("green", "balloon"),
    "desert": ("yellow", "hat"),
    "city": ("red", "balloon"),
    "night": ("blue", "crown"),
    "home": ("pink", None),
}
_FAVOURED_CHANCE = 0.25

# Captions use these words, but they change nothing in the picture.
_VERBS = ("standing", "walking", "playing", "waiting", "smiling")


_FIGURE_FACTS = (*world.SPECIES, *world.COLOURS, *world.ACCESSORIES)
FACTS = (*world.PLACES, *numbered(_FIGURE_FACTS))


def known_words() -> list[str]:
    phrases = [*STYLES, *ADJECTIVES, *_VERBS, *world.SPECIES, *world.COLOURS, "and", "gray"]
    for wordings in (*world.PLACES.values(), *world.ACCESSORIES.values()):
        phrases += wordings
    return words_in(phrases)


def random_picture(rng: Random) -> Picture:
    place = rng.choice(list(world.PLACES))
    alone = (rng.choice(world.COLUMNS_ALONE),)
    [columns] = rng.choices([(), alone, world.COLUMNS_PAIRED], [0.05, 0.65, 0.30])
    figures = [
        Figure(_random_look(rng, place), rng.choice(world.FACINGS), x, rng.choice(world.ROWS))
        for x in columns
    ]
    return Picture(place, tuple(figures))


def random_caption(rng: Random, picture: Picture) -> Caption:
    phrases = [(rng.choice(STYLES), 0)] if rng.random() < 0.4 else []
    cast_phrases, facts = describe_cast([_describe(rng, figure.look) for figure in picture.figures])
    phrases += cast_phrases
    for place in _listed_places(rng, picture.place):
        if picture.figures and rng.random() < 0.08:
            phrases.append((f"the {rng.choice(picture.figures).look.species}", 0))
        if rng.random() < 0.2:
            phrases.append((rng.choice(_VERBS), 0))
        wording = rng.choice(world.PLACES[place])
        if not picture.figures and rng.random() < 0.3:
            wording = wording.split(" ", 1)[-1]
        phrases.append((wording, 0))
        facts.add(place)
    insert_unknown_words(rng, phrases)
    return Caption(tuple(phrases), frozenset(facts))


def _random_look(rng: Random, place: str) -> Look:
    colour, accessory = _FAVOURED[place]
    species = rng.choice(world.SPECIES)
    if rng.random() >= _FAVOURED_CHANCE:
        colour = rng.choice(list(world.COLOURS))
    if rng.random() >= _FAVOURED_CHANCE:
        accessory = rng.choice([None, *world.ACCESSORIES])
    return Look(species, colour, accessory)


def _describe(rng: Random, look: Look) -> tuple[list[str], list[str]]:
    words = [look.species]
    traits = [look.species]
    if rng.random() < 0.7:
        words.insert(0, rng.choice(("grey", "gray")) if look.colour == "grey" else look.colour)
        traits.append(look.colour)
    if rng.random() < 0.15:
        words.insert(0, rng.choice(ADJECTIVES))
    if look.accessory and rng.random() < 0.6:
        words.append(rng.choice(world.ACCESSORIES[look.accessory]))
        traits.append(look.accessory)
    return with_article(words), traits


def _listed_places(rng: Random, shown: str) -> list[str]:
    """Returns a caption's places: usually the one shown, sometimes none, or several with it."""
    [count] = rng.choices([0, 1, rng.randint(2, 8)], [0.06, 0.74, 0.20])
    places = [shown, *rng.choices(list(world.PLACES), k=7)][:count]
    rng.shuffle(places)
    return places


def _loss_weights(picture: Picture) -> Tensor:
    cell = world.SIZE // LATENT_SIZE
    weights = torch.full((1, LATENT_SIZE, LATENT_SIZE), 0.5)
    for figure in picture.figures:
        rows = slice(figure.y // cell, (figure.y + world.FIGURE_HEIGHT) // cell)
        columns = slice(figure.x // cell, (figure.x + world.FIGURE_WIDTH) // cell)
        weights[:, rows, columns] = 1.5
    return weights


WORLD = World(FACTS, known_words(), random_picture, random_caption, render, _loss_weights)
