"""`frames/`: a copy of the take that each scene shows, named in story order."""

import hashlib
from functools import cached_property
from pathlib import Path

from storyloom.errors import listed, warn
from storyloom.export.png import without_text
from storyloom.files import atomic


class Frames:
    def __init__(self, project: Path) -> None:
        self._project, self.folder = project, project / "frames"
        self._since: set[str] = set()

    def show(self, index: int, picture: bytes | None) -> None:
        """Make `picture` the frame at `index`, or leave none there."""
        file = self.folder / f"{index + 1:04}.png"
        if file.exists():
            if (old := file.read_bytes()) == picture:
                return
            if not self._is_a_take(_digest(old)):
                kept = self._project / "edited" / f"{file.stem}-{_digest(old)[:8]}.png"
                atomic.write(kept, old, self._project)
                warn(f"{file} was changed outside storyloom. That version is now {kept}.")
        if picture is None:
            file.unlink(missing_ok=True)
        else:
            atomic.write(file, picture, self._project)

    def note_take(self, picture: bytes) -> None:
        self._since.add(_digest(picture))

    def trim(self, scenes: int) -> None:
        for file in self._files():
            if int(file.stem) > scenes:
                self.show(int(file.stem) - 1, None)

    def warn_of_edits(self) -> None:
        # Frames first: a draw that is running writes each take before its frame.
        digests = {file: _digest(file.read_bytes()) for file in self._files()}
        if edited := [file for file, digest in digests.items() if not self._is_a_take(digest)]:
            warn(
                f"{listed(edited, 3)} was changed outside storyloom. Exports use the picture as "
                "drawn, and the next draw moves yours to edited/."
            )

    def _files(self) -> list[Path]:
        return sorted(self.folder.glob(f"{'[0-9]' * 4}.png"))

    def _is_a_take(self, digest: str) -> bool:
        return digest in self._since or digest in self._drawn

    @cached_property
    def _drawn(self) -> set[str]:
        return {_digest(file.read_bytes()) for file in self._project.glob("takes/*/*.png")}


def _digest(png: bytes) -> str:
    return hashlib.sha256(without_text(png)).hexdigest()
