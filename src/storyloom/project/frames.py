"""Maintains `frames/`, which holds a copy of the take that each scene shows, in story order."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from storyloom.errors import warn
from storyloom.export.png import without_text
from storyloom.files import atomic


class Frames:
    def __init__(self, project: Path) -> None:
        self._project, self.folder = project, project / "frames"
        self._new_digests: set[str] = set()

    def show(self, index: int, picture: bytes | None) -> None:
        """Writes the frame at `index`, or removes it. A frame that the user edited is backed up."""
        file = self.folder / f"{index + 1:04}.png"
        if file.exists():
            if (old := file.read_bytes()) == picture:
                return
            if not self._is_a_take(_digest(old)):
                backup = self._project / "edited" / f"{file.stem}-{_digest(old)[:8]}.png"
                atomic.write(backup, old, self._project)
                warn(f"{file} was changed outside storyloom. That version is now {backup}.")
        if picture is None:
            atomic.remove(file)
        else:
            atomic.write(file, picture, self._project)

    def note_take(self, picture: bytes) -> None:
        self._new_digests.add(_digest(picture))

    def trim(self, scenes: int) -> None:
        for file in self._files():
            if int(file.stem) > scenes:
                self.show(int(file.stem) - 1, None)

    def edited(self, keys: Sequence[str]) -> dict[int, Path]:
        """Returns the frames that are no copy of any take, given each scene's folder of takes."""
        # Frames are read before takes, since a running draw writes each take before its frame.
        unmatched = {}
        for file in self._files():
            if 0 <= (index := int(file.stem) - 1) < len(keys):
                frame = without_text(file.read_bytes())
                takes = (self._project / "takes" / keys[index]).glob("*.png")
                if not any(without_text(take.read_bytes()) == frame for take in takes):
                    unmatched[index] = file, _digest(frame)
        return {k: file for k, (file, digest) in unmatched.items() if not self._is_a_take(digest)}

    def _files(self) -> list[Path]:
        return sorted(self.folder.glob(f"{'[0-9]' * 4}.png"))

    def _is_a_take(self, digest: str) -> bool:
        return digest in self._new_digests or digest in self._take_digests

    @cached_property
    def _take_digests(self) -> set[str]:
        return {_digest(file.read_bytes()) for file in self._project.glob("takes/*/*.png")}


def _digest(png: bytes) -> str:
    return hashlib.sha256(without_text(png)).hexdigest()
