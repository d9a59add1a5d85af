"""Keeps a picture that was paid for, when it has nowhere else to go."""

import io
import re
from datetime import datetime
from pathlib import Path
from uuid import uuid4

from PIL.Image import Image
from platformdirs import user_data_path

from storyloom.files import atomic


def rescue_folder() -> Path:
    return user_data_path("storyloom") / "rescued"


def rescue(data: bytes, label: str, ending: str) -> Path:
    file = rescue_folder() / (
        f"{datetime.now():%Y-%m-%d-%H%M%S}-{as_file_name(label)}-{uuid4().hex[:6]}{ending}"
    )
    atomic.write(file, data)
    return file


def rescue_picture(image: Image, label: str) -> Path:
    stream = io.BytesIO()
    image.save(stream, "PNG")
    return rescue(stream.getvalue(), label, ".png")


def as_file_name(label: str) -> str:
    return "-".join(re.findall(r"\w+", label))[:50]
