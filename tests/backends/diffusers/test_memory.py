"""What each way of saving memory does to a real pipeline."""

import sys
import weakref
from dataclasses import replace

import pytest
import torch
from accelerate import cpu_offload
from accelerate.hooks import CpuOffload
from diffusers import Flux2Transformer2DModel, StableDiffusionXLPipeline, TorchAoConfig
from diffusers.pipelines.stable_diffusion_xl import pipeline_stable_diffusion_xl
from safetensors.torch import save_file
from torch.testing import assert_close
from torchao.quantization import Int8Tensor, Int8WeightOnlyConfig

from storyloom import Story, StoryloomError, StoryPipeline
from storyloom.backends.backend import Options
from storyloom.backends.diffusers.loading.adapters import RequiredAdapters
from storyloom.backends.diffusers.loading.budget import Budget
from storyloom.backends.diffusers.loading.int8 import quantise
from storyloom.backends.diffusers.loading.memory import move_to_device, use_tiles
from storyloom.backends.diffusers.loading.pipeline import empty_components, sizes_of
from storyloom.backends.diffusers.loading.source import locate
from storyloom.backends.diffusers.loading.spare_encoder import spare_encoder_of
from storyloom.builtin import MODEL_FOLDERS
from storyloom.drawing.previews import comparison
from storyloom.drawing.runner import Runner
from storyloom.story import Settings
from tests.backends.computers import card, cpu
from tests.backends.remedies import refused_with, warned_with
from tests.original_klein import save_klein_file, save_klein_lora
from tests.tiny import tiny_flux, tiny_sd3, tiny_sdxl

CUDA = torch.device("cuda")
STORY = Story.of("a red fox", ["in the snow", "by the sea"])
OPTIONS = {"width": 64, "height": 64, "num_inference_steps": 1}

pytestmark = pytest.mark.filterwarnings("ignore:This model draws best near")


def on_computer(monkeypatch, hardware):
    for module in ("hardware", "loading.pipeline"):
        name = f"storyloom.backends.diffusers.{module}.read_hardware"
        monkeypatch.setattr(name, lambda _: hardware)


@pytest.fixture
def load(klein_folder):
    def load(**settings):
        settings = Settings.parse({"model": str(klein_folder)} | settings)
        return StoryPipeline.for_story(STORY.with_settings(settings), device="cpu")

    return load


def test_the_encoder_has_left_the_device_for_good_when_the_transformer_arrives(load, monkeypatch):
    pipe, on_device, history = load(preset="base"), set(), []
    expected = pipe(STORY, **OPTIONS).images
    names = {id(part): name for name, part in pipe.pipeline.components.items()}
    # These are the only two methods with which the hooks move weights.
    fetch, put_away = CpuOffload.pre_forward, CpuOffload.init_hook

    def fetching(hook, module, *args, **kwargs):
        on_device.add(names[id(module)])
        history.append(frozenset(on_device))
        return fetch(hook, module, *args, **kwargs)

    def putting_away(hook, module):
        on_device.discard(names[id(module)])
        return put_away(hook, module)

    monkeypatch.setattr(CpuOffload, "pre_forward", fetching)
    monkeypatch.setattr(CpuOffload, "init_hook", putting_away)
    move_to_device(pipe.pipeline, torch.device("cpu"), "offload")
    assert pipe(STORY, **OPTIONS).images == expected
    # One portrait, two scenes and the negative prompt.
    assert history[:5] == [{"text_encoder"}] * 4 + [{"transformer"}]
    assert not any("text_encoder" in parts for parts in history[4:])


def test_int8_has_the_weights_of_diffusers_own_quantised_loading(klein_folder, load):
    config = TorchAoConfig(Int8WeightOnlyConfig(set_inductor_config=False))
    theirs = Flux2Transformer2DModel.from_pretrained(
        klein_folder / "transformer", quantization_config=config, dtype=torch.float32
    )
    pipe = load(memory="int8")
    ours, encoder = pipe.pipeline.transformer, pipe.pipeline.text_encoder
    for weight, other in zip(ours.parameters(), theirs.parameters(), strict=True):
        assert isinstance(weight, Int8Tensor) == (weight.ndim == 2)
        assert torch.equal(weight.dequantize(), other.dequantize())
    assert isinstance(encoder.model.layers[0].mlp.up_proj.weight, Int8Tensor)
    assert encoder.lm_head.weight is encoder.model.embed_tokens.weight
    assert torch.get_float32_matmul_precision() == "highest"


