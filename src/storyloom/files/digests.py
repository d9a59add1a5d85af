"""What a model, an add-on or a picture is, told by its contents rather than by where it lies."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from os.path import exists
from pathlib import Path

from platformdirs import user_cache_path

from storyloom.errors import StoryloomError
from storyloom.files import atomic

_WORTH_REMEMBERING = 64 * 2**20
_PARTS = (".json", ".txt", ".model", ".safetensors", ".bin")


class Digests:
    """A digest for each location. `known` stands in for what is on the hub, or not on this disk."""

    def __init__(self, known: Mapping[str, str] | None = None) -> None:
        self._known = dict(known or {})
        self._seen: dict[str, str] = {}

    @property
    def known(self) -> dict[str, str]:
        """With those not asked for this time, so that a pin outlasts a trial of another model."""
        return self._known | self._seen

    def digest(self, location: str) -> str:
        if location not in self._seen:
            on_disk = exists(location)  # noqa: PTH110 - it takes any name without raising
            own = _hashed(Path(location)) if on_disk else self._known.get(location, location)
            self._seen[location] = own
        return self._seen[location]

    def location(self, digest: str) -> str:
        return next(location for location, own in self._seen.items() if own == digest)

    def commit(self, location: str) -> str | None:
        """The commit that something on the hub has been pinned to."""
        digest = self.digest(location)
        return None if digest == location else digest.rpartition("@")[2]

    def forget_files(self) -> None:
        """They may have been edited since."""
        self._seen = {location: own for location, own in self._seen.items() if "@" in own}

    def pin(self, location: str, digest: str) -> None:
        self._seen[location] = digest


def _hashed(path: Path) -> str:
    if path.is_file():
        return _sha256(path)[:16]
    listing = "".join(
        f"{file.relative_to(path).as_posix()} {_sha256(file)}\n" for file in _files(path)
    )
    return hashlib.sha256(listing.encode()).hexdigest()[:16]


def _files(folder: Path) -> Iterator[Path]:
    """Those of a model, without the pictures and notes that lie beside it."""
    folders = [folder]
    with suppress(OSError, ValueError, TypeError):  # loading will say what is wrong
        parts = json.loads((folder / "model_index.json").read_bytes())
        folders = [folder / Path(part).name for part in sorted(parts)]
        yield folder / "model_index.json"
    for own in folders:
        yield from (f for f in sorted(own.glob("[!.]*")) if f.suffix in _PARTS and f.is_file())


def _sha256(file: Path) -> str:
    """Gigabytes are read once, and again only when the file has been written to."""
    stat = file.stat()
    state = (str(file.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    note = (
        user_cache_path("storyloom") / "hashes" / hashlib.sha256(ascii(state).encode()).hexdigest()
    )
    if (large := stat.st_size >= _WORTH_REMEMBERING) and note.is_file():
        return note.read_text()
    with file.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    if large:
        with suppress(StoryloomError):  # a read-only home only makes it slower
            atomic.write(note, digest.encode())
    return digest
