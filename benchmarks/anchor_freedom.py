"""Measures how often `anchor` keeps a prop that only the scene names, on the built-in model."""

from random import Random
from statistics import fmean

from storyloom import Method, Story, StoryPipeline
from storyloom.builtin import world
from storyloom.builtin.reader import read

_METHODS = {
    "plain": Method.named("plain"),
    "anchor": Method.named("anchor"),
    "anchor with tracing": Method.named("anchor").set({"anchor.tracing": True}),
}


def main() -> None:
    pipe = StoryPipeline.from_pretrained("builtin")
    pipe.pipeline.set_progress_bar_config(disable=True)
    for name, method in _METHODS.items():
        shown = []
        for seed in range(6):
            places = Random(seed).sample(list(world.PLACES.values()), len(world.ACCESSORIES))
            pairs = zip(world.ACCESSORIES.values(), places, strict=True)
            story = Story.of(
                f"a little {world.SPECIES[seed]}", [f"{a[0]} {p[0]}" for a, p in pairs]
            )
            images = pipe(story, method=method, seed=seed).images
            for image, prop in zip(images, world.ACCESSORIES, strict=True):
                shown.append([f.look.accessory for f in read(image).picture.figures] == [prop])
        print(f"{name}: {fmean(shown):.2f} of {len(shown)} pictures")


if __name__ == "__main__":
    main()
