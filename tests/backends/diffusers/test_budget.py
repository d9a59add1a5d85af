"""Each decision about memory and downloads, from the facts of a computer."""

from dataclasses import replace
from pathlib import Path

import pytest
import torch

from storyloom.backends.diffusers.hardware import empty_cache, read_hardware, warn_if_model_is_slow
from storyloom.backends.diffusers.loading.adapters import RequiredAdapters
from storyloom.backends.diffusers.loading.budget import Budget
from storyloom.backends.diffusers.loading.downloads import Download, weight_files
from storyloom.backends.diffusers.loading.known_models import KNOWN_MODELS
from storyloom.backends.diffusers.loading.pipeline import empty_components, sizes_of
from storyloom.backends.diffusers.loading.shortages import check_computer, obstacle, problems_of
from storyloom.backends.diffusers.loading.source import locate
from storyloom.story import Settings
from storyloom.story.settings import DEFAULT_MODEL, KLEIN
from storyloom.studio.machine import how_it_runs
from tests.backends.computers import card, cpu, mac
from tests.backends.remedies import refused_with, warned_with


def klein(hardware, asked=None, references=1, side=1024, dtype=torch.bfloat16):
    sizes = KNOWN_MODELS[KLEIN][1](side**2, dtype)
    return Budget(sizes, hardware, asked).with_references(references)


def sdxl(hardware, asked=None, side=1024, dtype=torch.float16):
    return Budget(KNOWN_MODELS[DEFAULT_MODEL][1](side**2, dtype), hardware, asked)


@pytest.mark.parametrize(("model", "name"), [(KLEIN, "flux2-klein-4b"), (DEFAULT_MODEL, "sdxl")])
def test_the_known_sizes_are_those_of_the_configs(shared, model, name):
    source = locate(Settings(model=str(shared / "architectures" / name)))
    real = sizes_of(source, empty_components(source), torch.bfloat16, RequiredAdapters())
    known = KNOWN_MODELS[model][1](1024**2, torch.bfloat16)
    assert known.weights == pytest.approx(real.weights, rel=0.005)
    assert (known.int8_weights or {}) == pytest.approx(real.int8_weights or {}, rel=0.005)
    assert replace(known, weights=real.weights, int8_weights=real.int8_weights) == real


@pytest.mark.parametrize(
    ("budget", "mode", "tiles"),
    [
        (sdxl(card(23)), "full", False),
        (sdxl(card(11)), "offload", False),
        (sdxl(card(11, ram=8)), "tiled", True),
        (sdxl(card(7.3)), "offload", False),
        (sdxl(card(5.5)), "sequential", False),
        (sdxl(card(3.5)), "sequential", True),
        (sdxl(card(23), "tiled"), "tiled", True),
        (sdxl(card(8), "full"), "full", False),
        (sdxl(mac(16)), "tiled", True),
        (sdxl(mac(24)), "full", False),
        (klein(card(23)), "full", False),
        (klein(card(15.5)), "offload", False),
        (klein(card(15.5), "int8"), "int8 (full)", False),
        (klein(card(10.5)), "offload", False),
        (klein(card(10.5), references=4), "sequential", False),
        (klein(card(7.3)), "sequential", False),
        (klein(card(6.5), "int8"), "int8 (offload)", False),
        (klein(card(6.5), "int8", references=4), "int8 (sequential)", False),
        (klein(card(11.6), "int8", references=4), "int8 (offload)", False),
        (klein(card(15.5), side=3072), "offload", True),
        (klein(card(11.5, is_old=True)), "offload", False),
        (klein(card(7.3, is_old=True), "int8"), "int8 (offload)", False),
        (klein(mac(16)), "full", False),
        (klein(mac(16), references=4), "full", False),
        (klein(mac(24), side=2048), "tiled", True),
    ],
)
def test_the_mode_and_the_tiles(budget, mode, tiles):
    assert budget.mode_name == mode
    assert budget.needs_tiles == tiles


@pytest.mark.parametrize(("references", "counted"), [(0, 0.6), (1, 1.2), (2, 1.7), (4, 2.8)])
def test_the_estimate_is_a_little_above_klein_s_counted_tensors(references, counted):
    assert 1 < klein(card(24), references=references).denoising / (counted * 1e9) < 1.2


def test_the_encoder_is_dropped_only_where_that_frees_memory():
    assert klein(mac(32)).dropped_encoder == "text_encoder"
    assert klein(cpu(64)).kept_weights == pytest.approx(7.92e9, rel=0.01)
    assert klein(card(12)).dropped_encoder is None
    assert klein(mac(32), "offload").dropped_encoder is None
    assert sdxl(mac(32)).dropped_encoder is None


