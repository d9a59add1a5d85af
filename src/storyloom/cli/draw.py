"""The commands that draw."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, Annotated

from typer import Option

from storyloom.builtin import EXAMPLE_STORY
from storyloom.cli import console, options
from storyloom.cli.flags import Flags, takes_settings
from storyloom.cli.machine import Machine, runner_for, takes_machine
from storyloom.cli.options import option
from storyloom.cli.picture_folder import PictureFolder
from storyloom.cli.project import say_found_words
from storyloom.errors import StoryloomError, warn, warn_of
from storyloom.services.problems import ServiceProblem

if TYPE_CHECKING:
    from PIL.Image import Image

    from storyloom.planning.ids import PictureId
    from storyloom.project.editor import ProjectEditor
    from storyloom.project.manifest import Manifest

KeepFaces = Annotated[
    bool | None,
    Option(
        help="Make a new portrait from the one shown. Default: if you chose that one.",
        show_default=False,
    ),
]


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
    keep_faces: KeepFaces = None,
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


@takes_machine()
def retake(
    folder: options.Folder,
    scene: options.Scene,
    takes: Annotated[int, option("N", "How many to draw.", min=1, max=100)] = 1,
    vary: Annotated[
        float | None, option("X", "0.25 changes a little, and 1 starts afresh. Default: 0.5.")
    ] = None,
    keep_faces: KeepFaces = None,
    *,
    machine: Machine,
) -> None:
    """Draw a scene again, differently. Its earlier takes stay."""
    from storyloom.drawing.projects import draw_retakes
    from storyloom.export.project_sheets import refresh_sheet, write_takes_sheet
    from storyloom.planning.ids import PortraitId
    from storyloom.project.editor import ProjectEditor
    from storyloom.project.lookup import find_picture

    if vary is not None and not 0 < vary <= 1:
        raise StoryloomError(f"--vary must be over 0 and at most 1, not {vary:g}.")
    with ProjectEditor.locking(folder) as project:
        which = find_picture(project, scene)
        can_keep_face = isinstance(which, PortraitId) and project.plan.method.uses("reference")
        if keep_faces is not None and not can_keep_face:
            raise StoryloomError("--keep-faces is only for a portrait of the method reference.")
        runner = runner_for(project.story, machine, project.manifest.model)
        draw_retakes(runner, project, which, takes, vary, keep_faces)
        refresh_sheet(project)
        sheet = write_takes_sheet(project, which)
    newest = project.states[which].takes[-1]
    console.say(f"{which.label(project.story)} now shows take {newest.number}.")
    console.say(f"Compare its takes in {sheet}, and choose one with `storyloom pick`.")
    if isinstance(which, PortraitId):
        console.say(f"Then redraw its scenes: storyloom draw {quote(str(folder))}")


@takes_machine()
def fix(
    folder: options.Folder,
    scene: options.Scene,
    prompt: Annotated[
        str, option("TEXT", "What to draw; on klein, Kontext or a service, what to do.")
    ],
    mask: Annotated[
        Path | None,
        option("FILE", "White where it may change. Optional with an instruction."),
    ] = None,
    take: options.Take = None,
    *,
    machine: Machine,
) -> None:
    """Mend the picture that a scene shows. The result is a new take."""
    from storyloom.drawing.fixes import draw_fix
    from storyloom.export.project_sheets import refresh_sheet
    from storyloom.planning.ids import PortraitId
    from storyloom.project.editor import ProjectEditor
    from storyloom.project.lookup import find_picture

    with ProjectEditor.locking(folder) as project:
        which = find_picture(project, scene, may_be_supplied=True)
        project.check_placed()
        if isinstance(which, PortraitId):
            project.copy_supplied(which)
        project.check_unlocked(which)
        number = take or project.shown(which).number
        runner = runner_for(project.story, machine, project.manifest.model)
        shot = draw_fix(runner, project, which, number, prompt, mask)
        refresh_sheet(project)
    mended = project.shown(which)
    console.say(f"The model read: {shot.prompt.text}")
    console.say(f"{which.label(project.story)} now shows take {mended.number}: {mended.file}")
    changes = project.states[which].changes
    if changes:
        reasons = "; ".join(map(str, changes))
        console.say(f"A draw keeps it until you change the scene again, although {reasons}.")
    console.say(f"To go back: storyloom pick {quote(str(folder))} {quote(scene)} {mended.parent}")
    if isinstance(which, PortraitId):
        console.say(f"To redraw its scenes: storyloom draw {quote(str(folder))}")


@takes_settings(without=("seed", "vision"))
@takes_machine()
def audition(
    file: options.StoryFile,
    character: Annotated[
        list[str] | None, option("NAME", "A character, place or thing. Default: all characters.")
    ] = None,
    takes: Annotated[int, option("N", "Seeds for each.", min=1, max=48)] = 8,
    seed: Annotated[int, option("N", "The first seed.", min=0, max=2**62)] = 1,
    out: options.Sheet = None,
    choice: options.Choice = None,
    *,
    machine: Machine,
    flags: Flags,
) -> None:
    """Draw a character at several seeds on one sheet, to choose a look."""
    from storyloom.drawing import previews
    from storyloom.export.sheet import save_sheet

    story = options.story_with_flags(options.story_from(file, choice, None, None), flags)
    out = options.sheet_path(out, file, "audition")
    names = [story.cast().find(name) for name in character or story.characters]
    runner = runner_for(story, machine)
    keeper = PictureFolder(out.with_suffix(""))
    panels = {}

    def keep(name: str, number: int, image: "Image") -> None:
        label = previews.look_label(runner, name, number)
        if runner.remote:
            label = keeper.save(label, image).name
        panels[name, number] = previews.panel(image, label)

    seeds = range(seed, seed + takes)
    with keeper.announced():
        previews.audition(runner, story, names, seeds, keep)
    places = product(names, seeds)
    in_order = [panels.get(place) or previews.empty_panel(place[0]) for place in places]
    columns = 4 if takes % 4 == 0 else min(takes, 6)
    save_sheet(out, story.title, in_order, columns, named_by_user=True)
    console.say(f"Sheet: {out}")
    if runner.remote:
        console.say("To keep a look, give the character that file: {description: ..., portrait: F}")
    else:
        console.say("To keep a look, give the character that seed: {description: ..., seed: N}")