@pytest.mark.parametrize("memory", ["offload", "sequential"])
def test_int8_draws_the_same_when_offloaded(load, memory):
    pipe, story = load(memory="int8"), Story.of("a red fox", ["in the snow"])
    expected = pipe(story, method="plain", **OPTIONS).images
    if memory == "offload":
        move_to_device(pipe.pipeline, torch.device("cpu"), memory)
    else:  # diffusers would name the device cpu:0, on which accelerate fails
        for name in ("text_encoder", "transformer", "vae"):
            cpu_offload(getattr(pipe.pipeline, name), torch.device("cpu"))
    assert pipe(story, method="plain", **OPTIONS).images == expected


def test_int8_keeps_a_lora_on_a_single_file(klein_folder, load, tmp_path):
    stock = Flux2Transformer2DModel.from_pretrained(klein_folder / "transformer")
    save_klein_file(stock, file := str(tmp_path / "ink.safetensors"))
    changes = save_klein_lora(stock.state_dict(), lora := f"{tmp_path}/a.safetensors", "diffusers")
    pipe = load(model=file, config=str(klein_folder), lora=lora, memory="int8").pipeline
    for name, change in changes.items():
        expected = stock.state_dict()[name] + change
        ours = pipe.transformer.get_parameter(name)
        assert isinstance(ours, Int8Tensor)
        assert_close(ours.dequantize(), expected, rtol=0, atol=expected.abs().max().item() / 250)


@pytest.mark.parametrize(("build", "name"), [(tiny_flux, "flux-schnell"), (tiny_sd3, "sd3")])
def test_int8_runs_on_the_other_transformers(shared, build, name):
    pipe = StoryPipeline(build(shared / "architectures" / name))
    before = pipe(STORY, method="plain", **OPTIONS).images
    quantise(pipe.pipeline.components)
    assert pipe(STORY, method="plain", **OPTIONS).images != before


def test_int8_is_advised_but_not_chosen(klein_folder, load, monkeypatch):
    source = locate(Settings(model=str(klein_folder)))
    sizes = sizes_of(
        source, empty_components(source), torch.float32, RequiredAdapters(references=1)
    )
    needed = sum(sizes.weights.values()) + Budget(sizes, cpu(64)).denoising
    on_computer(monkeypatch, replace(cpu(64), free=needed - 1))
    with warned_with("int8, which changes the pictures.*--memory int8"):
        pipe = load().pipeline
    assert not isinstance(pipe.transformer.x_embedder.weight, Int8Tensor)


def test_int8_is_refused_with_the_reason(load, monkeypatch):
    with pytest.raises(StoryloomError, match="int8 is not for SDXL"):
        load(model="builtin", memory="int8")
    monkeypatch.setitem(sys.modules, "torchao", None)
    with refused_with(r'needs torchao.*pip install "\.\[int8\]"'):
        load(memory="int8")


def test_doctor_says_what_fits_and_the_licence_with_no_download(author, klein_folder, monkeypatch):
    monkeypatch.setattr("storyloom.backends.diffusers.hardware.choose_device", lambda _: CUDA)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "a card")
    on_computer(monkeypatch, card(7.7))
    sdxl, klein = author("doctor").split("With --model klein")
    assert "RAIL" in sdxl
    assert "4B is Apache-2.0" in klein
    assert "bfloat16 and --memory sequential, for 16.0 GB of weights.\nThe card has only" in klein
    assert "--memory int8" in klein
    report = author("doctor", "--model=klein", "--memory=int8")
    assert "--memory int8 (offload), for 8.5 GB" in report
    assert "Apache" in author("doctor", f"--model={klein_folder}")
    assert "RAIL" not in author("doctor", "--model=builtin")


def test_doctor_on_a_cpu(author, monkeypatch):
    on_computer(monkeypatch, cpu(8))
    report = author("doctor", "--model=builtin", "--device=cpu")
    assert f"torch {torch.__version__}" in report
    assert "16 steps, guidance 3, 64x64" in report
    assert "--dtype float32 and --memory full" in report
    assert "Downloads go to" in report
    report = author("doctor", "--device=cpu")
    assert "13.9 GB of weights." in report
    assert "--dtype bfloat16" in report


@pytest.mark.parametrize(("whole_pixels", "latent_side"), [(0, 256), (1500**2, 512)])
def test_tiles_are_as_large_as_can_be_decoded(whole_pixels, latent_side):
    stock = tiny_sdxl()
    stock.vae.tile_sample_min_size = 1024
    stock.vae.tile_latent_min_size = 512
    use_tiles(stock, whole_pixels)
    assert stock.vae.use_tiling
    assert stock.vae.tile_latent_min_size == latent_side


