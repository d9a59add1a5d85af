"""Measures how often a vision model's doubts are right, on real pictures and on the stage's."""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from random import Random

from PIL.Image import Image

from benchmarks.real_pictures import SCENES
from storyloom import Story, StoryPipeline
from storyloom.builtin.stage import world
from storyloom.builtin.stage.reader import read
from storyloom.builtin.stage.stories import solo_story
from storyloom.research.evaluate.pictures import read_folder
from storyloom.vision.eyes import Eyes
from storyloom.vision.judge import Member, Verdict, judge
from storyloom.vision.local import LocalEyes
from storyloom.vision.looks import seen_in
from storyloom.vision.remembering import RememberingEyes

MODEL = "HuggingFaceTB/SmolVLM-500M-Instruct"


def show(label: str, verdict: Verdict) -> None:
    print(f"{label}: {' '.join(verdict.reasons) or 'No doubt.'}", flush=True)
    if verdict.not_judged:
        print(f"    Not judged: {', '.join(verdict.not_judged)}")


def report_real(eyes: Eyes, folder: Path) -> None:
    """Every frame is judged against each story's first, with the scene that it really shows."""
    frames = {
        name: [frame.open() for frame in read_folder(folder / name).frames] for name in SCENES
    }
    members = {name: Member(name.title(), f"a {name}", frames[name][0]) for name in SCENES}
    for name, member in members.items():
        print(f"Words for the {name}: {seen_in(eyes, frames[name][0], member.description)!r}")
    for shown, pictures in frames.items():
        for index, picture in enumerate(pictures):
            for name, member in members.items():
                if picture is not member.portrait:
                    verdict = judge(eyes, picture, [member], f"a {name} {SCENES[shown][index]}")
                    show(f"{shown} {index + 1} as the {name}", verdict)
            (other,) = set(SCENES) - {shown}
            scene = f"a {shown} {SCENES[other][index % len(SCENES[other])]}"
            show(f"{shown} {index + 1} as {scene!r}", judge(eyes, picture, [], scene))


def stage_pictures(pipe: StoryPipeline, seed: int) -> Iterator[tuple[str, Image]]:
    """Yields a portrait and a story's scenes. Every other scene asks for another shirt."""
    rng = Random(seed)
    figure = f"a {rng.choice(list(world.COATS))} {world.SPECIES[seed % len(world.SPECIES)]}"
    usual, *others = rng.sample(list(world.SHIRTS), 3)
    hat = rng.choice(["", *(f" with a {hat}" for hat in world.HATS)])
    scenes = ["standing", *(scene.prompt for scene in solo_story(seed).scenes)]
    shirts = [usual, usual, others[0], usual, others[1]]
    for index, (scene, shirt) in enumerate(zip(scenes, shirts, strict=True)):
        story = Story.of(f"{figure} in a {shirt} shirt{hat}", [scene])
        yield scene, pipe(story, method="plain", seed=seed * len(scenes) + index).images[0]


def report_stage(eyes: Eyes, seeds: range) -> None:
    """The reader labels the pictures. The judge is told only the species and the scene."""
    pipe = StoryPipeline.from_pretrained("builtin-stage")
    doubts: dict[str, list[bool]] = defaultdict(list)
    for seed in seeds:
        (_, portrait), *scenes = stage_pictures(pipe, seed)
        wanted, _ = read(portrait).figures[0]
        description = f"a {wanted.species}"
        print(f"{seed}: {wanted}: {seen_in(eyes, portrait, description)!r}")
        for scene, picture in scenes:
            figures = read(picture).figures
            if len(figures) != 1:
                print(f"{seed}: {scene}: left out, since it has {len(figures)} figures")
                continue
            look, _ = figures[0]
            verdict = judge(eyes, picture, [Member("Pip", description, portrait)], scene)
            show(f"{seed}: {scene}, {look}", verdict)
            label = "the portrait's shirt" if look.shirt == wanted.shirt else "another shirt"
            doubts[label].append(bool(verdict.reasons))
            if look == wanted:
                doubts["the portrait's whole look"].append(bool(verdict.reasons))
    for label, doubted in doubts.items():
        print(f"With {label}: {sum(doubted)} of {len(doubted)} doubted")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vision", default=MODEL)
    parser.add_argument("--pictures", type=Path, help="the folder of real pictures")
    parser.add_argument("--stories", type=int, default=6, help="how many of the stage's")
    parser.add_argument("--first-seed", type=int, default=0, help="60 and up are for tuning")
    parser.add_argument("--answers", type=Path, help="a file that keeps answers between runs")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        answers = args.answers or Path(scratch) / "answers"
        eyes = RememberingEyes(LocalEyes(args.vision), args.vision, answers)
        if args.pictures:
            report_real(eyes, args.pictures)
        report_stage(eyes, range(args.first_seed, args.first_seed + args.stories))


if __name__ == "__main__":
    main()
