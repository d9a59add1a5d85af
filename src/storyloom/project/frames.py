"""Maintains `frames/`, which holds a copy of the take that each scene shows, in story order."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from storyloom.errors import warn
from storyloom.files import atomic
from storyloom.files.png import PngDigests, png_digests, without_text
from storyloom.project.take import Take


class Frames:
    """A log has a line for each frame that storyloom wrote, so any other frame is the user's."""

    def __init__(self, project: Path) -> None:
        self._project, self.folder = project, project / "frames"
        self._log = project / ".storyloom-frames"
        self._takes_read: set[Path] = set()
        self._take_pictures: set[str] = set()

    def files(self) -> dict[int, Path]:
        """The frames by their scenes' indices."""
        files = sorted(self.folder.glob(f"{'[0-9]' * 4}.png"))
        return {int(file.stem) - 1: file for file in files if int(file.stem)}

    def show(self, index: int, take: Take | None, with_text: bool) -> None:
        """Writes a frame, or removes it. An old one that is a copy of no take is backed up."""
        if (file := self._file(index)).exists():
            old = frame_digests(file)
            if take and old == (take.digests.picture, take.digests.text * with_text):
                return
            if not self._is_a_take(old.picture):
                backup = self._project / "edited" / f"{file.stem}-{old.picture[:8]}.png"
                atomic.write(backup, file.read_bytes(), self._project)
                warn(f"No take has the picture that was in {file}, so it is kept as {backup}.")
        if take:
            self.replace(index, take, with_text)
        else:
            atomic.remove(file)

    def replace(self, index: int, take: Take, with_text: bool) -> None:
        png = take.file.read_bytes()
        if self._log.exists():
            with self._log.open("a") as log:
                log.write(_log_line(index, take.digests.picture))
        atomic.write(self._file(index), png if with_text else without_text(png), self._project)

    def show_all(self, takes: Sequence[Take | None], with_text: bool) -> None:
        for index in sorted({*range(len(takes)), *self.files()}):
            self.show(index, takes[index] if index < len(takes) else None, with_text)
        lines = (_log_line(k, take.digests.picture) for k, take in enumerate(takes) if take)
        atomic.write(self._log, "".join(lines).encode())

    def edited(self) -> dict[int, Path]:
        """Returns the frames that storyloom did not write."""
        # Frames are read first, since a running draw writes each take and log line before them.
        frames = [(k, file, frame_digests(file)) for k, file in self.files().items()]
        if self._log.exists():
            lines = set(self._log.read_text(errors="replace").splitlines(keepends=True))
            frames = [(k, f, d) for k, f, d in frames if _log_line(k, d.picture) not in lines]
            return {index: file for index, file, _ in frames}
        # Format 1 has no log. A frame that still has its text may have outlived its take.
        return {k: file for k, file, d in frames if not (d.text or self._is_a_take(d.picture))}

    def _file(self, index: int) -> Path:
        return self.folder / f"{index + 1:04}.png"

    def _is_a_take(self, picture: str) -> bool:
        if picture not in self._take_pictures:
            for file in set(self._project.glob("takes/*/*.png")) - self._takes_read:
                self._takes_read.add(file)
                with suppress(OSError, ValueError):
                    self._take_pictures.add(png_digests(file).picture)
        return picture in self._take_pictures


def frame_digests(file: Path) -> PngDigests:
    try:
        return png_digests(file)
    except ValueError:
        return PngDigests(hashlib.sha256(file.read_bytes()).hexdigest()[:16], "")


def _log_line(index: int, picture: str) -> str:
    return f"{index + 1} {picture}\n"
