"""How well the built-in model follows prompts, and each method keeps scenes and characters."""

import argparse
from collections.abc import Sequence
from itertools import combinations
from random import Random
from statistics import fmean

from storyloom import Story, StoryPipeline
from storyloom.builtin import world
from storyloom.builtin.reader import Reading, read
from storyloom.builtin.world import Look
from storyloom.methods import PRESETS


def prompt_following(pipe: StoryPipeline, pictures: int) -> dict[str, float]:
    """Shares of plain one-character pictures that show what was asked, and their mean damage."""
    rng, rows = Random(0), []
    for seed in range(pictures):
        asked = rng.choice(world.LOOKS)
        place = rng.choice(list(world.PLACES))
        worn = rng.choice(world.ACCESSORIES[asked.accessory]) if asked.accessory else ""
        [reading] = _draw(pipe, f"a {asked.colour} {asked.species} {worn}", [place], "plain", seed)
        look = _only_look(reading)
        right = {
            "species": look is not None and look.species == asked.species,
            "colour": look is not None and look.colour == asked.colour,
            "place": reading.picture.place == place,
        }
        row = {**right, "all three": all(right.values()), "damage": reading.damage}
        if asked.accessory:
            row["accessory"] = look is not None and look.accessory == asked.accessory
        rows.append(row)
    return _means(rows)


def storytelling(pipe: StoryPipeline, method: str, stories: int, back: bool) -> dict[str, float]:
    """Four-scene stories that name only the species. With `back`, a place is visited twice."""
    rng, rows = Random(1), []
    for seed in range(stories):
        species, places = rng.choice(world.SPECIES), rng.sample(list(world.PLACES), 4)
        if back:
            first, second = sorted(rng.sample(range(4), 2))
            places[second] = places[first]
        character = f"{'an' if species == 'owl' else 'a'} {species}"
        readings = _draw(pipe, character, places, method, seed)
        looks = [_only_look(reading) for reading in readings]
        pairs = list(combinations(looks, 2))
        shown = [reading.picture.place for reading in readings]
        rows.append(
            {
                "place": fmean(a == b for a, b in zip(shown, places, strict=True)),
                "species": fmean(look is not None and look.species == species for look in looks),
                "same colour": fmean(bool(a and b and a.colour == b.colour) for a, b in pairs),
                "same look": fmean(a is not None and a == b for a, b in pairs),
                "damage": fmean(reading.damage for reading in readings),
            }
        )
    return _means(rows)


def _draw(
    pipe: StoryPipeline, character: str, places: Sequence[str], method: str, seed: int
) -> list[Reading]:
    rng = Random(seed)
    story = Story.of(character, [rng.choice(world.PLACES[place]) for place in places])
    return [read(image) for image in pipe(story, method=method, seed=seed).images]


def _only_look(reading: Reading) -> Look | None:
    figures = reading.picture.figures
    return figures[0].look if len(figures) == 1 else None


def _means(rows: Sequence[dict[str, float]]) -> dict[str, float]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: fmean(row[name] for row in rows if name in row) for name in names}


def _show(label: str, figures: dict[str, float]) -> None:
    print(f"{label:36}", *(f"{name} {value:.3f} " for name, value in figures.items()), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=int, default=200)
    parser.add_argument("--stories", type=int, default=30)
    parser.add_argument("--methods", default=",".join(PRESETS))
    args = parser.parse_args()
    pipe = StoryPipeline.from_pretrained("builtin")
    pipe.pipeline.set_progress_bar_config(disable=True)
    _show("plain prompts", prompt_following(pipe, args.pictures))
    for method in args.methods.split(","):
        for back, kind in ((False, "four places"), (True, "one comes back")):
            _show(f"{method}, {kind}", storytelling(pipe, method, args.stories, back))


if __name__ == "__main__":
    main()
