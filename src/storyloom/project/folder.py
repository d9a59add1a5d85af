"""An output folder: `frames/` in story order, and the sheet."""

from itertools import count
from pathlib import Path
from tempfile import TemporaryFile

from PIL.Image import Image

from storyloom.errors import StoryloomError

_MARK = ".storyloom"


class OutputFolder:
    def __init__(self, path: Path) -> None:
        """Claim `path`, which must be new, empty or drawn into before."""
        self.path, self.sheet, self._frames = path, path / "story.png", path / "frames"
        if path.is_file() or (
            path.exists() and any(path.glob("[!.]*")) and not (path / _MARK).exists()
        ):
            raise StoryloomError(f"{path} holds other files. Choose a new or empty --out folder.")
        # Found out now, rather than after minutes of loading weights.
        TemporaryFile(
            dir=next(folder for folder in (path, *path.parents) if folder.exists())
        ).close()

    def begin(self) -> None:
        """Make room for a new story. Earlier pictures move to `earlier/`."""
        self.path.mkdir(parents=True, exist_ok=True)
        (self.path / _MARK).touch()
        if any(self._frames.glob("*")):
            places = (self.path / "earlier" / str(number) for number in count(1))
            earlier = next(place for place in places if not place.exists())
            earlier.mkdir(parents=True)
            for old in (self._frames, self.sheet):
                if old.exists():
                    old.rename(earlier / old.name)
        self._frames.mkdir(exist_ok=True)

    def frame(self, index: int) -> Path:
        return self._frames / f"{index + 1:04}.png"

    def save(self, image: Image, file: Path) -> None:
        unfinished = self.path / ".unfinished"
        image.save(unfinished, "PNG")
        unfinished.replace(file)
