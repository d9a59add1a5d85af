"""The command that makes print-size takes."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from storyloom.cli import console, options
from storyloom.cli.machine import Machine, runner_for, takes_machine
from storyloom.cli.options import option
from storyloom.errors import StoryloomError


@takes_machine()
def enlarge(
    folder: options.Folder,
    scenes: Annotated[
        list[str] | None, Argument(metavar="[SCENE...]", help="Which scenes. Default: all.")
    ] = None,
    page: Annotated[
        str | None, option("SIZE", "The page to print on. Default: the story's, or 8.5x8.5in.")
    ] = None,
    dpi: Annotated[int, option("N", "Pixels to an inch.", min=20, max=1200)] = 300,
    strength: Annotated[
        float | None, option("X", "How much the model redraws. Default: 0.25.", min=0.1, max=0.6)
    ] = None,
    upscaler: Annotated[
        Path | None, option("FILE", "Use this upscaler, such as Real-ESRGAN, and not the model.")
    ] = None,
    *,
    machine: Machine,
) -> None:
    """Make the pictures large enough to print, as new takes."""
    from storyloom.drawing.enlarging import enlarge_pictures, enlarge_with_model
    from storyloom.export.assembly import print_widths
    from storyloom.export.project_sheets import refresh_sheet
    from storyloom.planning.ids import scene_id
    from storyloom.project.editor import ProjectEditor

    if upscaler and (strength or machine.dtype):
        raise StoryloomError("--strength and --dtype have no effect with --upscaler.")
    if upscaler and (machine.server or machine.jobs):
        raise StoryloomError("--server and --jobs have no effect with --upscaler.")
    with ProjectEditor.locking(folder) as project:
        story = project.story
        chosen = [scene_id(story, story.find(typed)) for typed in scenes or ()]
        widths = print_widths(project, page, dpi)
        if chosen:
            widths = {scene: widths[scene] for scene in chosen}
        name = upscaler.name if upscaler else story.settings.public_model_name
        console.note(f"Enlarging with {name}. If you stop it, the same command goes on.")
        if upscaler:
            from storyloom.backends.diffusers.enlargers import FileEnlarger
            from storyloom.backends.diffusers.hardware import choose_device

            enlarger = FileEnlarger(upscaler, choose_device(machine.device))
            enlarged, kept = enlarge_pictures(project, enlarger, widths, console.progress)
        else:
            runner = runner_for(story, machine, project.manifest.model)
            enlarged, kept = enlarge_with_model(runner, project, widths, strength)
        refresh_sheet(project)
    console.say(f"Enlarged {enlarged}; {kept} already had {dpi} dpi.")
