"""Opens, pads and hashes pictures."""

import hashlib
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageStat

from storyloom.errors import StoryloomError, first_line


def open_picture(file: Path) -> Image.Image:
    """Opens a picture as RGB, with its EXIF rotation applied and transparency made white."""
    try:
        with Image.open(file) as image:
            upright = ImageOps.exif_transpose(image)
            if upright.mode.startswith("I"):  # Pillow would clip 16 bits, not scale them
                upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
            upright = upright.convert("RGBA")
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        why = getattr(error, "strerror", None) or first_line(error)
        raise StoryloomError(f"Cannot read {file}: {why}.") from None
    white = Image.new("RGBA", upright.size, "white")
    return Image.alpha_composite(white, upright).convert("RGB")


def padded(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    """Resizes an image without cropping it, and pads it to `size` with its median colour."""
    return ImageOps.pad(image, size, color=tuple(map(int, ImageStat.Stat(image).median)))


def pixel_digest(image: Image.Image) -> str:
    return hashlib.sha256(f"{image.size}".encode() + image.tobytes()).hexdigest()[:16]
