import sys
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import torch
from PIL import Image

from storyloom.backends.diffusers.img2img import Img2Img
from storyloom.backends.diffusers.tiles import faithful_to, tiled

SMALL = ["--page=5x5in", "--dpi=20"]  # 107 pixels, which is four tiles
NOISE = Image.fromarray(np.random.default_rng(0).integers(256, size=(70, 101, 3), dtype="u1"))


def frame(number=1):
    return Image.open(f"book/frames/{number:04}.png").convert("RGB")


def difference(one, other):
    return np.abs(np.asarray(one, int) - np.asarray(other, int))


def test_tiles_cover_the_picture_with_no_seam():
    assert tiled(NOISE, (32, 32), lambda tile: tile).tobytes() == NOISE.tobytes()
    levels = iter([0, 200] * 9)
    blended = tiled(NOISE, (64, 70), lambda tile: Image.new("RGB", tile.size, (next(levels),) * 3))
    assert 0 < np.diff(np.asarray(blended, int), axis=1).max() < 10


def test_nothing_is_invented_in_a_flat_area():
    flat = Image.new("RGB", (30, 20), (90, 140, 200))
    assert difference(faithful_to(flat, NOISE), flat.resize(NOISE.size)).max() == 0


def test_an_enlargement_is_the_same_picture_with_the_model_s_detail(author, monkeypatch):
    author.draw(["in the forest"], settings={"steps": 8})
    drawn, seen, redraw = frame(), [], Img2Img.__call__
    monkeypatch.setattr(Img2Img, "__call__", lambda *own: seen.append(own[1].size) or redraw(*own))
    author("enlarge", "book", *SMALL)
    assert (frame().size, seen) == ((107, 107), [(64, 64)] * 4)
    assert difference(frame().resize(drawn.size, Image.Resampling.LANCZOS), drawn).mean() < 1.5
    assert difference(frame(), drawn.resize((107, 107), Image.Resampling.LANCZOS)).max() > 15
    report = author("export", "book", "b.pdf", "--printer=kdp", "--page=6x6in")
    assert "Page 2: 17 dpi" in report
    assert "enlarged from as little as 10 dpi" in report


def test_it_resumes_and_its_results_go_stale_with_their_parents(author, storyloom):
    scenes = [{"id": "a", "prompt": "at home"}, "by the sea"]
    author.draw(scenes)
    author("lock", "book", 2)
    assert "Enlarged 1" in author("enlarge", "book", 1, *SMALL)
    assert "Enlarged 1; 1 already" in author("enlarge", "book", *SMALL)
    assert "take 2 of 2; an enlargement of take 1; locked" in author("status", "book")
    enlarged = author.frames()
    assert author.draw(scenes) == 0
    author.write([{"id": "a", "prompt": "at home in winter"}, "by the sea"])
    assert "1 stale" in author("status", "book")
    assert "Left out scene 1" in storyloom("enlarge", "book", *SMALL).err
    author("draw", "book")
    assert (frame(1).width, frame(2).width) == (64, 107)
    author.write(scenes)
    assert "Enlarged 0" in author("enlarge", "book", *SMALL)
    assert author.frames() == enlarged


def test_a_fix_mends_the_picture_as_it_was_drawn(author):
    author.draw(["at home"])
    author("enlarge", "book", *SMALL)
    Image.linear_gradient("L").point(lambda value: 255 * (value > 128)).save("mask.png")
    author("fix", "book", 1, "--mask=mask.png", "--prompt=in the snow")
    assert frame().size == (64, 64)
    assert "a fix of take 1" in author("status", "book")


def test_an_upscaler_file_gives_that_model_s_pixels(author, storyloom, monkeypatch):
    if not find_spec("torchvision"):  # spandrel imports it, but only other architectures use it
        for name in ("", ".transforms", ".transforms.functional"):
            monkeypatch.setitem(sys.modules, f"torchvision{name}", MagicMock())
    from spandrel.architectures.Compact import Compact

    torch.manual_seed(0)
    model = Compact(num_feat=8, num_conv=2, upscale=2).eval()
    torch.save({"params": model.state_dict()}, "x2.pth")
    author.draw(["at home"])
    pixels = torch.from_numpy(np.array(frame())).permute(2, 0, 1)[None] / 255
    expected = (255 * model(pixels)[0].clamp(0, 1)).round().byte().permute(1, 2, 0).numpy()
    author("enlarge", "book", "--upscaler=x2.pth", *SMALL)
    resized = Image.fromarray(expected).resize((107, 107), Image.Resampling.LANCZOS)
    assert difference(frame(), resized).max() <= 1
    author("enlarge", "book", "--upscaler=x2.pth", "--page=4x6in")
    assert "dpi, where" not in author("export", "book", "b.pdf", "--printer=kdp", "--page=4x6in")
    Path("notes.pth").write_text("no model")
    for flags, message in (
        (["--upscaler=notes.pth"], "Cannot use notes.pth"),
        (["--upscaler=x2.pth", "--strength=0.3"], "no effect with --upscaler"),
        (["--page=a3", "--dpi=1200"], "over 100 megapixels"),
    ):
        assert message in storyloom("enlarge", "book", *flags).err
