from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from storyloom.errors import StoryloomWarning
from storyloom.files.control_maps import check_map, open_map
from tests.profiles import DISPLAY_P3

HERE = Path(__file__).parent
RAMP = np.tile(np.linspace(0, 1, 64), (64, 1))


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setattr("storyloom.files.pictures._BAND_PIXELS", 500)

    def read(image, ending="png", **options):
        file = tmp_path / f"map.{ending}"
        image.save(file, **options)
        return np.asarray(open_map(file))

    return read


def lines(*colours, background=(0, 0, 0, 0)):
    image = Image.new("RGBA", (64, 64), background)
    for number, colour in enumerate(colours):
        image.paste(colour, (10 + 20 * number, 5, 12 + 20 * number, 60))
    return image


def test_a_transparent_pose_is_put_on_black():
    pose = np.asarray(Image.open(HERE / "transparent-pose.png"))
    assert (np.asarray(open_map(HERE / "transparent-pose.png")) == pose[..., :3]).all()
    check_map(HERE / "transparent-pose.png")


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
@pytest.mark.parametrize("hidden", [0, 255])
@pytest.mark.parametrize("colours", [["white"], ["black"], ["#222", "white"]])
def test_light_and_dark_lines_on_transparency_are_white_on_black(read, colours, hidden, mode):
    given = lines(*colours, background=(hidden, hidden, hidden, 0)).convert(mode)
    expected = lines(*["white"] * len(colours)).convert("RGB")
    assert np.abs(read(given) - np.asarray(expected, int)).max() <= 1


def test_dark_areas_of_a_cut_out_stay_dark(read):
    depth = lines()
    depth.paste(Image.fromarray((RAMP * 255).astype(np.uint8)).resize((48, 48)), (8, 8))
    pose = lines()
    pose.paste(lines("red", background="black").crop((0, 0, 30, 30)), (9, 9))
    for image in (depth, pose):
        assert (read(image) == np.asarray(image)[..., :3]).all()


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_an_opaque_8_bit_map_is_unchanged(read, mode):
    image = lines("black", "#321", background="#222").convert(mode)
    assert (read(image, icc_profile=DISPLAY_P3) == np.asarray(image.convert("RGB"))).all()


@pytest.mark.parametrize(
    ("kind", "low", "high", "ending"),
    [
        ("f4", 0, 1, "tif"),
        ("f4", -3, 900, "pfm"),
        ("u2", 500, 4000, "png"),
        (">u2", 0, 65535, "tif"),
        ("i4", -(2**31), 2**31 - 1, "tif"),
    ],
)
def test_deep_maps_are_scaled_to_the_full_range(read, kind, low, high, ending):
    image = Image.fromarray((low + RAMP.T * (high - low)).astype(kind))
    assert np.abs(read(image, ending) - 255 * RAMP.T[..., None]).max() <= 1


def test_a_float_tiff_and_an_unsigned_one_are_ramps(tmp_path):
    numbers = (RAMP * (2**32 - 1)).astype(np.uint32)
    unsigned = tmp_path / "map.tif"
    Image.fromarray(numbers.view(np.int32)).save(unsigned)
    sample_format = bytes.fromhex("5301 0300 01000000")
    unsigned.write_bytes(
        unsigned.read_bytes().replace(sample_format + b"\2", sample_format + b"\1")
    )
    for file in (HERE / "float-depth.tif", unsigned):
        assert np.abs(np.asarray(open_map(file)) - 255 * RAMP[..., None]).max() <= 1


def test_missing_depths_are_black_and_do_not_set_the_range(read):
    depths = np.array([[np.nan, np.inf, -np.inf, 2, 3, 4]], np.float32)
    assert read(Image.fromarray(depths), "tif")[0, :, 0].tolist() == [0, 0, 0, 0, 128, 255]


@pytest.mark.parametrize(("mode", "colour"), [("RGB", "red"), ("RGBA", 0), ("F", 2), ("F", np.nan)])
def test_a_flat_map_is_warned_of(tmp_path, mode, colour):
    Image.new(mode, (8, 8), colour).save(tmp_path / "map.tif")
    with pytest.warns(StoryloomWarning, match="all one colour"):
        check_map(tmp_path / "map.tif")
