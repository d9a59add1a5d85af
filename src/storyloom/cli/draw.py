"""The commands that draw."""

from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, Annotated

from storyloom.builtin import EXAMPLE_STORY
from storyloom.cli import console, options
from storyloom.cli.flags import Flags, takes_settings
from storyloom.cli.options import option
from storyloom.errors import StoryloomError, warn

if TYPE_CHECKING:
    from storyloom.project.project import Project


def demo(out: options.Out = None) -> None:
    """Draw the example story on a small built-in model, offline."""
    draw(EXAMPLE_STORY, out or Path("storyloom-demo"), model="builtin-stage")


@takes_settings()
def draw(
    file: options.StoryOrProject = None,
    out: options.Out = None,
    choice: options.Choice = None,
    character: options.Character = None,
    scene: options.Scenes = None,
    device: options.Device = None,
    dtype: options.Dtype = None,
    metadata: options.Metadata = None,
    best_of: Annotated[
        int, option("N", "Draw N takes a scene, and pick the most alike.", min=1, max=16)
    ] = 1,
    *,
    flags: Flags,
) -> None:
    """Draw the scenes that have no picture yet, or have changed."""
    from storyloom.export.assembly import refresh_sheet
    from storyloom.planning.portraits import open_given
    from storyloom.project.request import DrawRequest

    if file and file.is_dir():
        if out or choice or character or scene:
            message = "A project folder takes no --out, --story, --character or --scene."
            raise StoryloomError(message)
        request = DrawRequest.for_project(file, flags)
    else:
        story = options.story_from(file, choice, character, scene)
        out = out or Path(f"{file.stem if file else 'story'}-pictures")
        request = DrawRequest.for_story(story, file, choice, out, flags)
    story = options.story_with_flags(request.story, request.flags, request.random_seed)
    # Without these, which torch has to check, an idle run need not import it.
    if best_of == 1 and not (device or dtype) and (model := request.known_model()):
        with request.open_project(model, metadata) as project:
            if not any(project.state(which).needs_drawing for which in project.picture_ids):
                open_given(project.portrait_plan.by_id.values())  # An unreadable one is an error.
                refresh_sheet(project)
                _report(project, project.summary(drawn=()))
                return

    runner = options.runner_for(story, device, dtype, request.recorded_model)

    from storyloom.drawing.projects import ProjectDrawer

    drawer, pick = ProjectDrawer(runner, request), None
    if best_of > 1:
        from storyloom.research.evaluate.best_of import BestOfPicker

        pick = BestOfPicker(runner.device).pick
    project = drawer.run(
        best_of=best_of,
        pick=pick,
        metadata=metadata,
        while_drawing=lambda project: console.resumable(project.folder),
    )
    _report(project, drawer.summary(project))


def _report(project: "Project", summary: str) -> None:
    from storyloom.export.assembly import SHEET

    console.say(summary)
    for which in project.picture_ids:
        if loss := project.loss(which):
            warn(loss)
        if changed := project.state(which).changes:
            console.say(f"{project.story.label(which)} is locked, though {'; '.join(changed)}.")
    for name, file in project.portrait_files().items():
        if project.portrait_plan.by_id[name].is_named:
            console.say(f"Portrait of {name}: {file}")
    console.say(f"Pictures: {project.frames.folder}")
    console.say(f"Sheet: {project.folder / SHEET}")


def retake(
    folder: options.Folder,
    scene: options.Scene,
    takes: Annotated[int, option("N", "How many to draw.", min=1, max=100)] = 1,
    vary: Annotated[float, option("X", "0.25 changes a little, and 1 starts afresh.")] = 0.5,
    device: options.Device = None,
    dtype: options.Dtype = None,
) -> None:
    """Draw a scene again, differently. Its earlier takes stay."""
    from storyloom.export.sheet import save_sheet
    from storyloom.project.lookup import find_picture
    from storyloom.project.project import Project

    if not 0 < vary <= 1:
        raise StoryloomError(f"--vary must be over 0 and at most 1, not {vary:g}.")
    with Project.editing(folder) as project:
        which = find_picture(project, scene)
        label = project.story.label(which)
        runner = options.runner_for(project.story, device, dtype, project.manifest.model)

        from storyloom.drawing.projects import draw_retakes

        draw_retakes(runner, project, which, takes, vary)
        state, sheet = project.state(which), folder / "takes.png"
        save_sheet(sheet, label, [(take.file, f"take {take.number}") for take in state.takes])
    console.say(f"{label} now shows take {state.takes[-1].number}.")
    console.say(f"Compare its takes in {sheet}, and choose one with `storyloom pick`.")
    if isinstance(which, str):
        console.say(f"Then redraw its scenes: storyloom draw {folder}")


def fix(
    folder: options.Folder,
    scene: options.Scene,
    prompt: Annotated[str, option("TEXT", "What to draw; on klein or Kontext, what to do.")],
    mask: Annotated[
        Path | None,
        option("FILE", "White where it may change. Optional on klein and Kontext."),
    ] = None,
    device: options.Device = None,
    dtype: options.Dtype = None,
) -> None:
    """Mend the picture that a scene shows. The result is a new take."""
    from storyloom.project.lookup import find_picture
    from storyloom.project.project import Project

    with Project.editing(folder) as project:
        which = find_picture(project, scene)
        runner = options.runner_for(project.story, device, dtype, project.manifest.model)

        from storyloom.drawing.fixes import draw_fix

        shot = draw_fix(runner, project, which, prompt, mask)
    state = project.state(which)
    assert state.shown
    console.say(f"The model read: {shot.prompt.text}")
    console.say(
        f"{project.story.label(which)} now shows take {state.shown.number}: {state.shown.file}"
    )
    if state.locked:
        console.say(f"It is locked, so that a draw keeps it although {'; '.join(state.changes)}.")
    console.say(f"To go back: storyloom pick {folder} {quote(scene)} {state.shown.parent}")
    if isinstance(which, str):
        console.say(f"To redraw its scenes: storyloom draw {folder}")


@takes_settings(without=("seed",))
def audition(
    file: options.StoryFile,
    character: Annotated[
        list[str] | None, option("NAME", "A character, place or thing. Default: all characters.")
    ] = None,
    takes: Annotated[int, option("N", "Seeds for each.", min=1, max=48)] = 8,
    seed: Annotated[int, option("N", "The first seed.", min=0, max=2**62)] = 1,
    out: options.Sheet = None,
    choice: options.Choice = None,
    device: options.Device = None,
    dtype: options.Dtype = None,
    *,
    flags: Flags,
) -> None:
    """Draw a character at several seeds on one sheet, to choose a look."""
    from storyloom.export.sheet import save_sheet

    story = options.story_with_flags(options.story_from(file, choice, None, None), flags)
    out = options.sheet_path(out, file, "audition")
    names = [story.cast().find(name) for name in character or story.characters]
    runner = options.runner_for(story, device, dtype)

    from storyloom.drawing import previews

    panels = list(previews.audition(runner, story, names, range(seed, seed + takes)))
    save_sheet(out, story.title, panels, columns=4 if takes % 4 == 0 else min(takes, 6))
    console.say(f"Sheet: {out}")
    console.say("To keep a look, give the character that seed: {description: ..., seed: N}")
