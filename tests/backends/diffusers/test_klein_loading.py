"""FLUX.2 klein from a folder or a single file, with its add-ons."""

import re
import shutil
from pathlib import Path

import pytest
import torch
from diffusers import Flux2KleinPipeline
from safetensors.torch import load_file, save_file
from torch.testing import assert_close

from storyloom import Story, StoryloomError, StoryloomWarning, StoryPipeline
from storyloom.backends.diffusers.loading.source import locate
from storyloom.builtin import MODEL_FOLDER
from storyloom.story import Settings
from tests.backends.remedies import refused_with
from tests.original import vae_weights
from tests.original_klein import original_weights, save_klein_file, save_klein_lora

FILE = "ink.safetensors"
STORY = Story.of("a red fox", ["in the snow"])
OPTIONS = {"width": 64, "height": 64, "num_inference_steps": 1}

pytestmark = pytest.mark.filterwarnings("ignore:This model draws best near")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def stock(klein_folder):
    return Flux2KleinPipeline.from_pretrained(klein_folder)


@pytest.fixture
def load(klein_folder):
    def load(model=None, **settings):
        located = {"model": model, "config": str(klein_folder)} if model else {}
        settings = Settings.parse({"model": str(klein_folder)} | located | settings)
        return StoryPipeline.for_story(STORY.with_settings(settings), device="cpu")

    return load


def picture(pipe):
    return pipe(STORY, method="plain", **OPTIONS).images[0]


def by(stock):
    generator = torch.Generator().manual_seed(42)
    return stock(prompt="a red fox in the snow", generator=generator, **OPTIONS).images[0]


def test_klein_is_a_short_name_even_beside_a_folder_of_that_name(klein_folder):
    shutil.copytree(klein_folder, "klein")
    with pytest.raises(StoryloomError, match=r"black-forest-labs/FLUX\.2-klein-4B: the hub"):
        StoryPipeline.from_pretrained("Klein")
    for folder in ("./klein", Path("./klein")):
        assert Path(StoryPipeline.from_pretrained(folder).pipeline.name_or_path).samefile("klein")


def test_a_single_file_with_comfyui_s_prefix_draws_as_its_folder_does(stock, load):
    save_klein_file(stock.transformer, FILE, "model.diffusion_model.")
    assert picture(load(FILE)) == by(stock)


def test_the_file_s_name_or_the_preset_switches_guidance(stock, load, klein_folder):
    guided = by(Flux2KleinPipeline.from_pretrained(klein_folder, is_distilled=False))
    save_klein_file(stock.transformer, name := "klein-base-4b.safetensors")
    assert picture(load(name)) == picture(load(preset="base")) == guided != by(stock)
    assert picture(load(name, preset="distilled")) == by(stock)
    base = shutil.copytree(klein_folder, "base")  # a folder's config counts, and not its name
    assert locate(Settings(model=base)).spec.capabilities.steps == 4
    assert locate(Settings(model=name, config=base)).spec.capabilities.steps == 50


def save_header(name, width, **more):
    shapes = {"txt_in.weight": width, "single_stream_modulation.lin.weight": 1, "double_blocks.": 1}
    save_file({key: torch.zeros(1, size) for key, size in (shapes | more).items()}, name)
    return name


@pytest.mark.parametrize(
    ("name", "width", "message"),
    [
        ("database", 7680, "from black-forest-labs/FLUX.2-klein-4B:"),
        ("flux2KleinBase4B", 7680, "from black-forest-labs/FLUX.2-klein-base-4B:"),
        ("ink", 12288, "from black-forest-labs/FLUX.2-klein-9B:"),
        ("flux-2-klein-base-9b", 12288, "from black-forest-labs/FLUX.2-klein-base-9B:"),
        ("flux-2-klein-9b-kv", 12288, "klein KV"),
        ("ink", 15360, "it is FLUX.2 dev"),
        ("ink", 24, "neither klein 4B nor 9B. Give --config"),
    ],
)
def test_a_file_is_told_by_its_shape_and_name(name, width, message):
    with refused_with(re.escape(message)):
        locate(Settings(model=save_header(f"{name}.safetensors", width)))


def test_a_file_that_would_draw_wrongly_is_refused(stock, load):
    for width, more, settings, message in [
        (15360, {}, {}, r"it is FLUX\.2 dev"),
        (12288, {}, {}, "another family or size"),
        (24, {}, {"config": str(MODEL_FOLDER)}, "another family or size"),
        (24, {"img_in.weight_scale": 1}, {}, "quantised with scales"),
    ]:
        with pytest.raises(StoryloomError, match=message):
            load(save_header(FILE, width, **more), **settings)
    weights = original_weights(stock.transformer)
    save_file(weights | {"vae.bn.running_mean": torch.zeros(1)}, FILE)
    with pytest.warns(StoryloomWarning, match="Only the transformer of ink"):
        load(FILE)
    del weights["img_in.weight"]
    save_file(weights, FILE)
    with pytest.raises(StoryloomError, match="Cannot load the model"):
        load(FILE)


@pytest.mark.parametrize("form", ["diffusers", "ai-toolkit", "comfyui", "kohya"])
def test_a_lora_changes_each_weight_as_its_file_says(stock, load, form):
    named = torch.nn.Module.state_dict if form == "diffusers" else original_weights
    changes = save_klein_lora(before := named(stock.transformer), FILE, form)
    expected = {name: weight + 0.5 * changes.get(name, 0) for name, weight in before.items()}
    assert_close(named(load(lora=f"{FILE}:0.5").pipeline.transformer), expected)


@pytest.mark.parametrize("form", ["folder", "diffusers", "makers"])
def test_another_vae_is_of_klein_s_own_class(klein_folder, stock, load, form):
    vae = type(stock.vae).from_config(stock.vae.config)
    vae.bn.running_mean.normal_()
    vae.save_pretrained("vae")
    location = "vae" if form == "folder" else "vae/diffusion_pytorch_model.safetensors"
    if form == "makers":
        owners = {"quant_conv": "encoder.", "post_quant_conv": "decoder."}
        weights = {owners.get(k.split(".")[0], "") + k: v for k, v in vae_weights(vae).items()}
        save_file(weights, location := FILE)
    ours = load(vae=location).pipeline.vae
    assert (type(ours), ours.training) == (type(vae), False)
    assert_close(ours.state_dict(), vae.state_dict(), rtol=0, atol=0)


def test_a_vae_of_another_family_or_with_weights_missing_is_refused(klein_folder, load):
    file = "vae/diffusion_pytorch_model.safetensors"
    for location in (MODEL_FOLDER, MODEL_FOLDER / file):
        with pytest.raises(StoryloomError, match="another family"):
            load(vae=str(location))
    weights = load_file(klein_folder / file)
    save_file({key: value for key, value in weights.items() if key != "bn.running_var"}, FILE)
    with pytest.raises(StoryloomError, match="lacks 1 of its weights"):
        load(vae=FILE)
