"""FLUX.1 Kontext against the stock pipelines: small and random, with the real tokenizers."""

import io
import json

import numpy as np
import pytest
import torch
from diffusers import FluxKontextInpaintPipeline, FluxKontextPipeline
from diffusers.pipelines.flux import pipeline_flux_kontext, pipeline_flux_kontext_inpaint
from PIL import Image, ImageOps

from storyloom import Method, Story, StoryloomWarning, StoryPipeline
from storyloom.backends.diffusers.backbone import Backbone
from storyloom.backends.diffusers.families.kontext import Kontext
from storyloom.backends.diffusers.loading.single_file import Header, config_repo
from storyloom.backends.diffusers.renderer import ShotRenderer
from storyloom.builtin.scenery import backdrop
from storyloom.planning.sheets import PicturesAndSheets, sheet_digest
from storyloom.planning.shot import Inpaint
from storyloom.story import Settings
from tests.shots import plan
from tests.tiny import tiny_flux

SCENES = ["in the snow", "by the sea"]
SETTINGS = Settings(steps=2, size=(24, 16))
STORY = Story.of("a red fox", SCENES).with_settings(SETTINGS)

pytestmark = pytest.mark.filterwarnings("ignore:This model draws best near")


@pytest.fixture(autouse=True)
def small_references(monkeypatch):
    for module in (pipeline_flux_kontext, pipeline_flux_kontext_inpaint):
        monkeypatch.setattr(module, "PREFERRED_KONTEXT_RESOLUTIONS", [(16, 16), (24, 16)])


@pytest.fixture(scope="module")
def stock(shared):
    pipe = FluxKontextPipeline(**tiny_flux(shared / "architectures/flux-schnell").components)
    pipe.set_progress_bar_config(disable=True)
    return pipe


def by(stock, prompt, seed=42, size=(24, 16), **options):
    width, height = size
    usual = {"num_inference_steps": 2, "guidance_scale": 2.5, "max_area": width * height}
    options = usual | options
    generator = torch.Generator().manual_seed(seed)
    return stock(prompt=prompt, width=width, height=height, generator=generator, **options)[0][0]


def planned(stock, method, story=STORY):
    return plan(story, Backbone(stock).spec, Method.named(method))


def with_portrait(picture, folder):
    picture.save(file := folder / "pip.png")
    pip = {"description": "a red fox", "portrait": str(file)}
    return Story.parse({"characters": {"Pip": pip}, "scenes": SCENES[:1]}).with_settings(SETTINGS)


@pytest.mark.parametrize("size", [(16, 16), (16, 40)])
def test_plain_gives_the_stock_pixels_at_the_size_asked_for(stock, size):
    story = Story.of("a red fox", SCENES[:1]).with_settings(Settings(steps=2, size=size))
    [ours] = StoryPipeline(stock)(story, method="plain").images
    assert (ours.size, ours) == (size, by(stock, "a red fox in the snow", size=size))


def test_the_defaults_are_the_stock_ones(stock):
    defaults = Backbone(stock).spec.capabilities
    assert (defaults.steps, defaults.guidance) == (28, 2.5)


def test_reference_is_the_default_and_equals_the_stock_pipeline(stock):
    characters = {"Pip": {"description": "a red fox", "seed": 7}}
    story = Story.parse({"characters": characters, "scenes": SCENES}).with_settings(SETTINGS)
    output = StoryPipeline(stock)(story)
    pip = output.portraits["Pip"]
    framing = "A full-length picture of a red fox, alone on a plain white background."
    assert pip == by(stock, framing, 7, pip.size)
    shots = planned(stock, "reference", story)
    for image, prompt, shot in zip(output.images, output.prompts, shots, strict=True):
        assert image == by(stock, prompt, shot.sampling.seed, image=pip)


def test_a_scene_depends_on_the_portrait(stock, tmp_path):
    def scene(place):
        return StoryPipeline(stock)(with_portrait(backdrop(place), tmp_path)).images

    assert scene("snow") == scene("snow") != scene("desert")


