"""Identifies models, add-ons and pictures by a hash of their contents, not by their paths."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from os.path import exists
from pathlib import Path

from platformdirs import user_cache_path

from storyloom.errors import StoryloomError
from storyloom.files import atomic

_MIN_BYTES_TO_CACHE = 64 * 2**20
_MODEL_SUFFIXES = (".json", ".txt", ".model", ".safetensors", ".bin")


class Digests:
    """Caches a digest for each path or hub id. `known` gives those that are not on this disk."""

    def __init__(self, known: Mapping[str, str] | None = None) -> None:
        self._known = dict(known or {})
        self._current: dict[str, str] = {}

    @property
    def known(self) -> dict[str, str]:
        """All digests, even unused ones, so that a pinned commit survives a change of model."""
        return self._known | self._current

    def digest(self, location: str) -> str:
        if location not in self._current:
            if exists(location):  # noqa: PTH110 - Path.exists raises on very long names
                self._current[location] = _hash_path(Path(location))
            else:
                self._current[location] = self._digest_of_absent(location)
        return self._current[location]

    def _digest_of_absent(self, location: str) -> str:
        return self._known.get(location, location)

    def location(self, digest: str) -> str:
        return next(location for location, value in self._current.items() if value == digest)

    def commit(self, location: str) -> str | None:
        """Returns the commit that a hub id is pinned to, or None if it is not pinned."""
        digest = self.digest(location)
        return None if digest == location else digest.rpartition("@")[2]

    def forget_files(self) -> None:
        """Drops the digests of local files, which may have been edited since they were hashed."""
        self._current = {key: digest for key, digest in self._current.items() if "@" in digest}

    def pin(self, location: str, digest: str) -> None:
        self._current[location] = digest


def _hash_path(path: Path) -> str:
    if path.is_file():
        return _sha256(path)[:16]
    lines = (f"{f.relative_to(path).as_posix()} {_sha256(f)}\n" for f in _model_files(path))
    return hashlib.sha256("".join(lines).encode()).hexdigest()[:16]


def _model_files(folder: Path) -> Iterator[Path]:
    """Yields a model's weights and configs, and skips other files such as sample pictures."""
    folders = [folder]
    with suppress(OSError, ValueError, TypeError):  # loading will say what is wrong
        parts = json.loads((folder / "model_index.json").read_bytes())
        folders = [folder / Path(part).name for part in sorted(parts)]
        yield folder / "model_index.json"
    for part in folders:
        files = sorted(part.glob("[!.]*"))
        yield from (file for file in files if file.suffix in _MODEL_SUFFIXES and file.is_file())


def _sha256(file: Path) -> str:
    """Hashes a file. A large file's hash is cached on disk until the file is modified."""
    stat = file.stat()
    state = (str(file.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    key = hashlib.sha256(ascii(state).encode()).hexdigest()
    cache_file = user_cache_path("storyloom") / "hashes" / key
    large = stat.st_size >= _MIN_BYTES_TO_CACHE
    if large and cache_file.is_file():
        return cache_file.read_text()
    with file.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    if large:
        with suppress(StoryloomError):  # a read-only home only makes it slower
            atomic.write(cache_file, digest.encode())
    return digest
