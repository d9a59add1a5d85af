"""The commands that draw."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from storyloom.builtin import EXAMPLE_STORY
from storyloom.cli import options, screen
from storyloom.errors import StoryloomError

if TYPE_CHECKING:
    from storyloom.project.folder import OutputFolder
    from storyloom.story import Story


def demo(out: options.Out = None) -> None:
    """Draw the example story on the small built-in model, offline."""
    draw(EXAMPLE_STORY, out or Path("storyloom-demo"), model="builtin")


def draw(
    file: options.StoryFile = None,
    out: options.Out = None,
    character: options.Character = None,
    scene: options.Scenes = None,
    model: options.Model = None,
    method: options.Method = None,
    changes: options.Changes = None,
    seed: options.Seed = None,
    steps: options.Steps = None,
    guidance: options.Guidance = None,
    size: options.Size = None,
    negative: options.Negative = None,
    device: options.Device = None,
    dtype: options.Dtype = None,
) -> None:
    """Draw one picture for each scene of a story."""
    from storyloom.export.sheet import sheet
    from storyloom.project.folder import OutputFolder

    sampling = {"seed": seed, "steps": steps, "guidance": guidance, "size": size}
    story = options.story_from(
        file, character, scene, changes, model=model, method=method, negative=negative, **sampling
    )
    folder = OutputFolder(out or Path(f"{file.stem if file else 'story'}-pictures"))
    _draw_frames(story, folder, device, dtype)
    panels = [
        (folder.frame(index), f"{index + 1}. {scene.caption or scene.prompt}")
        for index, scene in enumerate(story.scenes)
    ]
    folder.save(sheet(story.title, panels), folder.sheet)
    screen.say(f"Pictures: {folder.frame(0).parent}")
    screen.say(f"Sheet: {folder.sheet}")


def _draw_frames(
    story: "Story", folder: "OutputFolder", device: str | None, dtype: str | None
) -> None:
    from storyloom.backbones.backbone import Backbone
    from storyloom.backbones.hardware import choose_device, choose_dtype, warn_if_slow
    from storyloom.backbones.source import DEFAULT_MODEL, locate
    from storyloom.conditioning.plan import plan
    from storyloom.pipeline import draw_shot

    chosen = choose_device(device)
    precision = choose_dtype(dtype, chosen)
    source = locate(story.settings.model or DEFAULT_MODEL)
    shots = plan(story, story.settings, source.card, story.settings.chosen_method())
    warn_if_slow(shots, source.card, chosen)
    screen.note(f"Loading {source.name} on {chosen} in {str(precision).removeprefix('torch.')}")
    backbone = Backbone(source.load(chosen, precision))
    with screen.progress(len(shots)) as advance:
        for index, shot in enumerate(shots):
            try:
                image = draw_shot(backbone, shot, partial(advance, index))
            except StoryloomError as error:
                raise StoryloomError(f"{story.label(index)}: {error}") from error
            if index == 0:
                folder.begin()
            folder.save(image, folder.frame(index))
