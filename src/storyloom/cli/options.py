"""Arguments that several commands take, and the story that they add up to."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from storyloom.errors import StoryloomError, excerpt

if TYPE_CHECKING:
    from storyloom.story import Story


def _option(flag: str, metavar: str, help: str) -> Any:
    return Option(flag, metavar=metavar, help=help, show_default=False)


StoryFile = Annotated[Path | None, Argument(metavar="[STORY]", help="A story file.")]
Character = Annotated[
    list[str] | None, _option("--character", "TEXT", "The character, instead of a story file.")
]
Scenes = Annotated[list[str] | None, _option("--scene", "TEXT", "A scene. Repeat it for each.")]
Out = Annotated[Path | None, _option("--out", "DIR", "The folder to draw into.")]
Model = Annotated[
    str | None, _option("--model", "M", "A hub id, a diffusers folder, or builtin. Default: SDXL.")
]
Method = Annotated[
    str | None, _option("--method", "NAME", "See `storyloom methods`. Default: decorstory.")
]
Changes = Annotated[
    list[str] | None, _option("--set", "FIELD=VALUE", "Switch or tune a step, such as svr=off.")
]
Seed = Annotated[int | None, _option("--seed", "N", "The starting noise. Default: 42.")]
Steps = Annotated[int | None, _option("--steps", "N", "Denoising steps. Default: the model's.")]
Guidance = Annotated[
    float | None, _option("--guidance", "G", "Guidance scale. Default: the model's.")
]
Size = Annotated[str | None, _option("--size", "WxH", "In pixels. Default: the model's.")]
Negative = Annotated[str | None, _option("--negative", "TEXT", "What not to draw.")]
Device = Annotated[str | None, _option("--device", "D", "cuda, mps or cpu. Default: the best.")]
Dtype = Annotated[
    str | None, _option("--dtype", "T", "float16, bfloat16 or float32. Default: by device.")
]


def story_from(
    file: Path | None,
    characters: list[str] | None,
    scenes: list[str] | None,
    changes: list[str] | None,
    **flags: object,
) -> "Story":
    """The story in a file or in flags, with the flags' settings over its own."""
    from storyloom.story import Story

    if file and (characters or scenes):
        raise StoryloomError("Give a story file, or --character and --scene, but not both.")
    if not file and not (characters and scenes):
        raise StoryloomError("Give a story file, or --character and at least one --scene.")
    if characters and len(characters) > 1:
        raise StoryloomError("Give --character once.")
    story = Story.of(characters[0], scenes or ()) if characters else Story.read(file or "")
    settings = story.settings.overridden(set=dict(map(_change, changes or ())), **flags)
    settings.chosen_method()
    return story.model_copy(update={"settings": settings})


def _change(text: str) -> tuple[str, str]:
    field, equals, value = text.partition("=")
    if not equals:
        raise StoryloomError(f"--set takes FIELD=VALUE, such as svr=off, not {excerpt(text)}.")
    return field.strip(), value.strip()
