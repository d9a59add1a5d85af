"""Keeps the pictures of a sheet whole, when they come from a service and cannot be drawn again."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from storyloom.cli import console
from storyloom.files import atomic

if TYPE_CHECKING:
    from PIL.Image import Image


class PictureFolder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._has_pictures = False
        self._naming = Lock()

    def save(self, label: str, image: "Image") -> Path:
        """It never replaces a file, which the story may now use as a portrait."""
        from storyloom.files.rescue import as_file_name

        name = as_file_name(label)
        with self._naming:
            file = self._folder / f"{name}.png"
            number = 1
            while file.exists():
                number += 1
                file = self._folder / f"{name}-{number}.png"
            with atomic.writing(file) as stream:
                image.save(stream, "PNG")
        self._has_pictures = True
        return file

    @contextmanager
    def announced(self) -> Iterator[None]:
        """Says where the pictures are, even if the drawing stops."""
        try:
            yield
        finally:
            if self._has_pictures:
                console.say(f"Pictures: {self._folder}")
