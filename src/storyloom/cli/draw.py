"""The commands that draw a story."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from storyloom.builtin import EXAMPLE_STORY
from storyloom.cli import console, options
from storyloom.cli.flags import Flags, takes_settings
from storyloom.cli.machine import Machine, runner_for, takes_machine
from storyloom.cli.options import option
from storyloom.cli.project import say_found_words
from storyloom.errors import StoryloomError, warn, warn_of
from storyloom.services.problems import ServiceProblem

if TYPE_CHECKING:
    from storyloom.planning.ids import PictureId
    from storyloom.project.editor import ProjectEditor
    from storyloom.project.manifest import Manifest


def demo(out: options.Out = None) -> None:
    """Draw the example story on a small built-in model, offline."""
    draw(EXAMPLE_STORY, out or Path("storyloom-demo"), forget=["all"], model="builtin-stage")


@takes_settings()
@takes_machine(vision=True)
def draw(
    file: options.StoryOrProject = None,
    out: options.Out = None,
    choice: options.Choice = None,
    character: options.Character = None,
    scene: options.Scenes = None,
    metadata: options.Metadata = None,
    best_of: Annotated[
        int,
        option(
            "N",
            "Draw N takes a scene, and pick the most alike. With --vision, draw up to N takes "
            "of the scenes that it doubts.",
            min=1,
            max=16,
        ),
    ] = 1,
    keep_faces: options.KeepFaces = None,
    forget: options.Forget = None,
    *,
    machine: Machine,
    flags: Flags,
) -> None:
    """Draw the scenes that have no picture yet, or have changed."""
    from storyloom.drawing.projects import draw_project
    from storyloom.files import atomic
    from storyloom.project.editor import ProjectEditor
    from storyloom.project.request import current_manifest

    request = options.request_for(file, choice, character, scene, flags, forget)
    folder = _folder_to_draw_into(file, out)
    atomic.check_writable(folder)
    manifest = current_manifest(folder, replace(request, metadata=metadata))
    story = options.story_with_flags(manifest.story, manifest.flags, manifest.random_seed)
    names_a_machine = any((machine.device, machine.dtype, machine.server, machine.vision_server))
    if (
        best_of == 1
        and keep_faces is None
        and not names_a_machine
        and _has_nothing_to_draw(folder, manifest)
    ):
        return

    runner = runner_for(story, machine, manifest.model)
    plan = runner.plan(story)  # before the folder is touched, in case of bad input
    picker = None
    if best_of > 1 and not story.settings.vision:
        from storyloom.backends.diffusers.hardware import choose_device
        from storyloom.research.evaluate.best_of import BestOfPicker

        picker = BestOfPicker(choose_device(machine.device))
    with ProjectEditor.locking(folder, manifest) as project:
        project.check_placed()
        with console.resumable(folder), _sheet_after_refusal(project):
            drawn = draw_project(runner, plan, project, best_of, keep_faces)
            if picker:
                picker.pick(project)
        if keep_faces is not None and not set(drawn) & set(project.plan.portraits):
            warn(
                "No portrait needed drawing, so none has a new face or a kept one. "
                "`storyloom retake` takes --keep-faces and --no-keep-faces too."
            )
        _finish(project, drawn)


@contextmanager
def _sheet_after_refusal(project: "ProjectEditor") -> Iterator[None]:
    """When moderation refuses some pictures, all the others are finished."""
    from storyloom.export.project_sheets import refresh_sheet

    try:
        yield
    except StoryloomError as error:
        if error.problem.kind is ServiceProblem.REFUSED:
            project.save()
            refresh_sheet(project)
        raise


def _folder_to_draw_into(file: Path | None, out: Path | None) -> Path:
    if file is None:
        return out or Path("story-pictures")
    if not file.is_dir():
        return out or Path(f"{file.stem}-pictures")
    if out:
        raise StoryloomError("A project folder takes no --out.")
    return file


def _has_nothing_to_draw(folder: Path, manifest: "Manifest") -> bool:
    """If so, it finishes the command without the model, which this computer may lack."""
    from storyloom.drawing.watching import lacking_words
    from storyloom.planning.checks import check_plan
    from storyloom.planning.portraits import open_given
    from storyloom.project import manifest_file
    from storyloom.project.editor import ProjectEditor

    if manifest.model.requested is None:
        return False
    if _without_folders(manifest_file.load(folder)) != _without_folders(manifest):
        return False  # only the back end can check a new setting
    with ProjectEditor.locking(folder, manifest) as project:
        if project.needs_drawing or lacking_words(project):
            return False
        project.check_placed()
        check_plan(project.plan)
        open_given(project.plan.portraits.values())
        project.save()
        _finish(project, drawn=[])
    return True


def _without_folders(manifest: "Manifest") -> object:
    """The settings, as they are on any computer that the project is sent to."""
    settings = manifest.effective_story.settings
    others = settings.model_dump(exclude={"model", "vae", "config", "lora", "embedding"})
    return settings.public_file_names, others


def _finish(project: "ProjectEditor", drawn: "list[PictureId]") -> None:
    from storyloom.export.project_sheets import refresh_sheet
    from storyloom.project.folder import SHEET

    refresh_sheet(project)
    kept = {which for which, state in project.states.items() if state.shown} - set(drawn)
    console.say(f"Drew {len(drawn)}, kept {len(kept)}.")
    for which, state in project.states.items():
        loss = project.loss(which)
        if loss:
            warn_of(loss)
        if state.changes:
            chosen = "locked" if state.locked else "your pick"
            reasons = "; ".join(map(str, state.changes))
            console.say(f"{which.label(project.story)} is {chosen}, though {reasons}.")
    project.warn_of_script_changes()
    for portrait, file in project.portrait_files().items():
        if project.plan.portraits[portrait].is_named:
            console.say(f"Portrait of {portrait}: {file}")
    say_found_words(project)
    console.say(f"Pictures: {project.frames.folder}")
    console.say(f"Sheet: {project.folder / SHEET}")
