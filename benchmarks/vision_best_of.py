"""Draws the stage's stories with `plain`: alone, with a vision model's words, and best of three."""

import argparse
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

from benchmarks.vision_judge import MODEL
from storyloom import cli
from storyloom.builtin.stage.stories import solo_story
from storyloom.project.project import Project
from storyloom.research.evaluate.pictures import shown_in
from storyloom.research.evaluate.stage import stage_scores

SCORES = ("shirt", "coat", "hat", "look", "species", "action", "place")


def draw(*arguments: object) -> None:
    """Runs the command in this process, so that torch is imported once."""
    command = ["storyloom", "draw", *map(str, arguments), "--model=builtin-stage", "--method=plain"]
    with patch.object(sys, "argv", command), redirect_stdout(sys.stderr):
        try:
            cli.main()
        except SystemExit as stopped:
            if stopped.code:
                raise


def scores_of(folder: Path) -> dict[str, float | None]:
    project = Project.open(folder)
    takes = fmean(len(scene.takes) for scene in project.scenes)
    scores = stage_scores(shown_in(project).frames)
    return {name: scores[name] for name in SCORES} | {"takes": takes}


def measure(seed: int, vision: str, folder: Path) -> dict[str, dict[str, float | None]]:
    story = folder / "story.json"
    story.write_text(solo_story(seed).model_dump_json(exclude_defaults=True))
    draw(story, "--out", folder / "plain")
    draw(story, "--out", folder / "vision", "--vision", vision)
    words = scores_of(folder / "vision")
    draw(story, "--out", folder / "vision", "--vision", vision, "--best-of", 3)
    best = scores_of(folder / "vision")
    return {"plain": scores_of(folder / "plain"), "words": words, "words, best of 3": best}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vision", default=MODEL)
    parser.add_argument("--stories", type=int, default=8, help="the first of stage:reporting")
    args = parser.parse_args()
    rows = []
    for seed in range(args.stories):
        with tempfile.TemporaryDirectory() as scratch:
            rows.append(measure(seed, args.vision, Path(scratch)))
        print(f"Means of {len(rows)} stories")
        for way, scores in rows[0].items():
            means = (f"{name} {fmean(row[way][name] for row in rows):.2f}" for name in scores)
            print(f"  {way:<17}", *means, sep="  ", flush=True)


if __name__ == "__main__":
    main()
