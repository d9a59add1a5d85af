"""Writes files that the user names, and first keeps a copy of any of the user's that is in the way.

A digest of each output is remembered in the user's cache folder. So an output that nobody has
changed is replaced with no copy, and nothing is written in a project.
"""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_cache_path

from storyloom.errors import StoryloomError, warn
from storyloom.files import atomic

_MOST_REMEMBERED = 1000


@contextmanager
def writing(file: Path) -> Iterator[BinaryIO]:
    """Yields a stream as `atomic.writing` does. A copy is made only once the new file is whole."""
    with atomic.writing(file) as stream:
        yield stream
        stream.flush()
        digest = _digest(Path(stream.name))
        if file.exists() and _digest(file) not in (digest, _remembered_digest(file)):
            _keep_copy(file)
    _remember(file, digest)


def write(file: Path, data: bytes) -> None:
    with writing(file) as stream:
        stream.write(data)


def _keep_copy(file: Path) -> None:
    copy = _free_name(file)
    with atomic.writing(copy) as stream, file.open("rb") as original:
        atomic.copy_permissions(file, Path(stream.name))
        shutil.copyfileobj(original, stream)
    warn(f"{file} may hold work of your own, so the earlier file is kept as {copy}.", copy=copy)


def _free_name(file: Path) -> Path:
    number = 1
    while True:
        candidate = file.with_stem(f"{file.stem}-kept-{number}")
        if not os.path.lexists(candidate):
            return candidate
        number += 1


def _digest(file: Path) -> bytes:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()


def _record_of(file: Path) -> Path:
    key = hashlib.sha256(os.fsencode(os.path.realpath(file))).hexdigest()
    return user_cache_path("storyloom") / "outputs" / key


def _remembered_digest(file: Path) -> bytes | None:
    try:
        return _record_of(file).read_bytes()
    except OSError:
        return None


def _remember(file: Path, digest: bytes) -> None:
    record = _record_of(file)
    with suppress(StoryloomError, OSError):  # a forgotten output costs only a needless copy
        atomic.write(record, digest)
        records = sorted(record.parent.iterdir(), key=os.path.getmtime)
        for oldest in records[:-_MOST_REMEMBERED]:
            oldest.unlink()
