"""Measures what a retake changes and keeps on the built-in model, for each value of --vary."""

import argparse
from random import Random
from statistics import fmean

from storyloom import Story, StoryPipeline
from storyloom.backends.diffusers.backbone import Backbone
from storyloom.backends.diffusers.renderer import ShotRenderer
from storyloom.builtin import world
from storyloom.builtin.reader import read
from storyloom.planning.plan import plan
from storyloom.planning.shot import Variation


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=40)
    args = parser.parse_args()
    backbone, rng = Backbone(StoryPipeline.from_pretrained("builtin").pipeline), Random(0)
    rows: dict[float, list[tuple[bool, bool, bool]]] = {0.25: [], 0.5: [], 1: []}
    for seed in range(args.scenes):
        places = rng.sample(list(world.PLACES), 4)
        story = Story.of(f"a {rng.choice(world.SPECIES)}", [world.PLACES[p][0] for p in places])
        shot = plan(story, backbone.spec, story.settings.chosen_method())[0].with_seed(seed)
        first = read(ShotRenderer(backbone).render(shot, {}, None)).picture.figures
        for strength, results in rows.items():
            variation = Variation(seed=1000 + seed, strength=strength)
            image = ShotRenderer(backbone).render(
                shot.model_copy(update={"variation": variation}), {}, None
            )
            again = read(image).picture
            looks = [[f.look for f in figures] for figures in (first, again.figures)]
            poses = [[(f.x, f.y, f.facing) for f in figures] for figures in (first, again.figures)]
            results.append((poses[0] != poses[1], looks[0] == looks[1], again.place == places[0]))
    for strength, results in rows.items():
        pose, look, place = map(fmean, zip(*results, strict=True))
        print(f"vary {strength:<5} new pose {pose:.2f}  same look {look:.2f}  place {place:.2f}")


if __name__ == "__main__":
    main()
