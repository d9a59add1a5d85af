"""The commands that show what would be drawn, and list the methods."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, get_args

from typer import Option

from storyloom.cli import console, options
from storyloom.cli.flags import Flags, takes_settings
from storyloom.cli.machine import Machine, runner_for, takes_machine
from storyloom.errors import StoryloomError, warn_of

if TYPE_CHECKING:
    from storyloom.planning.ids import PictureId
    from storyloom.planning.plan import Plan


@takes_settings()
@takes_machine(without=("device", "dtype", "jobs", "yes"))
def check(
    file: options.StoryOrProject = None,
    choice: options.Choice = None,
    character: options.Character = None,
    scene: options.Scenes = None,
    details: Annotated[
        bool, Option("--details", help="Also show seeds, weights, chunks, windows and tokens.")
    ] = False,
    *,
    machine: Machine,
    flags: Flags,
) -> None:
    """Show who is in each picture, and the words that the model gets. Loads no weights."""
    from storyloom.planning.portraits import open_given
    from storyloom.project.project import Project
    from storyloom.project.request import current_manifest

    request = options.request_for(file, choice, character, scene, flags)
    if request.story:
        story = options.story_with_flags(request.story, flags)
        recorded = None
    else:
        assert file
        manifest = current_manifest(file, request)
        story = options.story_with_flags(manifest.story, manifest.flags, manifest.random_seed)
        if story.settings.vision:
            story = Project(file, manifest).story
        recorded = manifest.model
    runner = runner_for(story, replace(machine, device="cpu"), recorded)
    plan = runner.plan(story)
    open_given(plan.portraits.values())
    console.say(_settings_line(plan))
    for which in plan.shots:
        console.say(f"\n{which.label(story)}", "bold")
        lines = list(_picture_lines(plan, which, details))
        if details:
            lines += runner.backend.reading_of(plan, which)
        for line in lines:
            console.say(f"  {line}")


def _settings_line(plan: "Plan") -> str:
    from storyloom.methods.method import name_on_model

    settings = plan.story.settings
    model = plan.strategy.model
    sampling = plan.scene_shots[0].sampling
    parts = [settings.model_name, name_on_model(settings.method, model.default_method)]
    if sampling.steps:
        parts.append(f"{sampling.steps} steps")
    if sampling.guidance or not settings.scheme:  # a server's own is not known
        parts.append(f"guidance {sampling.guidance:g}")
    parts.append(f"{sampling.width}x{sampling.height}")
    if sampling.clip_skip:
        parts.append(f"clip skip {sampling.clip_skip}")
    return ", ".join(parts)


def _picture_lines(plan: "Plan", which: "PictureId", details: bool) -> Iterator[str]:
    from storyloom.methods.steps import Anchor
    from storyloom.planning.ids import SceneId

    shot = plan.shots[which]
    if isinstance(which, SceneId):
        yield f"cast: {', '.join(plan.story.resolved_scenes[which.index].cast) or 'nobody'}"
    if details and "seed" in plan.strategy.model.settings:
        yield f"seed: {shot.sampling.seed}"
    if shot.sampling.negative:
        yield f"negative: {shot.sampling.negative}"
    if plan.method.uses("reference"):
        for number, image in enumerate(plan.strategy.images_of(plan.sources[which]), 1):
            portraits = (f"{portrait.label} ({portrait.file or 'drawn'})" for portrait in image)
            sheet = "a sheet of " if len(image) > 1 else ""
            yield f"image {number}: {sheet}{', '.join(portraits)}"
    yield f"prompt: {shot.prompt.text}"
    strategy = shot.method.strategy
    if isinstance(strategy, Anchor) and strategy.words is True and shot.cast:
        yield "added: words for the portrait's look, which `status` shows once it is drawn"


def methods() -> None:
    """List the methods, and the fields that --set can change."""
    from storyloom.methods.method import (
        DEFAULT_METHOD,
        FIELDS,
        PORTRAITS,
        PRESETS,
        STEPS,
        method_names,
    )
    from storyloom.methods.plugin import PluginChoice
    from storyloom.research.bench.rows import BASELINES, GROUPS

    console.say("Methods, for --method:", "bold")
    for name, (method, summary) in PRESETS.items():
        if name == DEFAULT_METHOD:
            summary += " The default."
        console.say(f"  {name:20}{summary}")
        changed = method.by_users_keys(exclude_defaults=True)
        settings = [f"{key}={'on' if key in STEPS else value}" for key, value in changed.items()]
        for step in STEPS:
            settings += [f"{step}.{key}={value}" for key, value in changed.get(step, {}).items()]
        if settings:
            console.say(f"  {'':20}{' '.join(settings)}", "dim")
    console.say(f"  {PORTRAITS:20}reference where the model takes pictures, and else anchor.")
    plugins = {}
    for name in method_names()[len(PRESETS) :]:
        try:
            plugins[name] = type(PluginChoice(name=name).load())
            console.say(f"  {name:20}{' '.join((plugins[name].__doc__ or '').split())}")
        except StoryloomError as error:
            warn_of(error.problem)
    console.say(f"\nTrained methods, only for `bench --methods`: {', '.join(BASELINES)}")
    console.say("\nGroups, for `bench --methods`:", "bold")
    for name, group in GROUPS.items():
        console.say(f"  {name:20}{', '.join(dict.fromkeys(group))}")
    console.say("\nFields, for --set FIELD=VALUE. The first value is the default:", "bold")
    plugin_fields = {f"{n}.{k}": f for n, p in plugins.items() for k, f in p.model_fields.items()}
    for key, field in (FIELDS | plugin_fields).items():
        values = ("off", "on") if key in STEPS else get_args(field.annotation) or (field.default,)
        console.say(f"  {key + '=' + '|'.join(map(str, values)):38}{field.description or ''}")