def test_two_characters_are_shown_on_one_sheet(stock):
    characters = {"Pip": "a red fox", "Bo": "a blue owl"}
    story = Story.parse({"characters": characters, "scenes": ["Bo waves at Pip"]})
    story = story.with_settings(SETTINGS)
    with pytest.warns(StoryloomWarning, match="CLIP only the first"):
        output, [shot] = StoryPipeline(stock)(story), planned(stock, "reference", story)
    [prompt] = output.prompts
    assert "On the left of it is Bo: a blue owl. On the right of it is Pip: a red fox." in prompt
    sheet = PicturesAndSheets(output.portraits)[sheet_digest(["Bo", "Pip"])]
    assert output.images == [by(stock, prompt, shot.sampling.seed, image=sheet)]


def test_all_prompts_are_encoded_first_and_the_portrait_once(stock):
    calls = []
    with (
        stock.text_encoder_2.register_forward_hook(lambda *_: calls.append("text")),
        stock.transformer.register_forward_hook(lambda *_: calls.append("step")),
        stock.vae.encoder.register_forward_hook(lambda *_: calls.append("vae")),
    ):
        StoryPipeline(stock)(STORY, num_inference_steps=1)
    assert calls == ["text", "text", "text", "step", "vae", "step", "step"]


@pytest.mark.parametrize(
    ("size", "fitted"), [((3, 3), (16, 16)), ((40, 700), (300, 700)), ((1568, 672), (1568, 672))]
)
def test_a_picture_that_the_pipeline_would_fail_on_or_stretch_is_padded(size, fitted):
    assert Kontext().reference_inputs([backdrop("sea").resize(size)])["image"].size == fitted


def test_each_text_method_changes_the_picture(stock):
    without_ipca = Method.named("decorstory").set({"ipca": "off"})
    methods = ("plain", "decorstory", without_ipca, "sdec")
    assert len({StoryPipeline(stock)(STORY, method=m).images[0].tobytes() for m in methods}) == 4


def test_inpainting_gives_the_stock_pixels(stock):
    picture = backdrop("sea").resize((24, 16))
    mask = ImageOps.expand(Image.new("L", (12, 4), "white"), 6)  # it splits the 4 px patches
    inputs = {"inpaint": Inpaint(picture="picture", mask="mask"), "images": ("picture",)}
    shot = planned(stock, "plain")[0].model_copy(update=inputs)
    ours = ShotRenderer(Backbone(stock)).render(shot, {"picture": picture, "mask": mask}, None)
    inpaint = FluxKontextInpaintPipeline(**stock.components)
    assert ours == by(inpaint, "a red fox in the snow", image=picture, mask_image=mask)


def test_a_saved_model_from_the_command_line(stock, author):
    def frame():
        image = Image.open(io.BytesIO(author.frames()[0]))
        return image.convert("RGB"), json.loads(image.text["storyloom"])

    stock.save_pretrained("m")
    assert author.draw(SCENES[:1], settings={"model": "m", "size": "24x16"}) == 2
    assert "Image 1 shows Pip: a red fox." in author("check", "story.yaml")
    first, _ = frame()

    author("retake", "book", 1, "--vary=0.001")
    near, _ = frame()
    assert abs(np.asarray(first, int) - np.asarray(near)).max() == 1

    author("fix", "book", 1, "--prompt=Give Pip a hat")
    fixed, record = frame()
    seed = record["fix"]["details"]["shot"]["sampling"]["seed"]
    prompt = "Pip looks like this: a red fox. Give Pip a hat"
    assert fixed.tobytes() == by(stock, prompt, seed, image=near).tobytes()

    ImageOps.expand(Image.new("L", (6, 16), "white"), (0, 0, 18, 0)).save("mask.png")
    author("fix", "book", 1, "--prompt=a tree", "--mask=mask.png")
    changed = (np.asarray(frame()[0]) != np.asarray(fixed)).any(2)
    assert (changed[:, :6].all(), changed[:, 12:].any()) == (True, False)


@pytest.mark.parametrize(
    ("name", "repo"), [("flux1-Kontext-dev", "FLUX.1-Kontext-dev"), ("flux1-dev", "FLUX.1-dev")]
)
def test_a_single_file_is_told_from_dev_by_its_name(name, repo):
    shapes = {
        "double_blocks.0.img_attn.norm.key_norm.scale": (128,),
        "guidance_in.in_layer.bias": (3072,),
        "img_in.weight": (3072, 64),
    }
    header = Header(shapes, {})
    assert config_repo(header, name) == f"black-forest-labs/{repo}"
