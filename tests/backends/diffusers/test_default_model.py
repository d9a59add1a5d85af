"""With no GPU, the default model is fetched only for someone who has chosen it."""

import re

import pytest
import torch
from huggingface_hub import constants

from storyloom import Story, StoryPipeline
from storyloom.backends.diffusers.default_model import check_default_model
from storyloom.files.digests import Digests
from storyloom.story import Settings
from storyloom.story.settings import DEFAULT_MODEL
from tests.backends.remedies import refused_with

COMMIT = "1" * 40
CHOICES = f"(?s)no GPU.*--model builtin.*storyloom demo.*--model {DEFAULT_MODEL}"


@pytest.fixture(autouse=True)
def new_computer(monkeypatch, tmp_path):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr("storyloom.backends.diffusers.hardware.missing_cuda_build", lambda: None)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))


def test_python_stops_with_the_choices():
    with refused_with(CHOICES):
        StoryPipeline.for_story(Story.of("a fox", ["at home"]))


def test_it_goes_on_with_a_named_model_a_named_device_or_a_gpu(monkeypatch):
    check_default_model(Settings(model=DEFAULT_MODEL), Digests(), None)
    check_default_model(Settings(), Digests(), "cpu")
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    check_default_model(Settings(), Digests(), None)


def test_it_goes_on_for_a_project_that_has_drawn_with_it():
    with refused_with(CHOICES):
        check_default_model(Settings(), Digests({"some/other": f"some/other@{COMMIT}"}), None)
    check_default_model(Settings(), Digests({DEFAULT_MODEL: f"{DEFAULT_MODEL}@{COMMIT}"}), None)


def test_it_goes_on_once_the_weights_and_not_only_the_configs_are_downloaded(tmp_path):
    repo = tmp_path / "hub" / f"models--{DEFAULT_MODEL.replace('/', '--')}"
    unet = repo / "snapshots" / COMMIT / "unet"
    unet.mkdir(parents=True)
    (repo / "refs").mkdir()
    (repo / "refs/main").write_text(COMMIT)
    (unet / "config.json").write_text("{}")
    with refused_with(CHOICES):
        check_default_model(Settings(), Digests(), None)
    (unet / "diffusion_pytorch_model.safetensors").touch()
    check_default_model(Settings(), Digests(), None)


@pytest.mark.parametrize("command", [["draw"], ["audition"], ["compare"], ["bench", "--out=runs"]])
def test_a_command_stops_before_it_asks_the_hub(storyloom, tmp_path, command):
    (tmp_path / "fox.yaml").write_text("characters: {pim: a fox}\nscenes: [Pim runs, Pim sits]\n")
    run = storyloom(*command, "fox.yaml")
    assert run.code == 1
    assert re.search(CHOICES, run.err), run.err
    assert not list(tmp_path.rglob("storyloom.json"))


def test_check_goes_on_to_ask_the_hub(storyloom):
    run = storyloom("check", "--character", "a fox", "--scene", "at home")
    assert "cannot be reached" in run.err
