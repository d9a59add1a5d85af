"""Whole pictures: on the built-in model, and on small random pipelines."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image

from storyloom import Method, Story, StoryloomError, StoryloomWarning, StoryPipeline
from storyloom.backends.diffusers.backbone import Backbone
from storyloom.backends.diffusers.sharing.anchor import mentions
from storyloom.backends.diffusers.sharing.portrait import analyse_portrait
from storyloom.builtin.animals import sprite
from storyloom.builtin.reader import read
from storyloom.builtin.scenery import render
from storyloom.builtin.world import Figure, Look, Picture
from tests.shots import plan
from tests.tiny import tiny_sd15, tiny_sdxl

FOX, OWL = Look("fox", "green", "hat"), Look("owl", "pink", None)


def portrait(folder, look):
    render(Picture("snow", (Figure(look, "left", 16, 20),))).save(
        file := folder / f"{look.species}.png"
    )
    return {"description": f"a {look.species}", "portrait": str(file)}


def seen(images):
    pictures = [read(image).picture for image in images]
    return [(picture.place, *(figure.look for figure in picture.figures)) for picture in pictures]


def test_scenes_show_what_only_the_portrait_says(builtin, tmp_path):
    scenes = ["in the city", "at home", "in the forest"]
    story = Story.parse({"characters": {"pip": portrait(tmp_path, FOX)}, "scenes": scenes})
    assert seen(builtin(story, method="anchor").images) == [
        (place, FOX) for place in ("city", "home", "forest")
    ]


def test_two_characters_stand_in_their_regions_as_their_portraits_show_them(builtin, tmp_path):
    cast = {"pip": portrait(tmp_path, FOX), "bo": portrait(tmp_path, OWL)}
    scenes = [
        "pip and bo at home",
        {"prompt": "in town", "regions": {"pip": "right", "bo": "left"}},
    ]
    images = builtin(Story.parse({"characters": cast, "scenes": scenes}), method="anchor").images
    at_home, (place, owl, fox) = seen(images)
    assert at_home == ("home", FOX, OWL)
    # No word says that the owl has no accessory, so a scene may give it one.
    assert (place, owl.species, owl.colour, fox) == ("city", "owl", "pink", FOX)


def test_a_portrait_s_mask_is_its_subject(builtin, tmp_path):
    backbone = Backbone(builtin.pipeline)
    [shot] = plan(Story.of("a fox", ["at home"]), backbone.spec, Method.named("anchor"))
    image = Image.open(portrait(tmp_path, FOX)["portrait"]).convert("RGB")
    found = analyse_portrait(backbone, image, shot.cast[0], shot)
    truth = Image.new("L", (64, 64))
    truth.paste(sprite(FOX, "left").getchannel("A"), (16, 20))
    true, mask = np.asarray(truth.reduce(4)) > 76, found.mask[0].numpy() > 0
    assert (true & mask).sum() / (true | mask).sum() > 0.6
    assert {tokens.device.type for tokens in found.tokens.values()} == {"cpu"}


def pixels(stock, scenes, method, steps=4):
    story = Story.of("a red fox", scenes)
    images = StoryPipeline(stock)(story, method=method, num_inference_steps=steps).images
    return [image.tobytes() for image in images]


def test_an_anchored_scene_depends_on_no_other():
    stock = tiny_sdxl()
    assert pixels(stock, ["at home", "in town"], "anchor")[1:] == pixels(
        stock, ["in town"], "anchor"
    )


@pytest.mark.parametrize("method", ["consistory", "storydiffusion"])
def test_a_scene_depends_on_the_first_two_and_no_others(method):
    stock = tiny_sd15()
    whole = pixels(stock, ["at home", "in town", "at night", "by the sea"], method)
    assert pixels(stock, ["at home", "in town", "by the sea"], method) == [*whole[:2], whole[3]]
    assert pixels(stock, ["at home", "indoors", "by the sea"], method)[2] != whole[3]


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        (
            "consistory",
            {"mask": False, "dropout": 0, "query_blending": False, "feature_injection": False},
        ),
        ("storydiffusion", {"share": 1, "skip_early": 1, "skip_late": 1}),
        ("anchor", {"strength": 0.5, "words": False}),
    ],
)
def test_each_part_changes_the_picture(builtin, name, changes):
    methods = [Method.named(name).set({f"{name}.{k}": v}) for k, v in changes.items()]
    drawn = {pixels(builtin.pipeline, ["at home", "in town"], m, 10)[1] for m in (name, *methods)}
    assert len(drawn) == 1 + len(changes)


@pytest.mark.parametrize("method", ["anchor", "sdec+consistory", "storydiffusion"])
@pytest.mark.parametrize("make", [tiny_sdxl, tiny_sd15])
def test_odd_sizes_casts_and_half_precision_draw_and_leave_no_trace(make, method):
    stock = make().to(dtype=torch.bfloat16)
    cast = {"pip": "a fox", "bo": "an owl"}
    scenes = ["pip and bo at home", {"prompt": "at sea", "cast": []}, "pip and bo in town"]
    processors, story = (
        stock.unet.attn_processors,
        Story.parse({"characters": cast, "scenes": scenes}),
    )
    options = {"num_inference_steps": 3, "guidance_scale": 1, "width": 24, "height": 16}
    assert len(StoryPipeline(stock)(story, method=method, **options).images) == 3
    assert stock.unet.attn_processors == processors
    assert not any(m._forward_hooks or m._forward_pre_hooks for m in stock.unet.modules())


@pytest.mark.parametrize(
    ("regions", "message"),
    [
        ({"pip": "lefft", "bo": "right"}, "Did you mean 'left'"),
        ({"pip": "left"}, "must name all of the cast"),
        ({"pip": "left", "bo": "Left"}, "the same region"),
        ({"pip": [0, 0, 50, 100], "bo": "right"}, "each from 0 to 1"),
    ],
)
def test_bad_regions(regions, message):
    scene = {"prompt": "pip and bo at home", "regions": regions}
    with pytest.raises(StoryloomError, match=message):
        Story.parse({"characters": {"pip": "a fox", "bo": "an owl"}, "scenes": [scene]})


def test_what_only_anchor_reads_is_not_ignored_silently(builtin, tmp_path):
    story = Story.parse({"characters": {"pip": portrait(tmp_path, FOX)}, "scenes": ["at home"]})
    with pytest.warns(StoryloomWarning, match="portrait has no effect with this method"):
        builtin(story, num_inference_steps=1)
    with pytest.raises(StoryloomError, match="anchor cannot be combined with consistory"):
        Method.named("anchor").set({"consistory": "on"})


def test_fused_projections_change_nothing_but_rounding():
    stock = tiny_sdxl()
    apart = np.frombuffer(pixels(stock, ["at home", "in town"], "storydiffusion")[1], np.uint8)
    stock.unet.fuse_qkv_projections()
    fused = np.frombuffer(pixels(stock, ["at home", "in town"], "storydiffusion")[1], np.uint8)
    assert abs(apart.astype(int) - fused).max() <= 1


def test_a_character_s_words_include_its_mentions_in_the_scene(builtin):
    cast = {"pip": "a red fox in a hat", "bo": "an owl"}
    story = Story.parse({"style": "a picture of", "characters": cast, "scenes": ["pip with bo"]})
    [shot] = plan(story, Backbone(builtin.pipeline).spec, Method.named("anchor"))
    found = [[shot.prompt.text[a:b] for a, b in spans] for spans in mentions(shot)]
    assert found == [["a red fox in a hat", "fox"], ["an owl", "owl"]]


def test_a_shortage_of_disk_is_told_beforehand(monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.warns(StoryloomWarning, match="more than is free"):
        pixels(tiny_sdxl(), ["at home"], "consistory")
