"""Writes files completely or not at all, even if the process is killed or the disk is full."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import fsync
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO
from uuid import uuid4

from storyloom.errors import StoryloomError

_UNFINISHED = ".storyloom-unfinished-"


@contextmanager
def writing(file: Path, scratch: Path | None = None) -> Iterator[BinaryIO]:
    """Yields a temporary file in `scratch` or beside `file`, and renames it to `file` when done."""
    unfinished = (scratch or file.parent) / f"{_UNFINISHED}{uuid4().hex}"
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            with unfinished.open("xb") as stream:
                yield stream
                stream.flush()
                fsync(stream.fileno())
            unfinished.replace(file)
        finally:
            unfinished.unlink(missing_ok=True)
    except OSError as error:
        raise StoryloomError(
            f"Cannot write {file}: {error.strerror or error}. Nothing saved before is harmed."
        ) from error


def write(file: Path, data: bytes, scratch: Path | None = None) -> None:
    with writing(file, scratch) as stream:
        stream.write(data)


def check_writable(folder: Path) -> None:
    """Raises if `folder` cannot be written to, so that this is known before drawing starts."""
    try:
        TemporaryFile(dir=next(p for p in (folder, *folder.parents) if p.exists())).close()
    except OSError as error:
        raise StoryloomError(f"Cannot write in {folder}: {error.strerror}.") from None


def remove_unfinished(scratch: Path) -> None:
    """Removes the temporary files that a killed process left behind."""
    for file in scratch.glob(f"{_UNFINISHED}*"):
        file.unlink()
