"""Measures what a retake changes and keeps on the built-in model, for each value of --vary."""

import argparse
from random import Random
from statistics import fmean

from storyloom import Story, StoryPipeline
from storyloom.backends.diffusers.backbone import Backbone
from storyloom.backends.diffusers.preparing import prepared
from storyloom.backends.diffusers.renderer import ShotRenderer
from storyloom.builtin import world
from storyloom.builtin.reader import read
from storyloom.builtin.world import Look, Picture
from storyloom.files.digests import Digests
from storyloom.planning.plan import plan_story
from storyloom.planning.shot import Variation


def looks(picture: Picture) -> list[Look]:
    return [figure.look for figure in picture.figures]


def poses(picture: Picture) -> list[tuple[int, int, str]]:
    return [(figure.x, figure.y, figure.facing) for figure in picture.figures]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=40)
    args = parser.parse_args()
    backbone = Backbone(StoryPipeline.from_pretrained("builtin").pipeline)
    rng = Random(0)
    rows: dict[float, list[tuple[bool, bool, bool]]] = {0.25: [], 0.5: [], 1: []}
    for seed in range(args.scenes):
        places = rng.sample(list(world.PLACES), 4)
        scenes = [world.PLACES[place][0] for place in places]
        story = Story.of(f"a {rng.choice(world.SPECIES)}", scenes)
        plan = prepared(plan_story(story, backbone.spec.capabilities), backbone.spec, Digests())
        shot = plan.scene_shots[0].with_seed(seed)
        first = read(ShotRenderer(backbone).render(shot, {}, None)).picture
        for strength, results in rows.items():
            variation = Variation(seed=1000 + seed, strength=strength)
            retake = shot.model_copy(update={"variation": variation})
            again = read(ShotRenderer(backbone).render(retake, {}, None)).picture
            new_pose = poses(again) != poses(first)
            same_look = looks(again) == looks(first)
            results.append((new_pose, same_look, again.place == places[0]))
    for strength, results in rows.items():
        pose, look, place = map(fmean, zip(*results, strict=True))
        print(f"vary {strength:<5} new pose {pose:.2f}  same look {look:.2f}  place {place:.2f}")


if __name__ == "__main__":
    main()
