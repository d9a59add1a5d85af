import hashlib
import shutil
import zlib
from pathlib import Path
from struct import pack

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from storyloom.errors import StoryloomError, StoryloomWarning
from storyloom.files.pictures import file_pixel_digest, open_in_srgb, open_picture, pixel_digest
from storyloom.project.project import Project
from tests.profiles import DISPLAY_P3, GREY_CYAN, LINEAR_GREY

HEIC = Path(__file__).with_name("photo.heic")
NOISE = np.random.default_rng(0).integers(256, size=(23, 31, 4), dtype=np.uint8)
# By the matrices of CSS Color 4.
IN_P3, IN_SRGB = (200, 100, 50), pytest.approx((215, 93, 31), abs=1)


def released_digest(file):
    """How the digests in existing takes were made."""
    upright = ImageOps.exif_transpose(Image.open(file))
    if upright.mode.startswith("I"):
        upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
    white = Image.new("RGBA", upright.size, "white")
    image = Image.alpha_composite(white, upright.convert("RGBA")).convert("RGB")
    return hashlib.sha256(f"{image.size}".encode() + image.tobytes()).hexdigest()[:16]


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize(
    ("mode", "ending", "options"),
    [
        *((mode, "png", {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")),
        *((mode, "tif", {}) for mode in ("I", "F", "PA", "LAB")),
        *(("RGBA", ending, {}) for ending in ("webp", "avif", "gif")),
        ("L", "png", {"transparency": int(NOISE[0, 0, 0])}),
        ("RGB", "png", {"transparency": tuple(NOISE[0, 0, :3].tolist())}),
        ("RGB", "jpg", {"icc_profile": DISPLAY_P3}),
        ("CMYK", "jpg", {"icc_profile": GREY_CYAN}),
    ],
    ids=lambda value: "".join(value),
)
def test_a_portrait_keeps_its_digest(tmp_path, monkeypatch, mode, ending, options, orientation):
    monkeypatch.setattr("storyloom.files.pictures._BAND_PIXELS", 100)
    if mode in ("I", "I;16"):
        image = Image.fromarray(NOISE.view(np.int32 if mode == "I" else np.uint16)[..., 0])
    else:
        image = Image.fromarray(NOISE[..., 0] if mode == "L" else NOISE).convert(mode)
    (exif := Image.Exif())[0x0112] = orientation
    image.save(file := tmp_path / f"p.{ending}", exif=exif, **options)
    assert pixel_digest(open_picture(file)) == released_digest(file)
    assert file_pixel_digest(file) == released_digest(file)
    assert pixel_digest(open_picture(file).rotate(180)) != released_digest(file)


@pytest.mark.parametrize("name", ["p.heic", "p.JPG", "p"])
def test_heic_and_avif_are_read_whatever_the_ending(tmp_path, name):
    photo = open_picture(shutil.copy(HEIC, tmp_path / name))
    assert photo.size == (96, 128)
    assert photo.getpixel((48, 64)) == pytest.approx((165, 42, 42), abs=3)
    photo.save(tmp_path / name, "AVIF", quality=95)
    assert open_picture(tmp_path / name).getpixel((48, 64)) == pytest.approx((165, 42, 42), abs=3)


@pytest.mark.parametrize("kept", [0, 40, 700])
@pytest.mark.parametrize("kind", ["HEIC", "AVIF", "PNG"])
def test_a_file_that_is_cut_short_is_named(tmp_path, kind, kept):
    file = shutil.copy(HEIC, tmp_path / "p")
    if kind != "HEIC":
        Image.fromarray(NOISE).save(file, kind)
    file.write_bytes(file.read_bytes()[:kept])
    with pytest.raises(StoryloomError, match="Cannot read"):
        open_picture(file)


@pytest.mark.parametrize(
    ("mode", "colour", "profile", "expected"),
    [
        ("RGB", IN_P3, DISPLAY_P3, IN_SRGB),
        ("RGBA", (*IN_P3, 255), DISPLAY_P3, IN_SRGB),
        ("RGBA", (*IN_P3, 0), DISPLAY_P3, (255, 255, 255)),
        ("CMYK", (255, 0, 0, 0), GREY_CYAN, pytest.approx((119,) * 3, abs=2)),
        ("L", 128, LINEAR_GREY, pytest.approx((188,) * 3, abs=1)),
        ("I;16", 2**15, LINEAR_GREY, pytest.approx((188,) * 3, abs=1)),
        ("RGB", IN_P3, ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), IN_P3),
    ],
    ids=["P3", "opaque", "transparent", "CMYK", "grey", "16 bits", "sRGB"],
)
def test_a_profile_is_converted_to_srgb(tmp_path, mode, colour, profile, expected):
    Image.new(mode, (4, 4), colour).save(file := tmp_path / "p.tif", icc_profile=profile)
    picture = open_in_srgb(file)
    assert (picture.getpixel((1, 1)), picture.info) == (expected, {})


@pytest.mark.parametrize("profile", [b"damaged", GREY_CYAN], ids=["damaged", "for CMYK"])
def test_a_profile_that_cannot_be_used_is_warned_of(tmp_path, profile):
    Image.new("RGB", (4, 4), IN_P3).save(file := tmp_path / "p.png", icc_profile=profile)
    with pytest.warns(StoryloomWarning, match="colour profile"):
        assert open_in_srgb(file).getpixel((1, 1)) == IN_P3


def test_a_project_takes_pictures_with_profiles_and_stays_done(author):
    Image.new("RGB", (64, 64), IN_P3).save("p.png", icc_profile=DISPLAY_P3)
    pip = {"pip": {"description": "a red fox", "portrait": "p.png"}}
    settings = {"method": "anchor", "set": {"anchor.words": "off"}}  # the search for words is slow
    author.draw(["at home", "by the sea"], characters=pip, settings=settings)
    author("add", "book", 2, "p.png")
    drawn, added = (state.shown for state in Project.open(Path("book")).scenes)
    assert drawn.recipe.inputs.portraits["pip"] == released_digest("p.png")
    assert Image.open(added.file).getpixel((1, 1)) == IN_SRGB
    assert "2 done" in author("status", "book")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("size", "message"), [((16384, 12288), "truncated"), ((15000, 14001), "over 210 megapixels")]
)
def test_the_limit_is_above_a_phone_s_and_is_checked_from_the_header(tmp_path, size, message):
    Image.new("1", (1, 1)).save(file := tmp_path / "p.png")
    png = file.read_bytes()
    header = b"IHDR" + pack(">II", *size) + png[24:29]
    file.write_bytes(png[:12] + header + pack(">I", zlib.crc32(header)) + png[33:43])
    with pytest.raises(StoryloomError, match=message):
        open_picture(file)
