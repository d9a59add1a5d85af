"""Rebuilds a lost or damaged manifest, from its copy or else from the takes and frames."""

from collections.abc import Callable
from itertools import count
from pathlib import Path

from storyloom.errors import Problem, StoryloomError, warn
from storyloom.files import atomic
from storyloom.project import manifest_file
from storyloom.project.folder import exclusive
from storyloom.project.manifest import Manifest
from storyloom.project.model_info import ModelInfo
from storyloom.project.origin import origin_of, story_file_in
from storyloom.project.problems import ProjectProblem
from storyloom.project.rebuilding import rebuilt
from storyloom.story import Settings, Story


def repair(
    folder: Path,
    file: Path | None,
    choice: str | None,
    flags: Settings,
    model_info: Callable[[Settings], ModelInfo],
) -> Problem:
    """Returns what was done, as a note. `model_info` inspects a model."""
    if _readable(folder, manifest_file.NAME):
        sentence = f"{folder / manifest_file.NAME} is not damaged, so nothing was changed."
        if file:
            return Problem(
                sentence, ProjectProblem.ANOTHER_STORY, details={"story": file, "folder": folder}
            )
        return Problem(sentence)
    with exclusive(folder):
        copy = _readable(folder, manifest_file.COPY)
        if copy is None:
            project = rebuilt(folder, file or story_file_in(folder), choice, flags, model_info)
            has_frames = bool(project.frames.files())
            _set_aside(folder)
            project.save()
            return Problem(_what_was_rebuilt(has_frames))
        if flags.model_dump(exclude_defaults=True):
            warn("The flags are not used, since the project's copy of its record has its own.")
        if file:
            Story.read(file, story=choice)
            copy = copy.model_copy(update={"origin": origin_of(file, choice, folder)})
        _set_aside(folder)
        manifest_file.save(folder, copy)
    return Problem("Restored the project from the copy of its record, with its picks and locks.")


def _readable(folder: Path, name: str) -> Manifest | None:
    try:
        return manifest_file.load(folder, name)
    except StoryloomError as error:
        if error.problem.kind is not ProjectProblem.DAMAGED:
            raise
        return None


def _what_was_rebuilt(has_frames: bool) -> str:
    if has_frames:
        return (
            "Rebuilt the project from its takes, with the picks that its frames show. Takes do "
            "not record locks, so lock those pictures again."
        )
    return (
        "Rebuilt the project from its takes. Its frames are gone, so its picks are lost as well as "
        "its locks. Each scene shows your own picture if it has one, and otherwise its newest "
        "take. Look at those that have several takes."
    )


def _set_aside(folder: Path) -> None:
    damaged = folder / manifest_file.NAME
    if damaged.is_file():
        first = folder / f"{manifest_file.NAME}.damaged"
        later = (first.with_name(f"{first.name}-{number}") for number in count(2))
        free = first if not first.exists() else next(file for file in later if not file.exists())
        atomic.write(free, damaged.read_bytes(), folder)
