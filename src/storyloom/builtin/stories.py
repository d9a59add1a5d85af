"""Seeded stories of the built-in world, for benchmarks."""

from random import Random

from storyloom.builtin import world
from storyloom.story import Story

_STYLES = ("", "", "a picture of", "a drawing of", "a cartoon of", "an illustration of")
_ADJECTIVES = ("", "", "", "little", "small", "happy")
_VERBS = ("", "", "", "", "standing", "walking", "playing", "waiting")


def solo_story(seed: int) -> Story:
    """Returns four scenes of one character, whose colour and accessory the prompt leaves open.

    In one story of four, two scenes have the same place.
    """
    rng = Random(seed)
    places = rng.sample(list(world.PLACES), 4)
    if seed % 4 == 3:
        first, second = rng.sample(range(4), 2)
        places[second] = places[first]
    cast = {"one": _noun_phrase(rng.choice(_ADJECTIVES), rng.choice(world.SPECIES))}
    return _story(rng, seed, cast, places)


def pair_story(seed: int) -> Story:
    """Returns three scenes of two characters, each of a stated colour."""
    rng = Random(seed)
    colours = zip(("one", "two"), rng.sample(list(world.COLOURS), 2), strict=True)
    cast = {name: _noun_phrase(colour, rng.choice(world.SPECIES)) for name, colour in colours}
    return _story(rng, seed, cast, rng.sample(list(world.PLACES), 3))


def _noun_phrase(adjective: str, noun: str) -> str:
    words = f"{adjective} {noun}".strip()
    article = "an" if words[0] in "aeiou" else "a"
    return f"{article} {words}"


def _story(rng: Random, seed: int, cast: dict[str, str], places: list[str]) -> Story:
    prompts = [f"{rng.choice(_VERBS)} {rng.choice(world.PLACES[place])}" for place in places]
    return Story.parse(
        {
            "characters": cast,
            "scenes": [{"prompt": prompt, "cast": list(cast)} for prompt in prompts],
            "style": rng.choice(_STYLES),
            "settings": {"model": "builtin", "seed": seed},
        }
    )
