"""The command that makes print-size takes."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from storyloom.cli import console, options
from storyloom.cli.options import option
from storyloom.errors import StoryloomError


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
    device: options.Device = None,
    dtype: options.Dtype = None,
) -> None:
    """Make the pictures large enough to print, as new takes."""
    from storyloom.backends.backend import Enlarger
    from storyloom.drawing.enlarging import DEFAULT_STRENGTH, enlarge_pictures
    from storyloom.export.assembly import print_widths
    from storyloom.export.project_sheets import refresh_sheet
    from storyloom.planning.ids import scene_id
    from storyloom.project.editor import ProjectEditor

    if upscaler and (strength or dtype):
        raise StoryloomError("--strength and --dtype have no effect with --upscaler.")
    with ProjectEditor.locking(folder) as project:
        story = project.story
        chosen = [scene_id(story, story.find(typed)) for typed in scenes or ()]
        enlarger: Enlarger
        if upscaler:
            from storyloom.backends.diffusers.enlargers import FileEnlarger
            from storyloom.backends.diffusers.hardware import choose_device

            enlarger = FileEnlarger(upscaler, choose_device(device))
        else:
            runner = options.runner_for(story, device, dtype, project.manifest.model)
            enlarger = runner.backend.enlarger(story, strength or DEFAULT_STRENGTH)
        widths = print_widths(project, page, dpi)
        if chosen:
            widths = {scene: widths[scene] for scene in chosen}
        console.note(f"Enlarging with {enlarger.name}. If you stop it, the same command goes on.")
        enlarged, kept = enlarge_pictures(project, enlarger, widths, console.progress)
        refresh_sheet(project)
    console.say(f"Enlarged {enlarged}; {kept} already had {dpi} dpi.")
