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

Scores = dict[str, float]


def draw(*arguments: object) -> None:
    """Runs the command in this process, so that torch is imported once."""
    command = ["storyloom", "draw", *map(str, arguments), "--model=builtin-stage", "--method=plain"]
    with patch.object(sys, "argv", command), redirect_stdout(sys.stderr):
        try:
            cli.main()
        except SystemExit as stopped:
            if stopped.code:
                raise


def scores_of(folder: Path) -> Scores:
    project = Project.open(folder)
    takes = fmean(len(scene.takes) for scene in project.scenes)
    scores = stage_scores(shown_in(project).frames)
    known = {name: score for name, score in scores.items() if score is not None}
    return {name: known[name] for name in SCORES} | {"takes": takes}


def measure(seed: int, vision: str, best_of: int, folder: Path) -> dict[str, Scores]:
    story = folder / "story.json"
    story.write_text(solo_story(seed).model_dump_json(exclude_defaults=True))
    draw(story, "--out", folder / "plain")
    scores = {"plain": scores_of(folder / "plain")}
    draw(story, "--out", folder / "vision", "--vision", vision)
    scores["words"] = scores_of(folder / "vision")
    if best_of > 1:
        draw(story, "--out", folder / "vision", "--vision", vision, "--best-of", best_of)
        scores[f"words, best of {best_of}"] = scores_of(folder / "vision")
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vision", default=MODEL)
    parser.add_argument("--stories", type=int, default=8, help="the first of stage:reporting")
    parser.add_argument("--best-of", type=int, default=3, help="1 measures only the words")
    args = parser.parse_args()
    rows = []
    for seed in range(args.stories):
        with tempfile.TemporaryDirectory() as scratch:
            rows.append(measure(seed, args.vision, args.best_of, Path(scratch)))
        print(f"Means of {len(rows)} stories")
        for way, scores in rows[0].items():
            means = (f"{name} {fmean(row[way][name] for row in rows):.2f}" for name in scores)
            print(f"  {way:<17}", *means, sep="  ", flush=True)


if __name__ == "__main__":
    main()
