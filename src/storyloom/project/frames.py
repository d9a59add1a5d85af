"""Maintains `frames/`, which holds a copy of the take that each scene shows, in story order."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from storyloom.errors import warn
from storyloom.files import atomic
from storyloom.files.png import PngDigests, png_digests, without_text
from storyloom.project.take import Take


class Frames:
    def __init__(self, project: Path) -> None:
        self.folder = project / "frames"
        self._project = project
        self._files_read: set[Path] = set()
        self._kept: set[PngDigests] = set()

    def files(self) -> dict[int, Path]:
        """The frames by their scenes' indices."""
        files = sorted(self.folder.glob(f"{'[0-9]' * 4}.png"))
        return {int(file.stem) - 1: file for file in files if int(file.stem)}

    def show(self, index: int, take: Take | None, with_text: bool) -> None:
        """Writes a frame, or removes it. A file that the project has no copy of is kept."""
        file = self.folder / f"{index + 1:04}.png"
        if file.exists():
            old = frame_digests(file)
            if take and old == (take.digests.picture, take.digests.text if with_text else ""):
                return
            if not self.has_copy(old):
                keep_copy(file, self._project)
        if take is None:
            atomic.remove(file)
            return
        png = take.file.read_bytes()
        atomic.write(file, png if with_text else without_text(png), self._project)

    def show_all(self, takes: Sequence[Take | None], with_text: bool) -> None:
        for index in sorted({*range(len(takes)), *self.files()}):
            self.show(index, takes[index] if index < len(takes) else None, with_text)

    def has_copy(self, digests: PngDigests) -> bool:
        """Whether any scene's takes, or `edited/`, hold this picture."""
        if digests not in self._kept:
            files = {*self._project.glob("takes/*/*.png"), *self._project.glob("edited/*.png")}
            for file in files - self._files_read:
                kept = frame_digests(file)
                self._kept |= {kept, PngDigests(kept.picture, "")}
            self._files_read = files
        return digests in self._kept


def keep_copy(file: Path, project: Path) -> None:
    """Copies into `edited/` a file of the user's that is about to be replaced."""
    data = file.read_bytes()
    copy = project / "edited" / f"{file.stem}-{hashlib.sha256(data).hexdigest()[:8]}.png"
    atomic.write(copy, data, project)
    warn(f"The file that was {file} is kept as {copy}.")


def frame_digests(file: Path) -> PngDigests:
    try:
        return png_digests(file)
    except ValueError:
        return PngDigests(hashlib.sha256(file.read_bytes()).hexdigest()[:16], "")
