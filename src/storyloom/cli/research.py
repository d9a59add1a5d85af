"""The commands that score pictures, and compare and explain methods."""

import json
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from storyloom.cli import console, options
from storyloom.cli.flags import DRAWING_ONLY, Flags, takes_settings
from storyloom.cli.machine import Machine, runner_for, takes_machine
from storyloom.cli.options import option
from storyloom.cli.picture_folder import PictureFolder
from storyloom.errors import General, StoryloomError, listed, warn

_EXPLAINED = ("gram_schmidt", "svr", "sdec")


def score(
    folders: Annotated[
        list[Path], Argument(metavar="FOLDER...", help="A project, pictures, or a folder of those.")
    ],
    metrics: options.Metrics = None,
    masks: options.Masks = None,
    protocol: options.Protocol = None,
    prompts: Annotated[
        Path | None, option("STORY", "The story that the pictures were drawn from.")
    ] = None,
    seed: Annotated[int, option("N", "For the noise behind masks.", min=0)] = 0,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    device: options.Device = None,
) -> None:
    """Measure how well pictures keep their character and follow their scenes."""
    from storyloom.research.evaluate.choices import choose_scoring
    from storyloom.research.evaluate.pictures import read_folder, stories_by_method

    stories = {
        name: [read_folder(story_folder, prompts) for story_folder in story_folders]
        for folder in folders
        for name, story_folders in stories_by_method(folder).items()
    }
    names = None if metrics is None else options.names(metrics)
    models = {story.model for group in stories.values() for story in group}
    model = models.pop() if len(models) == 1 else None
    scoring = choose_scoring(names, masks, protocol, seed, model)

    from storyloom.backends.diffusers.hardware import choose_device
    from storyloom.research.evaluate.scorer import Scorer

    scorer = Scorer(scoring, choose_device(device))
    report = scorer.report(stories)
    if as_json:
        console.say(json.dumps(report, indent=1))
    elif scorer.names:
        _print_scores(report)
    options.refuse_missing(scorer.missing)


def _print_scores(report: dict[str, Any]) -> None:
    columns = list(report["mean"])

    def print_row(row: dict[str, Any], label: str) -> None:
        cells = ("-" if row[name] is None else f"{row[name]:.3f}" for name in columns)
        console.say(f"{''.join(f'{cell:>11}' for cell in cells)}  {label}")

    console.say("".join(f"{name:>11}" for name in columns), "bold")
    scored = iter(report["stories"])
    for folder in report["folders"]:
        for story in islice(scored, folder["stories"]):
            print_row(story, story["folder"])
        if folder["stories"] > 1:
            print_row(folder, f"{folder['folder']} (mean of {folder['stories']} stories)")
    for role, model in report["models"].items():
        console.say(f"{role}: {model}", "dim")


@takes_settings(without=("method", "set", "vision"))
@takes_machine()
def compare(
    file: options.StoryFile,
    methods: Annotated[str | None, option("A,B", f"A row each. {options.USUAL_METHODS}")] = None,
    out: options.Sheet = None,
    choice: options.Choice = None,
    *,
    machine: Machine,
    flags: Flags,
) -> None:
    """Draw a story with several methods on one sheet, from the same seed."""
    from storyloom.export.sheet import save_sheet

    story = options.story_with_flags(options.story_from(file, choice, None, None), flags)
    out = options.sheet_path(out, file, "compare")
    runner = runner_for(story, machine)

    from storyloom.drawing.previews import comparison

    names = options.names(options.methods_for(story.settings, methods))
    keeper = PictureFolder(out.with_suffix(""))
    with keeper.announced():
        panels = comparison(runner, story, names, keeper.save if runner.remote else None)
    save_sheet(out, story.title, panels, len(story.scenes), named_by_user=True)
    console.say(f"Sheet: {out}")


@takes_settings(without=("method", "steps", "guidance", "size", "sampler", *DRAWING_ONLY))
@takes_machine(without=("server", "jobs", "yes"))
def explain(
    file: options.StoryFile,
    scene: Annotated[str, option("N", "The scene, by number or id.")] = "1",
    out: options.Sheet = None,
    choice: options.Choice = None,
    *,
    machine: Machine,
    flags: Flags,
) -> None:
    """Plot what Gram-Schmidt, SVR and SDeC do to a scene's prompt."""
    from storyloom.methods.method import PORTRAITS

    if not find_spec("matplotlib"):
        raise StoryloomError("explain needs matplotlib.", General.NEEDS_EXTRA, extra="plots")
    story = options.story_from(file, choice, None, None)
    if story.settings.method in (None, "reference", PORTRAITS):  # the figure is of text methods
        story = story.with_settings(story.settings.model_copy(update={"method": "decorstory"}))
    # The figure needs all three steps on, and several scenes in the prompt.
    window = story.settings.chosen_method().window
    needed = dict.fromkeys(_EXPLAINED, "on") | ({"window": "10"} if window == 1 else {})
    switched = [step for step in _EXPLAINED if step in flags.set]
    if switched:
        raise StoryloomError(f"explain always shows {listed(switched)}; --set can only tune it.")
    story = options.story_with_flags(story, flags.model_copy(update={"set": needed | flags.set}))
    index = story.find(scene)
    if not story.identity(index):
        raise StoryloomError(f"{story.label(index)} has no cast or style. Choose another --scene.")
    out = options.sheet_path(out, file, "explain")

    from storyloom.backends.diffusers.backend import local_backend
    from storyloom.backends.diffusers.text.fitting import window_numbers
    from storyloom.planning.ids import scene_id
    from storyloom.research.evaluate.analysis import analyse
    from storyloom.research.evaluate.figure import save_figure

    runner = runner_for(story, machine)
    backend = local_backend(runner.backend, "explain")
    plan = runner.plan(story)
    shot = plan.shots[scene_id(story, index)]
    if len(shot.prompt.scenes) == 1:
        warn(
            f"{story.label(index)} shares its prompt with no other scene, so Gram-Schmidt has "
            "nothing to do. Scenes share one when they have the same cast."
        )
    analysis = analyse(shot, backend.model.backbone.encode)
    save_figure(out, analysis, window_numbers(plan, index), index + 1)
    console.say(f"Figure: {out}")
