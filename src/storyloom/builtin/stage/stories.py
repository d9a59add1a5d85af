"""Seeded stories of the stage, for benchmarks. No story names a coat, a shirt or a hat."""

from random import Random

from storyloom.builtin.stage.world import ACTIONS, PLACES, PROPS, SPECIES
from storyloom.story import Story


def solo_story(seed: int) -> Story:
    """Returns four scenes of one character. Actions and places differ, and two have a prop."""
    rng = Random(seed)
    props = rng.sample(["", "", *_wordings(rng, PROPS, 2)], 4)
    scenes = zip(_wordings(rng, ACTIONS, 4), props, _wordings(rng, PLACES, 4), strict=True)
    species = SPECIES[seed % len(SPECIES)]
    return _story(seed, [species], [" ".join(filter(None, words)) for words in scenes])


def pair_story(seed: int) -> Story:
    """Returns three scenes of two characters of different species, each with its own action."""
    rng = Random(seed)
    first, second = rng.sample(SPECIES, 2)
    first_actions = _wordings(rng, ACTIONS, 3)
    second_actions = _wordings(rng, ACTIONS, 3)
    places = _wordings(rng, PLACES, 3)
    scenes = zip(first_actions, second_actions, places, strict=True)
    prompts = [f"the {first} {a} and the {second} {b} {place}" for a, b, place in scenes]
    return _story(seed, [first, second], prompts)


def _wordings(rng: Random, table: dict[str, tuple[str, ...]], count: int) -> list[str]:
    """Returns the usual wordings of `count` different entries of a table."""
    return [table[name][0] for name in rng.sample(list(table), count)]


def _story(seed: int, species: list[str], prompts: list[str]) -> Story:
    # Portraits drawn from one seed would share their colours, and a swap of looks would not show.
    cast = {
        name: {"description": f"a {noun}", "seed": seed + offset}
        for name, noun, offset in zip(("one", "two"), species, (0, 10_000), strict=False)
    }
    return Story.parse(
        {
            "characters": cast,
            "scenes": [{"prompt": prompt, "cast": list(cast)} for prompt in prompts],
            "settings": {"model": "builtin-stage", "seed": seed},
        }
    )
