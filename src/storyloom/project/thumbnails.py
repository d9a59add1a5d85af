"""Small copies of takes, for contact sheets. Decoding the takes is most of a sheet's work."""

from pathlib import Path

from PIL import Image

from storyloom.project.take import Take

_LEAST_WIDTH = 320
_MOST_KEPT = 64


class Thumbnails:
    """Holds them in memory for the takes that were just drawn."""

    def __init__(self) -> None:
        self._images: dict[Path, Image.Image] = {}

    def note(self, take: Take, image: Image.Image) -> None:
        if len(self._images) < _MOST_KEPT:
            self._images[take.file] = image.reduce(max(1, image.width // _LEAST_WIDTH))

    def or_file(self, take: Take) -> Image.Image | Path:
        return self._images.get(take.file, take.file)
