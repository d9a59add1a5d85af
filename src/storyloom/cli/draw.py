"""The commands that draw."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from storyloom.builtin import EXAMPLE_STORY
from storyloom.cli import options, screen
from storyloom.cli.flags import takes_settings
from storyloom.errors import StoryloomError

if TYPE_CHECKING:
    from storyloom.story import Settings


def demo(out: options.Out = None) -> None:
    """Draw the example story on the small built-in model, offline."""
    draw(EXAMPLE_STORY, out or Path("storyloom-demo"), model="builtin")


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
        int,
        Option(metavar="N", min=1, max=16, help="Draw N takes a scene, and pick the most alike."),
    ] = 1,
    *,
    flags: "Settings",
) -> None:
    """Draw the scenes that have no picture yet, or have changed."""
    from storyloom.project.commission import Commission
    from storyloom.project.pages import refresh_sheet

    if file and file.is_dir():
        if out or choice or character or scene:
            raise StoryloomError(
                "A project folder takes no --out, --story, --character or --scene."
            )
        commission = Commission.resumed(file, flags)
    else:
        story = options.story_from(file, choice, character, scene)
        out = out or Path(f"{file.stem if file else 'story'}-pictures")
        commission = Commission.of(story, file, choice, out, flags)
    settled = options.flagged(commission.story, commission.flags, commission.chance)
    artist = options.artist_for(settled, device, dtype, commission.pins)
    shots, chooser = artist.plan(settled), None
    if best_of > 1:
        from storyloom.best_of import Chooser

        chooser = Chooser(artist.device)

    with commission.project(artist.model, metadata) as project:
        with screen.resumable(project.folder):
            drawn = artist.draw(project, shots, best_of)
        if chooser:
            chooser.pick(project)
        sheet = refresh_sheet(project)
    screen.say(f"Drew {len(drawn)}, kept {len(project.everything) - len(set(drawn))}.")
    for which in project.everything:
        if changed := project.state(which).changes:
            screen.say(f"{project.label(which)} is locked, though {'; '.join(changed)}.")
    for name, portrait in project.portrait_files().items():
        screen.say(f"Portrait of {name}: {portrait}")
    screen.say(f"Pictures: {project.frames.folder}")
    screen.say(f"Sheet: {sheet}")


def retake(
    folder: options.Folder,
    scene: options.Scene,
    takes: Annotated[int, Option(metavar="N", min=1, max=100, help="How many to draw.")] = 1,
    vary: Annotated[
        float, Option(metavar="X", help="How much of the noise is new: over 0, up to 1 for all.")
    ] = 0.5,
    device: options.Device = None,
    dtype: options.Dtype = None,
) -> None:
    """Draw a scene again, differently. Its earlier takes stay."""
    from storyloom.export.sheet import save_sheet
    from storyloom.project.pages import refresh_sheet
    from storyloom.project.project import Project

    if not 0 < vary <= 1:
        raise StoryloomError(f"--vary must be over 0 and at most 1, not {vary:g}.")
    with Project.editing(folder) as project:
        which = project.find(scene)
        label = project.label(which)
        artist = options.artist_for(project.story, device, dtype, project.manifest.model.digests)
        artist.retake(project, which, takes, vary)
        refresh_sheet(project)
        state, sheet = project.state(which), folder / "takes.png"
        save_sheet(sheet, label, [(take.file, f"take {take.number}") for take in state.takes])
    screen.say(f"{label} now shows take {state.takes[-1].number}.")
    screen.say(f"Compare its takes in {sheet}, and choose one with `storyloom pick`.")
    if isinstance(which, str):
        screen.say(f"Then redraw its scenes: storyloom draw {folder}")


@takes_settings(without=("seed",))
def audition(
    file: options.StoryFile,
    character: Annotated[
        list[str] | None, Option(metavar="NAME", help="Whom to draw. Default: everyone.")
    ] = None,
    takes: Annotated[int, Option(metavar="N", min=1, max=48, help="Seeds for each.")] = 8,
    seed: Annotated[int, Option(metavar="N", min=0, max=2**62, help="The first seed.")] = 1,
    out: options.Sheet = None,
    choice: options.Choice = None,
    device: options.Device = None,
    dtype: options.Dtype = None,
    *,
    flags: "Settings",
) -> None:
    """Draw a character at several seeds on one sheet, to choose a look."""
    from storyloom.export.sheet import save_sheet

    story = options.flagged(options.story_from(file, choice, None, None), flags)
    out = options.sheet_path(out, file, "audition")
    names = [story.cast().find(name) for name in character or story.characters]
    artist = options.artist_for(story, device, dtype)

    from storyloom import trials

    panels = list(trials.audition(artist, story, names, range(seed, seed + takes)))
    save_sheet(out, story.title, panels, columns=4 if takes % 4 == 0 else min(takes, 6))
    screen.say(f"Sheet: {out}")
    screen.say("To keep a look, give the character that seed: {description: ..., seed: N}")
