"""The arguments that several commands share, and helpers that turn them into a story."""

import secrets
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from storyloom.cli import console
from storyloom.errors import StoryloomError, excerpt, listed, suggest, warn
from storyloom.files import atomic

if TYPE_CHECKING:
    from storyloom.project.request import Request
    from storyloom.story import Settings, Story


def option(metavar: str, help: str, *flag: str, **extras: Any) -> Any:
    """Returns an option, which is named after its parameter unless `flag` is given."""
    return Option(*flag, metavar=metavar, help=help, **extras)


StoryFile = Annotated[Path | None, Argument(metavar="[STORY]", help="A story file.")]
StoryOrProject = Annotated[
    Path | None, Argument(metavar="[STORY]", help="A story file, or a project to go on with.")
]
Folder = Annotated[
    Path, Argument(metavar="DIR", help="A project: a folder with a story or its pictures.")
]
Scene = Annotated[
    str, Argument(metavar="SCENE", help="A scene's number or id, or a portrait's name.")
]
Choice = Annotated[str | None, option("N", "Which one, of a file of many stories.", "--story")]
Metadata = Annotated[
    bool | None, Option(help="Put the prompt and recipe in each frame.", show_default=False)
]
Forget = Annotated[
    list[str] | None,
    option("FLAG", "Drop a flag that the project remembers, such as seed, or all."),
]
KeepFaces = Annotated[
    bool | None,
    Option(
        help="Make a new portrait from the one shown. Default: if you chose that one.",
        show_default=False,
    ),
]
Take = Annotated[int | None, option("N", "Which take. Default: the one shown.", min=1)]
Character = Annotated[list[str] | None, option("TEXT", "The character, instead of a story file.")]
Scenes = Annotated[list[str] | None, option("TEXT", "A scene. Repeat it for each.")]
Out = Annotated[Path | None, option("DIR", "The folder to draw into.")]
Sheet = Annotated[Path | None, option("FILE", "The .png to write.")]
Device = Annotated[str | None, option("D", "cuda, mps or cpu. Default: the best.")]
Dtype = Annotated[str | None, option("T", "float16, bfloat16 or float32. Default: by device.")]
Metrics = Annotated[str | None, option("A,B", "Default: dino; on the built-in model, exact ones.")]
Masks = Annotated[str | None, option("M", "dino (the default) or carvekit.")]
Protocol = Annotated[str | None, option("P", "A paper's metrics and masks: decorstory or sdec.")]

USUAL_METHODS = "Default: plain,decorstory,sdec; on a service or server, plain,reference."


def methods_for(settings: "Settings", typed: str | None) -> str:
    if typed is not None:
        return typed
    return "plain,reference" if settings.scheme else "plain,decorstory,sdec"


def names(text: str) -> list[str]:
    return [name.strip().lower() for name in text.split(",") if name.strip()] or [text]


def refuse_missing(metrics: dict[str, str]) -> None:
    if metrics:
        reasons = "; ".join(dict.fromkeys(metrics.values()))
        raise StoryloomError(f"Missing {listed(metrics)}: {reasons}.")


def story_from(file: StoryFile, choice: Choice, characters: Character, scenes: Scenes) -> "Story":
    from storyloom.story import Story

    if file and (characters or scenes):
        raise StoryloomError("Give a story file, or --character and --scene, but not both.")
    if file:
        return Story.read(file, story=choice)
    if not (characters and scenes) or choice:
        raise StoryloomError("Give a story file, or --character and at least one --scene.")
    if len(characters) > 1:
        raise StoryloomError("Give --character once. Several characters need a story file.")
    return Story.of(characters[0], scenes)


def request_for(
    file: StoryOrProject,
    choice: Choice,
    characters: Character,
    scenes: Scenes,
    flags: "Settings",
    forget: Forget = None,
) -> "Request":
    """What a command that takes a story or a project is asked for."""
    from storyloom.project.request import Request

    request = Request(flags=flags, forget=_flag_names(forget or []))
    if not (file and file.is_dir()):
        story = story_from(file, choice, characters, scenes)
        return replace(request, story=story, file=file, choice=choice)
    if choice or characters or scenes:
        raise StoryloomError("A project folder takes no --story, --character or --scene.")
    return request


def _flag_names(typed: list[str]) -> list[str]:
    from storyloom.project.request import ALL_FLAGS

    flags = [name.lstrip("-").replace("-", "_") for text in typed for name in names(text)]
    for name in flags:
        if name not in (*ALL_FLAGS, "all"):
            advice = suggest(name, ("all", *ALL_FLAGS))
            raise StoryloomError(f"--forget takes a flag's name, not {excerpt(name)}. {advice}")
    return list(ALL_FLAGS) if "all" in flags else flags


def story_with_flags(story: "Story", flags: "Settings", random_seed: int | None = None) -> "Story":
    """Returns the story with the flags over its settings, and warns of flags with no effect."""
    if random_seed is None:
        random_seed = secrets.randbits(32)
    requested = story.settings.with_flags(flags)
    settings = requested.with_random_seed(random_seed)
    if settings is not requested:
        console.note(f"Seed: {random_seed}")
    settings.chosen_method()
    indices = range(len(story.scenes))
    if flags.seed is not None and all(story.scene_seed(index) is not None for index in indices):
        warn("--seed has no effect: every scene has a seed of its own, or its character's.")
    if flags.negative is not None and all(scene.negative is not None for scene in story.scenes):
        warn("--negative has no effect: every scene has a negative prompt of its own.")
    return story.with_settings(settings)


def sheet_path(out: Path | None, story: Path | None, kind: str) -> Path:
    """Returns the path for a contact sheet, and checks it before any drawing starts."""
    out = out or Path(f"{story.stem if story else 'story'}-{kind}.png")
    if out.suffix.lower() != ".png" or out.is_dir():
        raise StoryloomError(f"--out should be a .png file, not {out}.")
    check_output(out)
    atomic.check_writable(out.parent)
    return out


def check_output(file: Path) -> None:
    """Raises if writing `file` could overwrite a project's pictures."""
    from storyloom.project import manifest_file
    from storyloom.project.folder import PROJECT_FILES

    target = file.resolve()
    for folder in target.parents:
        if target.relative_to(folder).parts[0] in PROJECT_FILES and manifest_file.exists(folder):
            raise StoryloomError(f"{file} is part of the project. Choose another name.")
