"""Cards and other platforms are simulated here, by making torch raise their errors."""

import os
import sys
from pathlib import Path

import pytest
import torch

from storyloom import Story
from storyloom.backends.diffusers.backbone import Backbone
from storyloom.backends.diffusers.hardware import choose_device
from storyloom.backends.diffusers.loading.hub import load_errors
from storyloom.backends.problems import ModelProblem
from storyloom.errors import StoryloomError, StoryloomWarning
from tests.backends.remedies import refused_with, warned_with

OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 11040). Please update"
NO_CODE = "CUDA error: no kernel image is available for execution on the device\nCUDA kernel"


@pytest.fixture
def cards(monkeypatch):
    """Gives the machine a card for each error, or a working card for None."""
    ones = torch.ones

    def install(*errors):
        def on_card(*size, device=None, **options):
            if str(device).startswith("cuda"):
                if error := errors[torch.device(device).index or 0]:
                    raise RuntimeError(error)
                device = None
            return ones(*size, device=device, **options)

        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(errors))
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
        monkeypatch.setattr(torch, "ones", on_card)

    return install


@pytest.mark.parametrize(
    ("error", "why"),
    [
        (OLD_DRIVER, "driver is too old for torch"),
        (NO_CODE, "has no code for the card cuda"),
        ("CUDA error: out of memory", "has no free memory"),
        ("CUDA unknown error\nmore", "CUDA cannot start on cuda.*: CUDA unknown error"),
    ],
)
def test_a_card_that_cannot_run_is_passed_over_with_the_reason(cards, error, why):
    cards(error)
    with pytest.warns(StoryloomWarning, match=f"Using the CPU.*{why}"):
        assert choose_device(None) == torch.device("cpu")
    with refused_with(f"{why}.*--device cpu"):
        choose_device("cuda")
    assert choose_device("cpu") == torch.device("cpu")
    cards(error, None)
    with pytest.warns(StoryloomWarning, match=f"Using cuda:1.*{why}"):
        assert choose_device(None) == torch.device("cuda:1")
    cards(None, error)
    assert choose_device(None) == torch.device("cuda:0")


def test_the_commands_go_on_with_an_old_driver(cards, author, storyloom):
    cards(OLD_DRIVER)
    report = author("doctor", "--model=builtin")
    assert ("driver is too old" in report, "Device: cpu" in report) == (True, True)
    author.write(["at home"])
    bench = ["bench", "builtin", "--out=out", "--steps=1", "--limit=1", "--methods=plain"]
    for command in (["draw", "story.yaml"], bench):
        run = storyloom(*command)
        assert (run.code, run.err.count("Using the CPU. The NVIDIA driver is too old")) == (0, 1)


@pytest.mark.skipif(sys.platform == "win32", reason="nvidia-smi is a shell script here")
def test_the_owner_of_a_card_is_told_that_torch_is_for_the_cpu(cards, tmp_path, monkeypatch):
    cards()
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr(torch.version, "hip", None)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("PATH", os.fspath(tmp_path))
    choose_device(None)
    (smi := Path(tmp_path, "nvidia-smi")).touch(0o755)
    smi.write_text("#!/bin/sh\necho No devices were found")
    choose_device(None)
    smi.write_text("#!/bin/sh\necho 'GPU 0: NVIDIA GeForce RTX 3060 (UUID: GPU-1)'")
    with warned_with("built for the CPU only.*pip uninstall torch"):
        assert choose_device(None) == torch.device("cpu")
    with pytest.raises(StoryloomError, match="built for the CPU only"):
        choose_device("cuda")
    choose_device("cpu")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    choose_device(None)


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
        RuntimeError("MPS backend out of memory (MPS allocated: 8.10 GB)"),
        RuntimeError("Invalid buffer size: 16.00 GB"),
        RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate 9 bytes"),
        RuntimeError("DefaultCPUAllocator: not enough memory: you tried to allocate 9 bytes"),
        RuntimeError("unable to mmap 9 bytes from file <a>: Cannot allocate memory (12)"),
        RuntimeError("bad allocation"),
        OSError("The paging file is too small for this operation to complete. (os error 1455)"),
        MemoryError(),
    ],
    ids=repr,
)
def test_each_wording_of_out_of_memory_gives_advice(builtin, monkeypatch, error):
    def fail(*_):
        raise error

    loading = load_errors("it", ModelProblem.CANNOT_LOAD_MODEL)
    with refused_with("Close other programs.*--memory offload"), loading:
        fail()
    monkeypatch.setattr(Backbone, "generate", fail)
    with pytest.raises(StoryloomError, match="Out of memory"):
        builtin(Story.of("a red fox", ["at home"]))


def test_other_errors_are_not_taken_for_it(builtin, monkeypatch):
    monkeypatch.setattr(Backbone, "generate", lambda *_: torch.ones(2) @ torch.ones(3))
    with pytest.raises(RuntimeError):
        builtin(Story.of("a red fox", ["at home"]))
