"""Keeps a picture that was paid for, when it has nowhere else to go."""

import io
import re
from datetime import datetime
from pathlib import Path
from uuid import uuid4

from PIL import Image
from platformdirs import user_data_path

from storyloom.files import atomic


def rescue_folder() -> Path:
    return user_data_path("storyloom") / "rescued"


def rescue(data: bytes, label: str) -> Path:
    name = f"{datetime.now():%Y-%m-%d-%H%M%S}-{as_file_name(label)}-{uuid4().hex[:6]}"
    file = rescue_folder() / f"{name}.{_ending(data)}"
    atomic.write(file, data)
    return file


def rescue_picture(image: Image.Image, label: str) -> Path:
    stream = io.BytesIO()
    image.save(stream, "PNG")
    return rescue(stream.getvalue(), label)


def as_file_name(label: str) -> str:
    return "-".join(re.findall(r"\w+", label))[:50]


def _ending(data: bytes) -> str:
    try:
        with Image.open(io.BytesIO(data)) as image:
            return str(image.format).lower()
    except (OSError, Image.DecompressionBombError):
        return "bin"
