"""Measures how well the built-in model follows plain prompts."""

from collections.abc import Sequence
from random import Random
from statistics import fmean

from storyloom import Story, StoryPipeline
from storyloom.builtin import world
from storyloom.builtin.reader import Reading, read
from storyloom.builtin.world import Look


def prompt_following(pipe: StoryPipeline, pictures: int) -> dict[str, float]:
    """Returns the shares of one-character pictures that match their prompt, and mean damage."""
    rng = Random(0)
    rows = []
    for seed in range(pictures):
        asked = rng.choice(world.LOOKS)
        place = rng.choice(list(world.PLACES))
        worn = rng.choice(world.ACCESSORIES[asked.accessory]) if asked.accessory else ""
        scene = Random(seed).choice(world.PLACES[place])
        story = Story.of(f"a {asked.colour} {asked.species} {worn}", [scene])
        reading = read(pipe(story, method="plain", seed=seed).images[0])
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


def _only_look(reading: Reading) -> Look | None:
    figures = reading.picture.figures
    return figures[0].look if len(figures) == 1 else None


def _means(rows: Sequence[dict[str, float]]) -> dict[str, float]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: fmean(row[name] for row in rows if name in row) for name in names}


def main() -> None:
    pipe = StoryPipeline.from_pretrained("builtin")
    pipe.pipeline.set_progress_bar_config(disable=True)
    for name, value in prompt_following(pipe, 200).items():
        print(f"{name}: {value:.3f}")


if __name__ == "__main__":
    main()
