"""Measures how often `anchor` keeps a prop that only the scene names, on the built-in model."""

from random import Random
from statistics import fmean

from storyloom import Story, StoryPipeline
from storyloom.builtin import world
from storyloom.builtin.reader import read


def main() -> None:
    pipe = StoryPipeline.from_pretrained("builtin")
    pipe.pipeline.set_progress_bar_config(disable=True)
    for method in ("plain", "anchor"):
        shown = []
        for seed in range(6):
            places = Random(seed).sample(list(world.PLACES.values()), len(world.ACCESSORIES))
            pairs = zip(world.ACCESSORIES.values(), places, strict=True)
            scenes = [f"{accessory[0]} {place[0]}" for accessory, place in pairs]
            story = Story.of(f"a little {world.SPECIES[seed]}", scenes)
            images = pipe(story, method=method, seed=seed).images
            for image, prop in zip(images, world.ACCESSORIES, strict=True):
                seen = [figure.look.accessory for figure in read(image).picture.figures]
                shown.append(seen == [prop])
        print(f"{method}: {fmean(shown):.2f} of {len(shown)} pictures")


if __name__ == "__main__":
    main()
