"""Reads and writes `storyloom.json`, which holds the story and each scene's folder of takes."""

import json
from pathlib import Path
from shlex import quote
from typing import Annotated

from pydantic import Field

from storyloom.errors import StoryloomError, first_line
from storyloom.files import atomic
from storyloom.files.record import Record
from storyloom.project.model_info import ModelInfo
from storyloom.story import Settings, Story

FORMAT = 2
NAME, COPY = "storyloom.json", ".storyloom-copy.json"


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
    unplaced: bool = False
    """Whether it holds a lock, and an edit has left it unclear which scene or portrait is its."""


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
    """A slot for each portrait that the story has ever needed, under the portrait's id."""


class DamagedManifest(StoryloomError):
    """The manifest is lost or unreadable, and `repair` can rebuild it."""


def exists(folder: Path) -> bool:
    """Whether the folder is a project, even if it has lost its manifest."""
    return (folder / NAME).exists() or any(folder.glob(f"takes/{'[0-9a-f]' * 8}/*.png"))


def load(folder: Path, name: str = NAME) -> Manifest:
    file = folder / name
    if not exists(folder):
        raise StoryloomError(f"{folder} is not a storyloom project: it has no {NAME}.")
    try:
        data = json.loads(file.read_bytes())
        if (version := int(data["format"])) <= FORMAT:
            # Format 2 only added keys, each with a default, so format 1 needs no other migration.
            return Manifest.parse(data | {"format": FORMAT}, stored=True)
    except FileNotFoundError:
        fault = "is missing"
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        fault = f"is damaged ({first_line(error)})"
    else:
        raise StoryloomError(
            f"{folder} has project format {version}, and this storyloom reads up to {FORMAT}. "
            "Upgrade storyloom to open it."
        )
    raise DamagedManifest(
        f"{file} {fault}. The pictures in takes/ are untouched. "
        f"To rebuild it: storyloom repair {quote(str(folder))}"
    )


def save(folder: Path, manifest: Manifest) -> None:
    data = json.dumps(manifest.model_dump(mode="json", exclude_none=True), indent=1)
    for name in (NAME, COPY):
        atomic.write(folder / name, data.encode())
