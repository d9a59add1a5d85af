"""Which rows each method changes, on small encoders with the real tokenizers."""

import pytest
import torch

from storyloom import Method, Story, StoryloomError
from storyloom.backends.diffusers.backbone import Backbone
from storyloom.backends.diffusers.text.edits import encode_and_edit
from storyloom.methods.gram_schmidt import decorrelate
from storyloom.methods.sdec import decontextualise
from storyloom.methods.svr import reweight
from storyloom.planning.prompt import Prompt
from tests.shots import plan
from tests.tiny import tiny_flux, tiny_sd3, tiny_sd15, tiny_sdxl


@pytest.fixture(scope="module")
def backbone(shared):
    return Backbone(tiny_sdxl(shared / "architectures/sdxl"))


def edit(backbone, character, scenes, target, name, **changes):
    story = Story.of(character, scenes)
    shot = plan(story, backbone.spec, Method.named(name).set(changes))[target]
    return backbone.encode(shot.prompt), encode_and_edit(shot, backbone.encode)


def joined(text):
    return torch.cat([stream.rows for stream in text.encoders], dim=1)


def test_a_repeated_scene_has_its_own_rows_in_each_encoder(backbone):
    before, after = edit(backbone, "a fox", ["hooray!!!", "snow", "snow"], 2, "npr")
    for old, new, earlier in zip(before.encoders, after.encoders, (3, 5), strict=True):
        factors = [1.0] * 3 + [0.5] * earlier + [2] + [1] * (73 - earlier)
        assert torch.equal(new.rows, old.rows * old.rows.new_tensor(factors)[:, None])


def test_decorstory_is_gram_schmidt_then_svr_then_a_bias(backbone):
    before, after = edit(backbone, "a fox", ["in snow", "at sea"], 1, "decorstory")
    scenes = [slice(3, 5), slice(5, 7)]
    for old, new in zip(before.encoders, after.encoders, strict=True):
        assert torch.equal(
            new.rows, reweight(decorrelate(old.rows, scenes), scenes, slice(7, 77), 1)
        )
    assert (after.identity_weight, after.shared_identity(2)) == (2, slice(1, 3))
    assert torch.equal(after.pooled, before.pooled)


def test_the_pooled_vector_can_be_the_scene_s_own(backbone):
    _, after = edit(backbone, "a fox", ["in snow", "at sea"], 1, "decorstory", pooled="scene")
    own = backbone.encode(Prompt(identity="a fox", scenes=["at sea"]))
    assert torch.equal(after.pooled, own.pooled)


def test_sdec_edits_the_encoders_joined(backbone):
    before, after = edit(backbone, "a red fox", ["in snow"], 0, "sdec")
    alone = joined(backbone.encode(Prompt(identity="in snow")))[:3]
    assert torch.equal(joined(after), decontextualise(joined(before), slice(1, 4), alone))


def test_sdec_edits_each_encoder_when_their_identities_differ(backbone):
    before, after = edit(backbone, "a fox!!!", ["in snow"], 0, "sdec")
    alone = backbone.encode(Prompt(identity="in snow")).encoders
    for old, new, scene, stop in zip(before.encoders, after.encoders, alone, (4, 6), strict=True):
        assert torch.equal(new.rows, decontextualise(old.rows, slice(1, stop), scene.rows[:3]))


def test_an_overflow_is_an_error(backbone):
    with pytest.raises(StoryloomError, match="overflowed"):
        edit(backbone, "a fox", ["in snow"], 0, "1p1s", svr={"alpha": 1e6})


@pytest.fixture(
    scope="module",
    params=[
        (tiny_sdxl, "sdxl", 2),
        (tiny_sd15, "sd15", 1),
        (tiny_sd3, "sd3", 3),
        (tiny_flux, "flux-schnell", 1),
    ],
    ids=lambda family: family[1],
)
def any_family(request, shared):
    make, folder, streams = request.param
    return Backbone(make(shared / "architectures" / folder)), streams


@pytest.mark.parametrize(
    ("method", "parts"),
    [
        ("npr", ["scenes"]),
        ("1p1s", ["scenes", "end"]),
        ("decorstory", ["scenes", "end"]),
        ("sdec", ["identity"]),
    ],
)
def test_each_method_changes_its_rows_and_no_others(any_family, method, parts):
    backbone, streams = any_family
    story = Story.of("a red fox", ["in the snow", "by the sea"])
    shot = plan(story, backbone.spec, Method.named(method))[1]
    before, after = (
        backbone.encode(shot.prompt, shot.target),
        encode_and_edit(shot, backbone.encode),
    )
    assert len(after.encoders) == streams
    for old, new in zip(before.encoders, after.encoders, strict=True):
        spans = old.spans
        edges = {
            "identity": (0, spans.identity.stop),
            "scenes": (spans.identity.stop, spans.end.start),
        }
        edges["end"] = (spans.end.start, spans.end.stop)
        expected = [row for part in parts for row in range(*edges[part])]
        assert (old.rows != new.rows).any(1).nonzero()[:, 0].tolist() == expected
    torch.testing.assert_close(after.pooled, before.pooled)
