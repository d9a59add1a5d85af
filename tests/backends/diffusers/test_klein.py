"""FLUX.2 klein against the stock pipeline: small and random, with the real tokenizer."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from storyloom import Method, Story, StoryloomError, StoryloomWarning, StoryPipeline
from storyloom.backends.diffusers.backbone import Backbone
from storyloom.backends.diffusers.renderer import ShotRenderer
from storyloom.backends.diffusers.text.edits import encode_and_edit
from storyloom.backends.diffusers.text.token_rows import TokenRows
from storyloom.builtin.scenery import backdrop
from storyloom.planning.prompt import Prompt
from storyloom.story import Settings
from tests.shots import plan
from tests.tiny_klein import tiny_klein

STORY = Story.of("a red fox", ["in the snow", "by the sea"])
SIZE = {"width": 64, "height": 64}
OPTIONS = SIZE | {"num_inference_steps": 2}

pytestmark = pytest.mark.filterwarnings("ignore:This model draws best near")


def without_logits(pipe):
    pipe.text_encoder.lm_head = torch.nn.Identity()  # 300 MB a prompt, which nothing reads
    return pipe


@pytest.fixture(scope="module")
def distilled(shared):
    return without_logits(tiny_klein(shared))


@pytest.fixture(scope="module")
def base(shared):
    return without_logits(tiny_klein(shared, is_distilled=False))


@pytest.fixture(scope="module")
def spec(distilled):
    return Backbone(distilled).spec


def by(stock, prompt, seed=42, **options):
    generator = torch.Generator().manual_seed(seed)
    return stock(prompt=prompt, generator=generator, **OPTIONS | options).images[0]


def planned(spec, method, story=STORY):
    story = story.with_settings(Settings(steps=2, size=(64, 64)))
    return plan(story, spec, Method.named(method) if isinstance(method, str) else method)


def test_plain_gives_the_stock_pixels_at_each_kind_s_own_settings(distilled, base):
    ours = StoryPipeline(distilled)(STORY, method="plain", width=96, height=64).images
    assert ours[1] == by(distilled, "a red fox by the sea", num_inference_steps=4, width=96)
    assert ours[0] != ours[1]
    assert Backbone(base).spec.capabilities.steps == 50
    ours = StoryPipeline(base)(STORY, method="plain", **OPTIONS).images
    assert ours[1] == by(base, "a red fox by the sea") != by(distilled, "a red fox by the sea")


def test_only_the_base_model_takes_a_negative(distilled, base):
    options = {"method": "plain", "negative_prompt": "blurry", **OPTIONS}
    with torch.no_grad():
        negative, _ = base.encode_prompt("blurry")
    expected = by(base, "a red fox in the snow", negative_prompt_embeds=negative)
    assert StoryPipeline(base)(STORY, **options).images[0] == expected
    assert expected != by(base, "a red fox in the snow")
    with pytest.warns(StoryloomWarning, match="negative prompt has no effect on this model"):
        StoryPipeline(distilled)(STORY, **options)


@given(st.lists(st.text("aZ 7é雪🦊!'s.,", min_size=1, max_size=6), min_size=2, max_size=4))
def test_spans_hold_each_part_s_own_text_inside_the_chat_template(spec, distilled, texts):
    [tokenizer], (identity, *scenes) = spec.tokenizers, (" ".join(t.split()) or "x" for t in texts)
    prompt, backend = Prompt(identity=identity, scenes=scenes), distilled.tokenizer
    ids = backend.apply_chat_template(
        [{"role": "user", "content": prompt.text}],
        add_generation_prompt=True,
        enable_thinking=False,
    )["input_ids"]
    spans = TokenRows(tokenizer, prompt, (prompt.words(),)).spans
    found = [backend.decode(ids[span]).strip() for span in (spans.identity, *spans.scenes)]
    assert found == list(prompt.segments)
    assert len(ids) == tokenizer.count(prompt.text) + 12 == spans.end.start + 9


def test_a_prompt_that_the_pipeline_would_cut_is_refused(spec):
    # A digit is one token at the start of a text, and two after a space.
    planned(spec, "plain", Story.of("a fox", ["snow " * 498]))
    for scene in ("snow " * 499, "7 " + "snow " * 497):
        with pytest.raises(StoryloomError, match=r"make 501.* 500 \(512 with the chat template"):
            planned(spec, "plain", Story.of("a fox", [scene]))
    with pytest.raises(StoryloomError, match=r"<\|im_start\|>, the encoder's own mark"):
        planned(spec, "plain", Story.of("a fox", ["at <|im_start|> home"]))


def test_other_languages_get_no_warning(spec):
    story = Story.of("un renard éveillé", ["在雪地里跑", "в снегу"])
    assert planned(spec, "plain", story)[0].prompt.text == "un renard éveillé 在雪地里跑"


@pytest.mark.parametrize(
    ("method", "rows"),
    [("npr", range(6, 12)), ("decorstory", range(6, 512)), ("sdec", range(6))],
)
def test_each_method_changes_its_rows_and_no_others(distilled, method, rows):
    backbone = Backbone(distilled)
    shot = planned(backbone.spec, method)[1]
    [old] = backbone.encode(shot.prompt, shot.target).encoders
    [new] = encode_and_edit(shot, backbone.encode).encoders
    assert (old.rows != new.rows).any(1).nonzero()[:, 0].tolist() == list(rows)


def test_ipca_is_an_exact_bias_on_the_positive_branch(base, monkeypatch):
    method, calls = Method().set({"ipca": "on", "ipca.weight": 30.5}), []
    ours = StoryPipeline(base)(STORY, method=method, **OPTIONS).images[0]
    unedited, attend = (
        by(base, "a red fox in the snow"),
        torch.nn.functional.scaled_dot_product_attention,
    )

    def literal(query, key, value, *args, **kwargs):
        if key.shape[-2] != 512 + 16:  # the text encoder's or the VAE's attention
            return attend(query, key, value, *args, **kwargs)
        logits = query @ key.mT / math.sqrt(query.shape[-1])
        if len(calls) % 4 < 2:  # two blocks for the positive branch, then two for the negative
            logits[..., :6] += math.log(30.5)
        calls.append(1)
        return logits.softmax(-1) @ value

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", literal)
    ours, expected, unedited = (
        np.asarray(image, int) for image in (ours, by(base, "a red fox in the snow"), unedited)
    )
    assert abs(ours - expected).max() <= 1 < abs(ours - unedited).max()
    assert not base.transformer._forward_pre_hooks


def test_a_retake_that_hardly_varies_is_the_same_picture(distilled, spec):
    shot, renderer = planned(spec, "plain")[0], ShotRenderer(Backbone(distilled))
    first, near, far = (
        np.asarray(renderer.render(s, {}, None), int)
        for s in (shot, shot.with_variation(2, 1e-6), shot.with_variation(2, 1))
    )
    assert abs(first - near).max() <= 1 < abs(first - far).max()


@pytest.fixture
def book(tmp_path):
    backdrop("city").resize((96, 80)).save(tmp_path / "house.png")
    backdrop("sea").save(tmp_path / "style.png")
    return Story.parse(
        {
            "style": "a watercolour of",
            "style_picture": str(tmp_path / "style.png"),
            "characters": {"Pip": "a red fox", "Bo": "a blue owl"},
            "places": {"house": {"description": "a cottage", "picture": f"{tmp_path}/house.png"}},
            "scenes": [
                "Bo waves at Pip by the house",
                {"prompt": "Pip asleep", "characters": {"Pip": "in pyjamas"}},
                {"prompt": "Pip yawning", "characters": {"Pip": "in pyjamas"}},
            ],
            "settings": {"size": "64x64", "steps": 2},
        }
    )


def test_reference_is_the_default_and_equals_the_stock_pipeline(distilled, spec, book):
    output = StoryPipeline(distilled)(book)
    drawn, shots = output.portraits, plan(book, spec, Method.named("reference"))
    pip, bo, house, style = (drawn[name] for name in ("Pip", "Bo", "house", "style picture"))
    assert house.size == (96, 80)
    framing = "A full-length picture of a red fox, alone on a plain white background."
    opening = "Take only the art style from image 1."
    assert pip == by(distilled, f"{opening} Style: a watercolour. {framing}", image=[style])
    pyjamas = drawn["Pip: in pyjamas"]
    for image, prompt, shot, pictures in zip(
        output.images,
        output.prompts,
        shots,
        ([bo, pip, house, style], [pyjamas, style], [pyjamas, style]),
        strict=True,
    ):
        assert image == by(distilled, prompt, shot.sampling.seed, image=pictures)
        assert image != by(distilled, prompt, shot.sampling.seed, image=pictures[::-1])


def test_a_variant_is_made_from_the_main_portrait(distilled, book, tmp_path):
    def variant(place):
        backdrop(place).save(file := tmp_path / "pip.png")
        pip = {"description": "a red fox", "portrait": str(file)}
        data = book.model_dump() | {"scenes": book.scenes[1:2], "places": {}, "style_picture": None}
        story = Story.parse(data | {"characters": {"Pip": pip}})
        return StoryPipeline(distilled)(story).portraits["Pip: in pyjamas"]

    assert variant("snow") == variant("snow") != variant("desert")


def test_all_prompts_are_encoded_first_and_each_portrait_once(shared, book):
    stock, calls = without_logits(tiny_klein(shared, is_distilled=False)), []
    expected = StoryPipeline(stock)(book).images
    stock.enable_model_cpu_offload(device="cpu")
    for name, part in (
        ("text", stock.text_encoder),
        ("denoise", stock.transformer),
        ("vae", stock.vae.encoder),
    ):
        part.register_forward_hook(lambda *_, name=name: calls.append(name))
    assert StoryPipeline(stock)(book).images == expected
    # Three portraits, three scenes and the negative; and the five pictures that are shown.
    assert (calls[:7], calls.count("text"), calls.count("vae")) == (["text"] * 7, 7, 5)
    assert "_encode_vae_image" not in vars(stock)


@pytest.mark.parametrize("size", [(20, 30), (700, 40)])
def test_a_picture_that_the_pipeline_would_refuse_is_fitted(distilled, tmp_path, size):
    Image.new("RGB", size, "red").save(file := tmp_path / "pip.jpg")
    pip = {"description": "a fox", "reference": str(file)}
    story = Story.parse({"characters": {"pip": pip}, "scenes": ["at home"]})
    output = StoryPipeline(distilled)(story, **OPTIONS)
    assert (output.portraits["pip"].size, output.images[0].size) == (size, (64, 64))


@pytest.mark.parametrize(
    ("model", "flags", "message"),
    [
        ("flux2-klein-4b", ["--method=anchor"], "anchor cannot run on FLUX.2 klein"),
        ("flux2-klein-4b", ["--set=window=2"], "reference cannot be combined with a window"),
        ("flux2-klein-4b", ["--size=1000x1000"], "multiples of 16"),
        ("sdxl", ["--method=reference"], "reference cannot run on SDXL"),
    ],
)
def test_what_cannot_run_is_refused_with_no_weights(storyloom, shared, model, flags, message):
    story = ("--character=a fox", "--scene=at home")
    run = storyloom("draw", *story, "--model", shared / "architectures" / model, *flags)
    assert (run.code, message in run.err, "Loading" in run.err) == (1, True, False), run.err
