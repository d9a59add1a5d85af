"""The title and pages that every export format takes as input."""

from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from storyloom.export.png import without_text

PAPER, INK = "#fffdf8", "#33283c"


@dataclass(frozen=True)
class Page:
    picture: Path
    caption: str
    prompt: str
    alt: str

    def size(self) -> tuple[int, int]:
        with Image.open(self.picture) as image:
            return image.size

    def enlarged(self, least_width: int) -> Image.Image:
        """Returns the picture, upscaled if it is small, since some viewers upscale badly."""
        with Image.open(self.picture) as image:
            factor = -(-least_width // image.width)
            size = (image.width * factor, image.height * factor)
            picture = image.convert("RGB").resize(size, Image.Resampling.LANCZOS)
        picture.info.clear()
        return picture


@dataclass(frozen=True)
class Book:
    title: str
    pages: tuple[Page, ...]
    metadata: bool = True
    """Whether embedded frames keep their prompts and recipes."""
    captions: bool = True

    @property
    def words(self) -> list[str]:
        """The text under each picture: the captions, or the prompts if the story has none."""
        captioned = any(page.caption for page in self.pages)
        return [(p.caption if captioned else p.prompt) if self.captions else "" for p in self.pages]

    def png(self, page: Page) -> bytes:
        data = page.picture.read_bytes()
        return data if self.metadata else without_text(data)
