"""Writes files completely or not at all, even if the process is killed or the disk is full."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from os import fsync, getpid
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
_RETRY_SECONDS = (0.01, 0.03, 0.1, 0.36, 0.5, *[1.0] * 9)
# Windows' "access is denied" and "sharing violation". An open reader causes either.
_IN_USE = (5, 32)


@contextmanager
def writing(file: Path, scratch: Path | None = None) -> Iterator[BinaryIO]:
    """Yields a temporary file in `scratch` or beside `file`, and renames it to `file` when done."""
    unfinished = _unfinished_file(scratch or file.parent)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        remove_unfinished(unfinished.parent)
        try:
            with unfinished.open("xb") as stream:
                yield stream
                stream.flush()
                fsync(stream.fileno())
            _when_not_in_use(file, lambda: unfinished.replace(file))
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


def remove(file: Path) -> None:
    _when_not_in_use(file, lambda: file.unlink(missing_ok=True))


def check_writable(folder: Path) -> None:
    """Raises if `folder` cannot be written to, so that this is known before drawing starts."""
    try:
        # On Windows, `tempfile` tries two billion names in a folder that denies writes.
        probe = _unfinished_file(next(p for p in (folder, *folder.parents) if p.exists()))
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
        writer = re.match(f"{re.escape(_ON_THIS_MACHINE)}([0-9]{{1,9}})-", file.name)
        with suppress(OSError):
            is_old = time() - file.stat().st_mtime > _ABANDONED_AFTER_SECONDS
            if is_old or (writer and not pid_exists(int(writer[1]))):
                file.unlink()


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
