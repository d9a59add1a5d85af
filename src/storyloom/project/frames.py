"""`frames/`: a copy of the take that each scene shows, named in story order."""

import hashlib
import re
from functools import cached_property
from pathlib import Path

from storyloom import atomic
from storyloom.errors import warn
from storyloom.export.png import without_text


class Frames:
    def __init__(self, project: Path) -> None:
        self._project, self.folder = project, project / "frames"

    def show(self, index: int, picture: bytes | None) -> None:
        """Make `picture` the frame at `index`, or leave none there."""
        file = self.folder / f"{index + 1:04}.png"
        if file.exists():
            if (old := file.read_bytes()) == picture:
                return
            if _digest(old) not in self._drawn:
                kept = self._project / "edited" / f"{file.stem}-{_digest(old)[:8]}.png"
                atomic.write(kept, old, self._project)
                warn(f"{file} was changed outside storyloom. That version is now {kept}.")
        if picture is None:
            file.unlink(missing_ok=True)
        else:
            atomic.write(file, picture, self._project)
            if "_drawn" in vars(self):
                self._drawn.add(_digest(picture))

    def trim(self, scenes: int) -> None:
        for file in self.folder.glob("*.png"):
            if re.fullmatch("[0-9]{4}", file.stem) and int(file.stem) > scenes:
                self.show(int(file.stem) - 1, None)

    @cached_property
    def _drawn(self) -> set[str]:
        return {_digest(file.read_bytes()) for file in self._project.glob("takes/*/*.png")}


def _digest(png: bytes) -> str:
    return hashlib.sha256(without_text(png)).hexdigest()
