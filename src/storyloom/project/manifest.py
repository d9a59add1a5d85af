"""Reads and writes `storyloom.json`, which holds the story and each scene's folder of takes."""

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
    """The name of a scene's folder of takes, and the fields that identify the scene after edits."""

    key: Annotated[str, Field(pattern=r"^[0-9a-f]{8}$")]
    id: str | None = None
    prompt: str
    cast: tuple[str, ...]
    caption: str | None = None
    extras: str = ""
    """The scene's other fields as JSON, which tell apart scenes with the same prompt."""
    encoded: str = ""
    """The descriptions and prompt without names, which survive renaming a character."""
    picked: int | None = None
    locked: bool = False


class Origin(Record):
    """The story file's paths: relative to the project, in case both are moved, and absolute."""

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
    """The seed that is used if the story asks for a random one."""
    slots: tuple[Slot, ...] = ()
    """One for each scene, in story order."""
    shelf: tuple[Slot, ...] = ()
    """The slots of scenes that were removed from the story, kept in case they are restored."""
    portraits: tuple[Slot, ...] = ()
    """A slot for each character that has ever needed a portrait, with its name as the id."""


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
