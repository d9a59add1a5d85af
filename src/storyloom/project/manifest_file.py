"""Reads and writes `storyloom.json`."""

import json
from functools import partial
from pathlib import Path
from typing import Any

from storyloom.errors import StoryloomError, first_line
from storyloom.files import atomic
from storyloom.project import paths
from storyloom.project.manifest import FORMAT, Manifest
from storyloom.project.problems import ProjectProblem
from storyloom.project.upgrade.manifests import upgraded_manifest

NAME = "storyloom.json"
COPY = ".storyloom-copy.json"
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)


def exists(folder: Path) -> bool:
    """Whether anything has been saved in the folder, even if it has lost its manifest."""
    return (folder / NAME).exists() or any(folder.glob(f"takes/{'[0-9a-f]' * 8}/*.png"))


def load(folder: Path, name: str = NAME) -> Manifest:
    file = folder / name
    if not exists(folder):
        raise StoryloomError(f"{folder} is not a storyloom project: it has no {NAME}.")
    try:
        data = json.loads(file.read_bytes())
        version = int(data["format"])
        if version == FORMAT:
            return _parsed(data, folder)
        if version < FORMAT:
            return upgraded_manifest(data, folder)
    except FileNotFoundError:
        raise _damaged(file, "is missing") from None
    except _DAMAGE as error:
        raise _damaged(file, f"is damaged ({first_line(error)})") from None
    raise StoryloomError(
        f"{folder} has project format {version}, and this storyloom reads up to {FORMAT}. "
        "Upgrade storyloom to open it."
    )


def save(folder: Path, manifest: Manifest) -> None:
    data = manifest.model_dump(mode="json", exclude_none=True) | {"place": paths.place_of(folder)}
    text = json.dumps(paths.with_paths(data, partial(paths.relative, folder=folder)), indent=1)
    for name in (NAME, COPY):
        atomic.write(folder / name, text.encode(), folder)
    paths.note_place(folder)


def _parsed(data: dict[str, Any], folder: Path) -> Manifest:
    former_folder = _former_folder(data)
    data = paths.with_paths(data, lambda path: paths.found(path, folder, former_folder))
    origin = data.get("origin")
    if origin:
        former_folder = _former_folder(origin)
        if former_folder:
            data["origin"] = origin | {"former_path": paths.absolute(origin["path"], former_folder)}
    return Manifest.parse(data, stored=True)


def _former_folder(record: dict[str, Any]) -> Path | None:
    place = record.get("place", "")
    return paths.folder_at(place) if place.isalnum() else None


def _damaged(file: Path, fault: str) -> StoryloomError:
    sentence = f"{file} {fault}. The pictures in takes/ are untouched."
    return StoryloomError(sentence, ProjectProblem.DAMAGED, folder=file.parent)
