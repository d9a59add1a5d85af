"""How FLUX.2 klein is fitted onto a small GPU."""

import sys
from dataclasses import replace

import pytest
import torch
from accelerate import cpu_offload
from accelerate.hooks import CpuOffload
from diffusers import Flux2Transformer2DModel, TorchAoConfig
from torch.testing import assert_close
from torchao.quantization import Int8Tensor, Int8WeightOnlyConfig

from storyloom import Story, StoryloomError, StoryPipeline
from storyloom.backends.diffusers.loading.adapters import RequiredAdapters
from storyloom.backends.diffusers.loading.int8 import quantise
from storyloom.backends.diffusers.loading.known_models import KNOWN_MODELS
from storyloom.backends.diffusers.loading.memory import move_to_device
from storyloom.backends.diffusers.loading.pipeline import empty_components, sizes_of
from storyloom.backends.diffusers.loading.source import locate
from storyloom.story import Settings
from storyloom.story.settings import KLEIN
from tests.backends.remedies import refused_with, warned_with
from tests.original_klein import save_klein_file, save_klein_lora
from tests.tiny import tiny_flux, tiny_sd3

CUDA = torch.device("cuda")
STORY = Story.of("a red fox", ["in the snow", "by the sea"])
OPTIONS = {"width": 64, "height": 64, "num_inference_steps": 1}

pytestmark = pytest.mark.filterwarnings("ignore:This model draws best near")


def sizes_from_configs(folder, dtype):
    source = locate(Settings(model=str(folder)))
    return sizes_of(source, empty_components(source), dtype, RequiredAdapters())


@pytest.fixture(scope="module")
def real_sizes(shared):
    return sizes_from_configs(shared / "architectures/flux2-klein-4b", torch.bfloat16)


@pytest.fixture
def load(klein_folder):
    def load(**settings):
        settings = Settings.parse({"model": str(klein_folder)} | settings)
        return StoryPipeline.for_story(STORY.with_settings(settings), device="cpu")

    return load


@pytest.mark.parametrize(
    ("free", "usual", "with_int8", "advised"),
    [
        (23, "full", "full", False),
        (15.5, "offload", "full", False),
        (11.2, "offload", "offload", False),
        (7.3, "sequential", "offload", True),
        (5.5, "sequential", "sequential", False),
    ],
)
def test_the_mode_for_klein_4b_on_each_card(real_sizes, free, usual, with_int8, advised):
    modes = [real_sizes.mode(asked, CUDA, free * 1e9) for asked in ("auto", "int8")]
    assert modes == [usual, with_int8]
    assert bool(real_sizes.advice(None, CUDA, free * 1e9)) == advised


def test_offloading_tiles_only_a_picture_too_large_to_decode_whole(real_sizes):
    assert not real_sizes.needs_tiles("offload", 11.5e9)
    assert replace(real_sizes, pixels=3072**2).needs_tiles("offload", 11.5e9)


def test_the_sizes_that_doctor_knows_are_those_of_the_configs(real_sizes):
    known = KNOWN_MODELS[KLEIN][1](1024**2, torch.bfloat16)
    assert known.weights == pytest.approx(real_sizes.weights, rel=0.002)
    assert known.int8_weights == pytest.approx(real_sizes.int8_weights, rel=0.002)
    assert known.denoising == real_sizes.denoising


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
    move_to_device(pipe.pipeline, torch.device("cpu"), "offload", tiled=False)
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
        move_to_device(pipe.pipeline, torch.device("cpu"), memory, tiled=False)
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
    sizes = sizes_from_configs(klein_folder, torch.float32)
    free = sum(sizes.weights.values()) + sizes.denoising - 1
    monkeypatch.setattr("storyloom.backends.diffusers.loading.pipeline.free_bytes", lambda _: free)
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
    monkeypatch.setattr("storyloom.backends.diffusers.loading.memory.free_bytes", lambda _: 7.7e9)
    sdxl, klein = author("doctor").split("With --model klein")
    assert "RAIL" in sdxl
    assert "4B is Apache-2.0" in klein
    assert "bfloat16 and --memory sequential, for 16.0 GB of weights.\nIt would fit better" in klein
    report = author("doctor", "--model=klein", "--memory=int8")
    assert "--memory int8 (offload), for 8.5 GB" in report
    assert "Apache" in author("doctor", f"--model={klein_folder}")
    assert "RAIL" not in author("doctor", "--model=builtin")
