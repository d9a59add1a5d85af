"""What the `storyloom` program leaves unimported, each in a new process."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from storyloom import Story, StoryPipeline
from storyloom.cli import startup
from storyloom.story import Settings
from storyloom.story.samplers import SAMPLERS
from tests.original import save_lora

OPTIONAL = {"peft", "scipy", "torchao", "torchsde"}
FOX = ["--character=a red fox", "--scene=in the snow", "--steps=3", "--device=cpu", "--out=o"]
DRAW_AND_REPORT = """
import json, sys
from contextlib import suppress
from storyloom.__main__ import run

try:
    run()
except SystemExit as stop:
    assert not stop.code
imported = [name for name in sys.modules if "." not in name]

import scipy.ndimage  # as a sketch does
from diffusers import EulerDiscreteScheduler
from storyloom.backends.diffusers.schedulers import with_sampler
from storyloom.story.samplers import SAMPLERS

def works(sampler):
    with suppress(ImportError):
        with_sampler(EulerDiscreteScheduler(), sampler).set_timesteps(3)
        return True

print(json.dumps([imported, [sampler for sampler in SAMPLERS if not works(sampler)]]))
"""


def drawn_in_a_new_process(*flags):
    """Returns the picture, the optional packages that it imported, and the samplers it lacks."""
    command = [sys.executable, "-c", DRAW_AND_REPORT, "draw", *FOX, "--model=builtin", *flags]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    imported, lacking = json.loads(result.stdout.splitlines()[-1])
    [frame] = Path("o/frames").glob("*.png")
    return np.array(Image.open(frame)), OPTIONAL & set(imported), set(lacking)


def drawn_here(**settings):
    story = Story.of("a red fox", ["in the snow"]).with_settings(
        Settings.parse({"model": "builtin", "steps": 3, **settings})
    )
    return np.array(StoryPipeline.for_story(story, device="cpu")(story).images[0])


def kept_for(**settings):
    return OPTIONAL - set(startup.unused_packages(Settings.parse(settings)))


@pytest.mark.usefixtures("storyloom")
def test_a_plain_draw_imports_no_optional_package_and_gives_the_same_picture():
    picture, imported, lacking = drawn_in_a_new_process()
    assert imported == set()
    assert np.array_equal(picture, drawn_here())
    assert lacking == {sampler for sampler in SAMPLERS if kept_for(sampler=sampler)}


@pytest.mark.usefixtures("storyloom")
def test_a_lora_and_a_sampler_get_the_packages_that_they_need(builtin):
    save_lora(builtin.pipeline, "a.safetensors", ["text_encoder"], kohya=True)
    picture, *_ = drawn_in_a_new_process("--lora=a.safetensors:0.1", "--sampler=LMS")
    assert np.array_equal(picture, drawn_here(lora="a.safetensors:0.1", sampler="LMS"))


def test_other_weights_and_other_methods_may_need_any_package(monkeypatch):
    assert kept_for(model="klein") == set()
    assert kept_for(model="klein", memory="int8") == {"torchao"}
    assert kept_for(ip_adapter="some/adapter") == {"peft"}
    assert kept_for(model="some/model") == OPTIONAL
    assert kept_for(revision="old") == OPTIONAL
    monkeypatch.setattr("storyloom.methods.plugin.installed_plugins", lambda: ["theirs"])
    assert kept_for(model="klein") == OPTIONAL


def test_a_command_inside_another_program_hides_nothing(monkeypatch):
    for package in (*OPTIONAL, "diffusers", "transformers"):
        monkeypatch.delitem(sys.modules, package, raising=False)
    with startup.importing_for(Settings()):
        assert not OPTIONAL & sys.modules.keys()
