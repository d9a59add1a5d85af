"""The commands that work on a project folder and need no model."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from storyloom.cli import console, options
from storyloom.cli.flags import Flags, takes_settings
from storyloom.cli.options import option
from storyloom.errors import StoryloomError, listed

if TYPE_CHECKING:
    from storyloom.planning.shot import PictureId
    from storyloom.project.model_info import ModelInfo
    from storyloom.project.project import Project
    from storyloom.story import Settings

Scenes = Annotated[
    list[str], Argument(metavar="SCENE...", help="Scenes by number or id, or portraits by name.")
]


def status(folder: options.Folder) -> None:
    """Say which scenes are done, stale or missing, and why."""
    from storyloom.project.project import Project
    from storyloom.project.unplaced import unplaced_messages

    project = Project.open(folder)
    console.say(f"Story: {project.story_file or 'the copy kept in the project'}")
    if flags := project.manifest.flags.model_dump(exclude_defaults=True):
        console.say(f"Flags: {', '.join(f'{name} {value}' for name, value in flags.items())}")
    for which in project.picture_ids:
        console.say(_status_line(project, which))
    counts = Counter(state.status for state in project.scenes)
    console.say(", ".join(f"{count} {name}" for name, count in counts.items()) + ".")
    if shelf := [slot for slot in project.manifest.shelf if not slot.unplaced]:
        removed = listed((f"{slot.prompt[:40]!r} in takes/{slot.key}" for slot in shelf), 5)
        console.say(f"Kept from scenes that have left the story: {removed}.")
    for loss in filter(None, map(project.loss, project.picture_ids)):
        console.say(loss)
    if unplaced := list(unplaced_messages(folder, project.manifest)):
        console.say("\n".join(unplaced))
    elif any(project.state(which).needs_drawing for which in project.picture_ids):
        console.say(f"To bring it up to date: storyloom draw {folder}")


def pick(
    folder: options.Folder,
    scene: options.Scene,
    take: Annotated[int, Argument(metavar="TAKE", help="The take's number.")],
) -> None:
    """Choose which take a scene shows."""
    _edit(folder, [scene], lambda project, which: project.pick(which, take))


def add(
    folder: options.Folder,
    scene: options.Scene,
    picture: Annotated[Path, Argument(metavar="PICTURE", help="A picture file, of any size.")],
) -> None:
    """Use your own picture for a scene. It is never drawn again."""
    from storyloom.files.pictures import open_in_srgb

    image = open_in_srgb(picture)
    _edit(folder, [scene], lambda project, which: project.add_own(which, image))


def lock(
    folder: options.Folder,
    scenes: Scenes,
    key: Annotated[
        str | None, option("KEY", "First give it the takes of one that left the story.", "--from")
    ] = None,
) -> None:
    """Keep scenes' pictures, whatever changes."""
    if key is not None and scenes[1:]:
        raise StoryloomError("--from is for one scene at a time.")

    def change(project: "Project", which: "PictureId") -> None:
        if key is not None:
            project.adopt(which, Path(key).name)
        project.lock(which)

    _edit(folder, scenes, change)


def unlock(folder: options.Folder, scenes: Scenes) -> None:
    """Let scenes be drawn again."""
    _edit(folder, scenes, lambda project, which: project.unlock(which), may_release=True)


@takes_settings()
def repair(
    folder: options.Folder,
    file: Annotated[
        Path | None, Argument(metavar="[STORY]", help="The story file that it was drawn from.")
    ] = None,
    choice: options.Choice = None,
    *,
    flags: Flags,
) -> None:
    """Rebuild a project's lost or damaged storyloom.json. It draws nothing."""
    from storyloom.project.repair import repair as repair_project

    def model_info(settings: "Settings") -> "ModelInfo":
        from storyloom.drawing.runner import LazyRunner

        return LazyRunner(settings, "cpu", None).model_info

    console.say(repair_project(folder, file, choice, flags, model_info))
    status(folder)


def _edit(
    folder: Path,
    scenes: list[str],
    change: "Callable[[Project, PictureId], None]",
    may_release: bool = False,
) -> None:
    """With `may_release`, the key of a scene that has left the story is accepted too."""
    from storyloom.export.assembly import refresh_sheet
    from storyloom.project.lookup import find_picture
    from storyloom.project.project import Project

    with Project.editing(folder) as project:
        keys = [key for key in scenes if may_release and key in project.spare]
        changed = [find_picture(project, scene) for scene in scenes if scene not in keys]
        for which in changed:
            change(project, which)
        for key in keys:
            project.release(key)
        project.save()
        refresh_sheet(project)
    for key in keys:
        console.say(f"Released. Its pictures stay in {folder / 'takes' / key}.")
    for which in changed:
        console.say(_status_line(project, which))
    if any(isinstance(w, str) for w in changed) and any(s.needs_drawing for s in project.scenes):
        console.say(f"To bring the scenes up to date: storyloom draw {project.folder}")


def _status_line(project: "Project", which: "PictureId") -> str:
    state, notes = project.state(which), ["it has no picture yet"]
    if state.shown:
        shown = f"take {state.shown.number} of {state.takes[-1].number}"
        shown += f", {state.shown.file}" * isinstance(which, str)
        if state.shown.enlargement:
            shown += f"; an enlargement of take {state.shown.parent}"
        elif state.shown.parent is not None:
            shown += f"; a fix of take {state.shown.parent}"
        elif state.shown.is_own:
            shown += "; your own picture"
        notes = [shown, *["locked"] * state.locked, *state.changes]
    if state.lost:
        lost = f"its {'locked' if state.locked else 'picked'} take {state.lost} is missing"
        notes = [*notes, lost] if state.shown else [lost]
    return f"{state.status:8}{project.story.label(which)}: {'; '.join(notes)}"
