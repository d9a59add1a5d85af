"""`storyloom.json`: the story as last seen, and which takes belong to which scene."""

import json
from pathlib import Path
from typing import Annotated

from pydantic import Field

from storyloom.errors import StoryloomError, first_line
from storyloom.files import atomic
from storyloom.files.record import Record
from storyloom.project.model_info import ModelInfo
from storyloom.story import Settings, Story

FORMAT = 1
NAME = "storyloom.json"


class Slot(Record):
    """A scene's folder of takes, and what the scene is recognised by."""

    key: Annotated[str, Field(pattern=r"^[0-9a-f]{8}$")]
    id: str | None = None
    prompt: str
    cast: tuple[str, ...]
    caption: str | None = None
    extras: str = ""
    """The scene's own seed, negative and descriptions, which tell twin scenes apart."""
    encoded: str = ""
    """Its cast and prompt as the encoder gets them, with no names."""
    picked: int | None = None
    locked: bool = False


class Origin(Record):
    """Where the story file is: from the project, in case both have moved, and from the root."""

    paths: tuple[str, ...] = ()
    choice: str | None = None


class Manifest(Record):
    format: int = FORMAT
    story: Story
    origin: Origin = Origin()
    flags: Settings = Settings()
    """The settings given on the command line, over the story's own."""
    model: ModelInfo
    metadata: bool = True
    chance: int = 0
    """The seed, if the story asks for a random one."""
    slots: tuple[Slot, ...] = ()
    """One for each scene, in story order."""
    shelf: tuple[Slot, ...] = ()
    """Those of scenes that have left the story, and may come back."""
    portraits: tuple[Slot, ...] = ()
    """One for each character that has ever needed one, with its name as the id."""


def load(folder: Path) -> Manifest:
    file = folder / NAME
    if not file.is_file():
        raise StoryloomError(f"{folder} is not a storyloom project: it has no {NAME}.")
    damaged = f"{file} is damaged; the pictures in takes/ are untouched. Restore it from a copy: "
    try:
        data = json.loads(file.read_bytes())
        version = int(data["format"])
    except (ValueError, KeyError, TypeError) as error:
        raise StoryloomError(f"{damaged}{first_line(error)}.") from None
    if version > FORMAT:
        raise StoryloomError(
            f"{folder} has project format {version}, and this storyloom reads up to {FORMAT}. "
            "Upgrade storyloom to open it."
        )
    return Manifest.parse(data, lambda _: damaged, stored=True)


def save(folder: Path, manifest: Manifest) -> None:
    data = json.dumps(manifest.model_dump(mode="json", exclude_none=True), indent=1)
    atomic.write(folder / NAME, data.encode())