@pytest.mark.parametrize(
    ("budget", "pattern"),
    [
        (klein(card(15, ram=13.6)), r"16\.0 GB of this computer's memory.*13\.6 GB.*--memory int8"),
        (klein(card(1.2)), r"card has 1\.2 GB free\. Close other programs"),
        (klein(card(7.5), "full"), r"mode full takes about 1\d\.\d GB.*auto would take less"),
        (klein(card(6), "offload"), "mode offload takes about"),
        (klein(cpu(20), "int8", dtype=torch.float32), r"takes about 3\d\.\d GB"),
        (klein(mac(8)), r"at most 9\.7 GB.*--memory int8"),
        (sdxl(cpu(8), dtype=torch.float32), "--dtype bfloat16"),
    ],
)
def test_what_cannot_work_is_refused_before_a_download_and_tried_without_one(budget, pattern):
    with refused_with(pattern):
        check_computer(budget, will_download=True)
    with warned_with(pattern):
        check_computer(budget, will_download=False)
    assert how_it_runs(budget) == "no"


@pytest.mark.parametrize(
    ("budget", "pattern"),
    [
        (klein(mac(16)), r"11\.5 GB is free.*until the prompts are read.*--memory int8"),
        (klein(card(11.5, ram=17)), r"14\.0 GB is free.*very slow.*--memory int8"),
        (klein(card(7.3)), "one layer at a time.*--memory int8"),
        (sdxl(card(4)), "one layer at a time, which is slow. Close other programs"),
        (klein(card(11.5, is_old=True)), "older than the RTX 30 series"),
    ],
)
def test_what_will_be_slow_gets_a_warning(budget, pattern):
    with warned_with(pattern):
        check_computer(budget, will_download=True)
    assert obstacle(budget) is None
    assert how_it_runs(budget) == "slowly"


@pytest.mark.parametrize(
    "budget",
    [
        klein(card(23, ram=16)),
        klein(card(11.5, ram=32)),
        klein(card(7.3, ram=16), "int8"),
        klein(card(7.3), "sequential"),
        klein(mac(16), "int8"),
        klein(mac(32)),
        sdxl(card(7.3, ram=16, is_old=True)),
    ],
)
def test_nothing_is_said_of_what_fits(budget):
    assert problems_of(budget) == []
    assert how_it_runs(budget) == "yes"


def test_a_large_model_that_is_loaded_for_a_cpu_gets_a_warning(shared, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 8)
    spec = locate(Settings(model=str(shared / "architectures/sdxl"))).spec
    warn_if_model_is_slow(spec, torch.device("cuda"))
    with warned_with(r"each picture will take roughly \d+ minutes"):
        warn_if_model_is_slow(spec, torch.device("cpu"))


def test_a_download_says_what_how_much_and_where_or_is_refused():
    download = Download(KLEIN, 15_960_000_000, Path("cache"), free_disk=20 * 10**9)
    assert f"16.0 GB of {KLEIN} to cache." in download.notice().sentence
    with refused_with(r"16\.0 GB.*has 9\.0 GB free.*HF_HOME"):
        replace(download, free_disk=9 * 10**9).notice()


def test_only_the_files_that_diffusers_takes_are_counted():
    shards = [f"unet/model.fp16-0000{number}-of-00002.safetensors" for number in (1, 2)]
    others = ["unet/model.safetensors", "unet/model.bin", "unet/model.non_ema.safetensors"]
    listing = [*shards, *others, "unet/model.onnx", "unet.safetensors", "vae/model.bin"]
    assert weight_files(listing, "unet", "fp16") == shards
    assert weight_files(listing, "unet", None) == ["unet/model.safetensors"]
    assert weight_files(listing, "vae", "fp16") == ["vae/model.bin"]


def test_a_mac_s_cache_does_not_count_as_memory_in_use(monkeypatch):
    held = {"tensors": 10**9, "cache": 6 * 10**9}
    monkeypatch.setattr(torch.mps, "recommended_max_memory", lambda: 11 * 10**9)
    monkeypatch.setattr(torch.mps, "driver_allocated_memory", lambda: sum(held.values()))
    monkeypatch.setattr(torch.mps, "empty_cache", lambda: held.update(cache=0))
    assert read_hardware(torch.device("mps")).free == 10 * 10**9
    held["cache"] = 1
    empty_cache(torch.device("mps"))
    assert held["cache"] == 0
