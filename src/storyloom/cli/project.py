"""The commands that work on a project folder and need no model."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from storyloom.cli import console, options
from storyloom.cli.flags import Flags, takes_settings
from storyloom.cli.machine import Machine, takes_machine
from storyloom.cli.options import option
from storyloom.cli.remedies import explained
from storyloom.errors import StoryloomError, listed

if TYPE_CHECKING:
    from storyloom.planning.ids import PictureId
    from storyloom.project.editor import ProjectEditor
    from storyloom.project.model_info import ModelInfo
    from storyloom.project.project import Project
    from storyloom.project.take import Take
    from storyloom.story import Settings

Scenes = Annotated[
    list[str], Argument(metavar="SCENE...", help="Scenes by number or id, or portraits by name.")
]


def status(folder: options.Folder) -> None:
    """Say which scenes are done, stale or missing, and why."""
    from storyloom.project.project import Project
    from storyloom.services.bill import dollars

    project = Project.open(folder)
    manifest = project.manifest
    console.say(f"Story: {manifest.story_file or 'the copy kept in the project'}")
    flags = manifest.flags.model_dump(exclude_defaults=True)
    if flags:
        fields = [f"set {key}={value}" for key, value in flags.pop("set", {}).items()]
        others = [f"{name} {value}" for name, value in flags.items()]
        console.say(f"Flags: {', '.join([*others, *fields])}")
    for which in project.states:
        console.say(_status_line(project, which))
    say_found_words(project)
    counts = Counter(state.status for state in project.scenes)
    console.say(", ".join(f"{count} {name}" for name, count in counts.items()) + ".")
    if any(map(project.script_changes, project.states)):
        console.say("Where the script has changed, `pick`, `lock` or `add` a picture to settle it.")
    if any(project.states[portrait.id].needs_drawing for portrait in project.plan.drawn_portraits):
        console.say("Once a portrait is drawn anew, the scenes that use it are drawn again too.")
    if project.spent:
        console.say(f"Spent on its takes: {dollars(project.spent)}")
    removed = [slot for slot in manifest.removed_scenes if not slot.unplaced]
    if removed:
        places = listed((f"{slot.prompt[:40]!r} in takes/{slot.key}" for slot in removed), 5)
        console.say(f"Kept from scenes that have left the story: {places}.")
    losses = filter(None, map(project.loss, project.states))
    unplaced = project.unplaced()
    for problem in (*losses, *unplaced):
        console.say(explained(problem))
    if project.needs_drawing and not unplaced:
        console.say(f"To bring it up to date: storyloom draw {quote(str(folder))}")


def say_found_words(project: "Project") -> None:
    from storyloom.project.found_words import worded_descriptions

    for which, description in worded_descriptions(project).items():
        console.say(f"With words found in its portrait, {which} is: {description}")
    for name, words in project.found_words.items():
        if words:
            console.say(f"The vision model saw {name}: {words}. To correct it, give {name} `seen`.")


def pick(
    folder: options.Folder,
    scene: options.Scene,
    take: Annotated[int, Argument(metavar="TAKE", help="The take's number.")],
) -> None:
    """Choose which take a scene shows."""
    with _editing(folder) as project:
        [which] = _find(project, [scene])
        project.pick(which, take)
    _report(project, [which])


def add(
    folder: options.Folder,
    scene: options.Scene,
    picture: Annotated[Path, Argument(metavar="PICTURE", help="A picture file, of any size.")],
) -> None:
    """Use your own picture for a scene. It is never drawn again."""
    from storyloom.files.pictures import open_in_srgb

    image = open_in_srgb(picture)
    with _editing(folder) as project:
        [which] = _find(project, [scene])
        project.add_own(which, image)
    _report(project, [which])


def lock(
    folder: options.Folder,
    scenes: Scenes,
    key: Annotated[
        str | None, option("KEY", "First give it the takes of one that left the story.", "--from")
    ] = None,
    take: options.Take = None,
) -> None:
    """Keep scenes' pictures, whatever changes."""
    if len(scenes) > 1 and (key is not None or take):
        raise StoryloomError("--from and --take are for one scene at a time.")
    with _editing(folder) as project:
        pictures = _find(project, scenes)
        for which in pictures:
            if key is not None:
                project.adopt(which, Path(key).name)
            project.lock(which, take or project.shown(which).number)
    _report(project, pictures)


def unlock(folder: options.Folder, scenes: Scenes) -> None:
    """Let scenes be drawn again."""
    with _editing(folder) as project:
        keys = [typed for typed in scenes if typed in project.spare_slots()]
        pictures = _find(project, [typed for typed in scenes if typed not in keys])
        for which in pictures:
            project.unlock(which)
        for key in keys:
            project.release(key)
    for key in keys:
        console.say(f"Released. Its pictures stay in {folder / 'takes' / key}.")
    _report(project, pictures)


@takes_settings()
@takes_machine(without=("device", "dtype", "jobs", "yes"))
def repair(
    folder: options.Folder,
    file: Annotated[
        Path | None, Argument(metavar="[STORY]", help="The story file that it was drawn from.")
    ] = None,
    choice: options.Choice = None,
    *,
    machine: Machine,
    flags: Flags,
) -> None:
    """Rebuild a project's lost or damaged storyloom.json. It draws nothing."""
    from storyloom.drawing.runner import Runner
    from storyloom.project.repair import repair as repair_project

    def model_info(settings: "Settings") -> "ModelInfo":
        return Runner.open(settings, replace(machine, device="cpu", note=lambda _: None)).model_info

    console.say(explained(repair_project(folder, file, choice, flags, model_info)))
    status(folder)


@contextmanager
def _editing(folder: Path) -> Iterator["ProjectEditor"]:
    """Saves the project, unless an error comes first."""
    from storyloom.export.project_sheets import refresh_sheet
    from storyloom.project.editor import ProjectEditor

    with ProjectEditor.locking(folder) as project:
        yield project
        project.save()
        refresh_sheet(project)


def _find(project: "Project", names: list[str]) -> list["PictureId"]:
    from storyloom.project.lookup import find_picture

    return [find_picture(project, name) for name in names]


def _report(project: "Project", changed: list["PictureId"]) -> None:
    for which in changed:
        console.say(_status_line(project, which))
    has_portrait = any(which in project.plan.portraits for which in changed)
    if has_portrait and project.needs_drawing:
        console.say(f"To bring the scenes up to date: storyloom draw {quote(str(project.folder))}")


def _status_line(project: "Project", which: "PictureId") -> str:
    state = project.states[which]
    notes = []
    if state.shown:
        number = f"take {state.shown.number} of {state.takes[-1].number}"
        notes.append(f"{number}, {state.shown.file}" if which in project.plan.portraits else number)
        notes.append(_origin_of(state.shown))
        if state.locked:
            notes.append("locked")
        if state.accepted and state.changes:
            notes.append("your pick, kept until you change the scene")
        notes += map(str, state.changes)
        script_changes = project.script_changes(which)
        if script_changes:
            notes.append(f"the script has changed: {', and '.join(script_changes)}")
    if state.lost:
        notes.append(f"its {'locked' if state.locked else 'picked'} take {state.lost} is missing")
    text = "; ".join(filter(None, notes)) or "it has no picture yet"
    return f"{state.status:8}{which.label(project.story)}: {text}"


def _origin_of(take: "Take") -> str:
    if take.enlargement:
        return f"an enlargement of take {take.parent}"
    if take.parent is not None:
        return f"a fix of take {take.parent}"
    if take.recipe and take.recipe.made_from:
        return f"made from take {take.recipe.made_from}, to keep its face"
    return "your own picture" if take.is_own else ""
