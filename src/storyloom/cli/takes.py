"""The commands that draw another take of one picture."""

from pathlib import Path
from shlex import quote
from typing import Annotated

from storyloom.cli import console, options
from storyloom.cli.machine import Machine, runner_for, takes_machine
from storyloom.cli.options import option
from storyloom.errors import StoryloomError


@takes_machine()
def retake(
    folder: options.Folder,
    scene: options.Scene,
    takes: Annotated[int, option("N", "How many to draw.", min=1, max=100)] = 1,
    vary: Annotated[
        float | None, option("X", "0.25 changes a little, and 1 starts afresh. Default: 0.5.")
    ] = None,
    keep_faces: options.KeepFaces = None,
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
