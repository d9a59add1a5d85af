"""SD3 and FLUX: small random pipelines of the real classes, with the real tokenizers."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from storyloom import Method, Story, StoryloomWarning, StoryPipeline
from storyloom.backends.diffusers.backbone import Backbone
from storyloom.backends.diffusers.renderer import ShotRenderer
from storyloom.backends.diffusers.text.edits import encode_and_edit
from storyloom.methods.sdec import decontextualise
from storyloom.planning.prompt import Prompt
from tests.shots import plan
from tests.tiny import tiny_flux, tiny_sd3

STORY = Story.of("a red fox", ["in the snow", "by the sea"])
OPTIONS = {"num_inference_steps": 2, "width": 16, "height": 16}

pytestmark = pytest.mark.filterwarnings("ignore:This model draws best near")


@pytest.fixture(scope="module")
def pipes(shared):
    folder = shared / "architectures"
    return {"sd3": tiny_sd3(folder / "sd3"), "flux": tiny_flux(folder / "flux-schnell")}


@pytest.fixture(params=["sd3", "flux"])
def stock(request, pipes):
    return pipes[request.param]


def planned(backbone, method, story=STORY):
    story = story.with_settings(story.settings.overridden(steps=2, size=(16, 16)))
    return plan(story, backbone.spec, Method.named(method) if isinstance(method, str) else method)


def noise():
    return torch.Generator().manual_seed(42)


@pytest.mark.parametrize("options", [{}, {"guidance_scale": 1.0}, {"width": 32}])
def test_plain_gives_the_stock_pixels(stock, options):
    expected = stock("a red fox by the sea", generator=noise(), **OPTIONS | options).images[0]
    ours = StoryPipeline(stock)(STORY, method="plain", **OPTIONS | options).images[1]
    assert ours.tobytes() == expected.tobytes()


def test_sd3_takes_a_negative_and_works_without_t5(pipes):
    stock = type(pipes["sd3"])(
        **pipes["sd3"].components | {"text_encoder_3": None, "tokenizer_3": None}
    )
    options = OPTIONS | {"negative_prompt": "blurry"}
    expected = stock("a red fox by the sea", generator=noise(), **options).images[0]
    plain, edited = (
        StoryPipeline(stock)(STORY, method=m, **options).images[1] for m in ("plain", "1p1s")
    )
    assert plain.tobytes() == expected.tobytes() != edited.tobytes()


@pytest.mark.parametrize("identity", ["a red fox", "Léa's café!!!", ""])
def test_t5_s_spans_hold_each_part_s_own_tokens(pipes, identity):
    spec = Backbone(pipes["flux"]).spec
    t5 = pipes["flux"].tokenizer_2
    prompt = Prompt(
        identity=identity, scenes=("a fox, hopping", "über (the) 7 seas", "a fox, hopping")
    )
    ids, spans = t5(prompt.text).input_ids, spec.token_rows(prompt)[0].spans
    assert [t5.decode(ids[span]) for span in (spans.identity, *spans.scenes)] == [*prompt.segments]
    assert (ids[spans.end.start], spans.end.stop) == (t5.eos_token_id, 512)


def test_sdec_on_t5_has_no_start_row_to_pass_over():
    rows, scene = torch.randn(2, 6, 16, generator=noise())
    moved = torch.cat([-scene[:1], scene[1:]])
    for identity, differs in ((slice(0, 4), True), (slice(1, 4), False)):
        one, other = (decontextualise(rows, identity, scene_rows) for scene_rows in (scene, moved))
        assert torch.equal(one, other) != differs


def test_ipca_is_a_bias_of_ln_2_on_the_positive_branch(stock, monkeypatch):
    backbone = Backbone(stock)
    [plain, _], [ipca, _] = (planned(backbone, Method().set({"ipca": on})) for on in ("off", "on"))
    # In SD3 the picture's 16 tokens come first, then CLIP's start and identity, then T5's.
    rows = [16, 17, 18, 19, *range(93, 98)] if hasattr(stock, "tokenizer_3") else range(5)
    assert stock.components.get("tokenizer_3", stock.tokenizer_2).tokenize("a red fox") == [
        "▁",
        "a",
        "▁red",
        "▁",
        "fox",
    ]
    ours, unedited = (
        np.asarray(ShotRenderer(backbone).render(s, {}, None), dtype=int) for s in (ipca, plain)
    )

    def literal(query, key, value, *_, **__):
        logits = query @ key.mT / math.sqrt(query.shape[-1])
        if key.shape[-2] > 300:
            logits[-1, ..., list(rows)] += math.log(2)
        return logits.softmax(-1) @ value

    text = replace(backbone.encode(plain.prompt), negative=backbone.encode_negative(plain.sampling))
    with backbone.family.inputs(stock, text, plain.sampling) as inputs:
        monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", literal)
        expected = np.asarray(stock(**inputs, generator=noise(), **OPTIONS).images[0], dtype=int)
    assert abs(ours - expected).max() <= 1 < abs(ours - unedited).max()


def test_t5_gets_the_long_window_and_clip_what_fits(stock):
    backbone = Backbone(stock)
    scenes = [f"walking past house number {k} on a very long and winding road" for k in range(10)]
    shot = planned(backbone, "decorstory", Story.of("a red fox", scenes))[9]
    *clips, t5 = encode_and_edit(shot, backbone.encode).encoders
    assert (len(t5.spans.scenes), t5.target) == (10, 9)
    # SD3 reads the rows of two CLIPs. FLUX reads none, and takes only the pooled vector.
    is_sd3 = hasattr(stock, "tokenizer_3")
    assert [(len(clip.spans.scenes), clip.target) for clip in clips] == [(6, 5)] * 2 * is_sd3

    def stock_pooled(scenes):
        text = Prompt(identity="a red fox", scenes=scenes).text
        return stock.encode_prompt(text, None, None)[2 if is_sd3 else 1]

    pooled = backbone.encode(shot.prompt, 9).pooled
    assert_close(pooled, stock_pooled(scenes[4:]))
    assert not torch.allclose(pooled, stock_pooled(scenes), atol=1e-3)  # cut off before scene 10
    assert_close(pooled, backbone.encode(Prompt(identity="a red fox", scenes=scenes[4:])).pooled)


@pytest.mark.parametrize("method", ["decorstory", "sdec"])
def test_a_scene_too_long_for_clip_is_drawn_and_told(stock, method):
    with pytest.warns(StoryloomWarning, match="T5 reads all of scene 1.*first 75"):
        output = StoryPipeline(stock)(
            Story.of("a fox", ["far away " * 50]), method=method, **OPTIONS
        )
    assert np.asarray(output.images[0]).std() > 0


def test_a_retake_that_hardly_varies_is_the_same_picture(stock):
    backbone = Backbone(stock)
    shot, renderer = planned(backbone, "plain")[0], ShotRenderer(backbone)
    first, near, far = (
        np.asarray(renderer.render(s, {}, None), dtype=int)
        for s in (shot, shot.with_variation(2, 1e-6), shot.with_variation(2, 1))
    )
    assert abs(first - near).max() <= 1 < abs(first - far).max()


@pytest.mark.parametrize("name", ["sd3", "flux"])
def test_a_saved_model_draws_from_the_command_line(pipes, name, author):
    pipes[name].save_pretrained("m")
    assert author.draw(["at home", "in town"], "--model=m", "--size=16x16") == 2


@pytest.mark.parametrize(
    ("model", "flags", "message"),
    [
        ("sd3", ["--method=anchor"], "anchor cannot run on SD3"),
        ("flux-schnell", ["--method=sdec+consistory"], "sdec+consistory cannot run on FLUX.1"),
        ("flux-schnell", ["--method=decorstory-literal"], "decorstory-literal cannot run"),
        ("flux-schnell", ["--set=ipca.weight=1.5"], "not a whole number"),
        ("flux-schnell", ["--size=1000x1000"], "multiples of 16"),
        ("flux-schnell", ["--sampler=ddim"], "can be: Euler. Change --sampler."),
        ("sd3", ["--freeu"], "not on SD3"),
    ],
)
def test_what_a_family_cannot_do_is_refused_with_no_weights(
    storyloom, shared, model, flags, message
):
    story = ("--character=a fox", "--scene=at home")
    run = storyloom("draw", *story, "--model", shared / "architectures" / model, *flags)
    assert (run.code, message in run.err, "Loading" in run.err) == (1, True, False), run.err
