"""The command that draws several looks for a character."""

from itertools import product
from typing import TYPE_CHECKING, Annotated

from storyloom.cli import console, options
from storyloom.cli.flags import Flags, takes_settings
from storyloom.cli.machine import Machine, runner_for, takes_machine
from storyloom.cli.options import option
from storyloom.cli.picture_folder import PictureFolder

if TYPE_CHECKING:
    from PIL.Image import Image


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
