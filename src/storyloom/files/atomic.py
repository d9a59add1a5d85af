"""Writes files completely or not at all, even if the process is killed or the disk is full."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from os import fsync, getpid
from os.path import realpath
from pathlib import Path
from platform import node
from time import sleep, time
from typing import BinaryIO
from uuid import uuid4
from zlib import crc32

from psutil import pid_exists

from storyloom.errors import StoryloomError

_UNFINISHED = ".storyloom-unfinished-"
_ON_THIS_MACHINE = f"{_UNFINISHED}{crc32(ascii(node()).encode()):08x}-"
_ABANDONED_AFTER_SECONDS = 24 * 3600
_RETRY_SECONDS = (0.01, 0.03, 0.1, 0.36, 0.5, 1, 1, 1, 1, 1, 1, 1, 1, 1)
# Windows' "access is denied" and "sharing violation". An open reader causes either.
_IN_USE = (5, 32)


@contextmanager
def writing(file: Path, scratch: Path | None = None) -> Iterator[BinaryIO]:
    """Yields a temporary file beside `file`, and renames it to `file` when done.

    An existing file keeps its permissions, and a symbolic link is followed. For a project's own
    files, give the `scratch` folder that is to hold the temporary file. A link is then replaced,
    so that a project from someone else cannot point a write at a file outside it.
    """
    try:
        target = file if scratch else _linked_file(file)
        unfinished = _unfinished_file(scratch or target.parent)
        target.parent.mkdir(parents=True, exist_ok=True)
        remove_unfinished(unfinished.parent)
        try:
            with unfinished.open("xb") as stream:
                copy_permissions(target, unfinished)
                yield stream
                stream.flush()
                fsync(stream.fileno())
            _when_not_in_use(file, lambda: unfinished.replace(target))
        finally:
            with suppress(OSError):  # a later write removes it
                unfinished.unlink()
    except OSError as error:
        raise StoryloomError(
            f"Cannot write {file}: {error.strerror or error}. Nothing saved before is harmed."
        ) from error


def write(file: Path, data: bytes, scratch: Path | None = None) -> None:
    with writing(file, scratch) as stream:
        stream.write(data)


def copy_permissions(source: Path, destination: Path) -> None:
    with suppress(OSError):  # there may be no source, and some file systems have no permissions
        shutil.copymode(source, destination)


def remove(file: Path) -> None:
    _when_not_in_use(file, lambda: file.unlink(missing_ok=True))


def check_writable(folder: Path) -> None:
    """Raises if `folder` cannot be written to, so that this is known before drawing starts."""
    try:
        # On Windows, `tempfile` tries two billion names in a folder that denies writes.
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        probe = _unfinished_file(nearest)
        probe.open("xb").close()
    except OSError as error:
        raise StoryloomError(f"Cannot write in {folder}: {error.strerror}.") from None
    with suppress(OSError):
        probe.unlink()


def remove_unfinished(scratch: Path) -> None:
    """Removes the temporary files that killed processes left, but not those still being written.

    Whether the writer runs is known only on its own machine. Elsewhere the file's age decides.
    """
    for file in scratch.glob(f"{_UNFINISHED}*"):
        with suppress(OSError):
            is_old = time() - file.stat().st_mtime > _ABANDONED_AFTER_SECONDS
            if is_old or _writer_has_ended(file):
                file.unlink()


def _writer_has_ended(unfinished: Path) -> bool:
    if not unfinished.name.startswith(_ON_THIS_MACHINE):
        return False
    process, _, _ = unfinished.name.removeprefix(_ON_THIS_MACHINE).partition("-")
    # A longer number would overflow the system's process ids.
    return process.isdecimal() and len(process) <= 9 and not pid_exists(int(process))


def _linked_file(file: Path) -> Path:
    """Returns the path at the end of any links, unless a device or a pipe would be replaced."""
    target = Path(realpath(file))
    if target.exists() and not target.is_file() and not target.is_dir():
        raise StoryloomError(f"Cannot write {file}: it is not an ordinary file.")
    return target


def _unfinished_file(folder: Path) -> Path:
    return folder / f"{_ON_THIS_MACHINE}{getpid()}-{uuid4().hex[:16]}"


def _when_not_in_use(file: Path, change: Callable[[], object]) -> None:
    """Retries for ten seconds, since Windows cannot replace or remove a file that is being read."""
    for seconds in (0, *_RETRY_SECONDS):
        if seconds:
            sleep(seconds)
        try:
            change()
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE:
                raise
    raise StoryloomError(
        f"Cannot change {file}: another program has it open, or it is read-only. "
        "Close it and try again. Nothing saved before is harmed."
    )
