"""Reads and writes the record of what an import read, in step with the story file."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from storyloom.errors import StoryloomError
from storyloom.files import atomic
from storyloom.importing.imported import Imported
from storyloom.story.editing.problems import EditingProblem


def record_of(story_file: Path) -> Path:
    """Returns the file in which an import records what it read."""
    return story_file.with_suffix(".imported")


def earlier_import(story_file: Path) -> Imported | None:
    _settle(story_file)
    if not story_file.exists():
        return None
    record = _read(record_of(story_file))
    if record is None:
        raise StoryloomError(
            f"{story_file} exists already, and without {record_of(story_file).name} as an earlier "
            "import wrote it, your edits cannot be told from the file's changes.",
            EditingProblem.CANNOT_UPDATE,
        )
    return record


@contextmanager
def recording(story_file: Path, imported: Imported) -> Iterator[None]:
    """The block writes the story. However it ends, the record is that of the story as it is."""
    record = imported.model_copy(update={"story_before": _digest(story_file)})
    atomic.write(_next_record(story_file), record.model_dump_json(indent=1).encode())
    try:
        yield
    except StoryloomError:
        atomic.remove(_next_record(story_file))
        raise
    except BaseException:
        _settle(story_file)
        raise
    _next_record(story_file).replace(record_of(story_file))


def _settle(story_file: Path) -> None:
    """An import that was stopped counts only if it had written the story."""
    file = _next_record(story_file)
    record = _read(file)
    if record and record.story_before != _digest(story_file):
        file.replace(record_of(story_file))
    elif file.exists():
        atomic.remove(file)


def _next_record(story_file: Path) -> Path:
    return story_file.with_name(f".{story_file.stem}.imported-next")


def _read(file: Path) -> Imported | None:
    try:
        return Imported.model_validate_json(file.read_bytes())
    except (OSError, ValidationError):
        return None


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()[:16] if file.exists() else ""
