"""Converts colours and pictures to a press's inks, through an ICC profile."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageColor

from storyloom.errors import StoryloomError
from storyloom.export.problems import ExportProblem
from storyloom.files.pictures import converted

INK_LIMIT = 2.4
"""The most ink on one spot, where 1 is full cover by one ink. More would smudge."""
_JPEG_ALLOWANCE = 0.08
_USUAL_PROFILES = (
    "C:/Windows/System32/spool/drivers/color/RSWOP.icm",
    "/System/Library/ColorSync/Profiles/Generic CMYK Profile.icc",
    "/usr/share/color/icc/ghostscript/default_cmyk.icc",
    "/usr/share/ghostscript/iccprofiles/default_cmyk.icc",
)


class Inks:
    def __init__(self, file: Path | None) -> None:
        file = file or _machine_profile()
        try:
            self.icc = file.read_bytes()
            profile = ImageCms.ImageCmsProfile(io.BytesIO(self.icc))
            self._transform = ImageCms.buildTransform(
                ImageCms.createProfile("sRGB"),
                profile,
                "RGB",
                "CMYK",
                ImageCms.Intent.RELATIVE_COLORIMETRIC,
                ImageCms.Flags.BLACKPOINTCOMPENSATION,
            )
        except (OSError, ImageCms.PyCMSError):
            raise StoryloomError(
                f"Cannot use {file}: a colour profile must be a CMYK .icc file.",
                ExportProblem.WRONG_OPTION,
                option="profile",
            ) from None
        self.name = profile.profile.profile_description or file.stem

    def picture(self, image: Image.Image) -> Image.Image:
        return converted(image, "CMYK", self._within_limit)

    def colour(self, colour: str) -> tuple[float, ...]:
        """Near-black is black ink alone, since letters made of four inks print with fringes."""
        rgb = ImageColor.getrgb(colour)
        if max(rgb) < 48:
            return 0, 0, 0, 1
        if min(rgb) == 255:
            return 0, 0, 0, 0
        pixel = self.picture(Image.new("RGB", (1, 1), rgb))
        return tuple(ink / 255 for ink in pixel.tobytes())

    def _within_limit(self, band: Image.Image) -> Image.Image:
        inks = np.asarray(self._transform.apply(band), np.float32)
        coloured = inks[..., :3].sum(2, keepdims=True)
        black = inks[..., 3:]
        room = 255 * (INK_LIMIT - _JPEG_ALLOWANCE) - black
        inks[..., :3] *= np.minimum(1, room / np.maximum(coloured, 1))
        return Image.frombytes("CMYK", band.size, inks.astype(np.uint8).tobytes())


def _machine_profile() -> Path:
    for name in _USUAL_PROFILES:
        if Path(name).is_file():
            return Path(name)
    raise StoryloomError(
        "This printer needs CMYK, and no CMYK colour profile was found.",
        ExportProblem.NO_CMYK_PROFILE,
    )