def test_only_a_picture_that_is_too_large_is_decoded_in_tiles(monkeypatch):
    monkeypatch.setattr(Budget, "whole_pixels", 64 * 64)
    pipe = StoryPipeline.from_pretrained("builtin", device="cpu")
    vae = pipe.pipeline.vae
    tiled = []
    vae.decoder.register_forward_pre_hook(lambda *_: tiled.append(vae.use_tiling))
    story = Story.of("a red fox", ["in the snow"])
    for width, expected in ((64, False), (80, True), (64, False)):
        tiled.clear()
        pipe(story, method="plain", num_inference_steps=1, width=width)
        assert set(tiled) == {expected}


def klein_story(folder, scenes, **settings):
    settings = {"model": str(folder), "size": "64x64", "steps": 1} | settings
    return Story.of("a red fox", scenes).with_settings(Settings.parse(settings))


def job(story, options):
    """Draws as the studio does, with a new back end that may find its model in the options."""
    runner = Runner.open(story.settings, options)
    images = [image for image, _ in comparison(runner, story, ["reference"])]
    return images, runner.backend.model.backbone.pipe


@pytest.mark.parametrize("memory", ["auto", "int8"])
def test_the_encoder_is_freed_and_comes_back_only_for_a_new_prompt(klein_folder, memory):
    first = klein_story(klein_folder, ["in the snow"], memory=memory)
    second = klein_story(klein_folder, ["by the sea"], memory=memory)
    options = Options("cpu")
    backbone = Runner.open(first.settings, options).backend.model.backbone
    encoder = weakref.ref(backbone.pipe.text_encoder)
    loads = []
    load = backbone.spare_encoder.load
    object.__setattr__(backbone.spare_encoder, "load", lambda: loads.append(1) or load())

    job(first, options)
    job(first, options)
    assert encoder() is None
    assert not loads

    images, pipe = job(second, options)
    assert pipe is backbone.pipe
    assert pipe.text_encoder is None
    assert loads == [1]
    held = StoryPipeline.for_story(second, device="cpu")
    assert held(second).images == images
    assert held.pipeline.text_encoder is not None


def test_an_encoder_that_a_lora_changed_is_kept(klein_folder, tmp_path):
    stock = Flux2Transformer2DModel.from_pretrained(klein_folder / "transformer")
    plain = tmp_path / "plain.safetensors"
    save_klein_lora(stock.state_dict(), str(plain), "diffusers")
    with_encoder = tmp_path / "both.safetensors"
    save_file({"lora_te_model_layers_0_mlp_up_proj.lokr_w1": torch.ones(2, 2)}, with_encoder)
    source = locate(Settings(model=str(klein_folder)))
    assert spare_encoder_of(replace(source, loras=((plain, 1),))) == "text_encoder"
    assert spare_encoder_of(replace(source, loras=((with_encoder, 1),))) is None


def test_the_estimate_is_for_the_story_s_references_and_follows_a_larger_cast(klein_folder):
    alone = klein_story(klein_folder, ["in the snow"])
    characters = {"pim": "a fox", "bo": "a frog", "kit": "a cat"}
    data = {"characters": characters, "scenes": ["Pim waves", "Pim, Bo and Kit dance"]}
    crowded = Story.parse(data).with_settings(alone.settings)
    runner = Runner.open(alone.settings, Options("cpu"))
    counts = []
    for story in (alone, crowded):
        runner.plan(story)
        counts.append(runner.backend.model.adapters.references)
    assert counts == [1, 3]

    # The mode depends on nothing else here, so only the larger cast needs a new one.
    mode = property(lambda budget: "full" if budget.sizes.references < 3 else "tiled")
    pipes = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Budget, "mode", mode)
        for story in (alone, alone, crowded, alone):
            runner.plan(story)
            pipes.append(runner.backend.model.backbone.pipe)
    assert pipes[0] is pipes[1]
    assert pipes[1] is not pipes[2]
    assert pipes[2] is pipes[3]


def test_an_installed_watermarker_is_not_used(monkeypatch):
    module = pipeline_stable_diffusion_xl
    monkeypatch.setattr(module, "is_invisible_watermark_available", lambda: True)
    monkeypatch.setattr(module, "StableDiffusionXLWatermarker", object, raising=False)
    assert StableDiffusionXLPipeline.from_pretrained(MODEL_FOLDERS["builtin"]).watermark is not None
    assert StoryPipeline.from_pretrained("builtin", device="cpu").pipeline.watermark is None
