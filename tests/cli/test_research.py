import io

import pytest
import torch
from PIL import Image

from storyloom import Story
from storyloom.backends.diffusers.backbone import Backbone
from storyloom.backends.diffusers.text.edits import encode_and_edit
from storyloom.methods import Method
from storyloom.research.evaluate.analysis import analyse
from tests.author import PLACES
from tests.shots import plan


def test_compare_has_a_row_of_draw_s_pictures_for_each_method(author):
    author.write(PLACES[:2], settings={"set": {"sdec": "on"}})
    author("compare", "story.yaml", "--methods", "plain, sdec", "--seed", 3)
    sheet = Image.open("story-compare.png")
    for top, method in ((22, "plain"), (22 + 372, "sdec")):
        author.draw(PLACES[:2], "--method", method, "--seed", 3)
        drawn = Image.open(io.BytesIO(author.frames()[1])).resize(
            (320, 320), Image.Resampling.LANCZOS
        )
        assert sheet.crop((364, top, 684, top + 320)).tobytes() == drawn.tobytes()


def test_the_analysis_is_of_the_edits_that_drawing_makes(builtin):
    backbone, story = Backbone(builtin.pipeline), Story.of("a red fox", PLACES[:3])
    shot = plan(
        story, backbone.spec, Method.named("decorstory").set({"gram_schmidt.min_residual": 0})
    )[1]
    analysis = analyse(shot, backbone.encode)
    unweighted = shot.model_copy(update={"method": shot.method.set({"svr": "off"})})
    streams = (encode_and_edit(s, backbone.encode).encoders for s in (unweighted, shot))
    for encoder, before, after in zip(analysis.encoders, *streams, strict=True):
        torch.testing.assert_close(encoder.cosines_after, torch.eye(3).double())
        assert encoder.cosines_before[0, 1].abs() > 0.01
        gains = [(after.rows[s].norm() / before.rows[s].norm()).item() for s in after.spans.scenes]
        assert encoder.gains.tolist() == pytest.approx(gains, rel=1e-4)
    assert analysis.weights[analysis.excursions.abs().argmin()] == 2


def test_explain_plots_the_chosen_scene(author, storyloom):
    author.write([*PLACES[:2], {"prompt": "at home", "cast": []}])
    for scene in (1, 2):
        author(
            "explain", "story.yaml", "--scene", scene, "--out", f"{scene}.png", "--set=sdec.lr=5"
        )
    assert Image.open("1.png").tobytes() != Image.open("2.png").tobytes()
    assert "no cast or style" in storyloom("explain", "story.yaml", "--scene=3").err
    assert "always shows svr" in storyloom("explain", "story.yaml", "--set=svr=off").err
    for method in ("plain", "decorstory-literal"):
        author.write(PLACES[:2], settings={"method": method})
        author("explain", "story.yaml", "--out", f"{method}.png")
    assert Image.open("plain.png").tobytes() != Image.open("decorstory-literal.png").tobytes()
