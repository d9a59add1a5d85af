"""Presets, samplers, FreeU, random seeds and memory."""

import json
import os
import re
from pathlib import Path

import diffusers
import pytest
import torch
from safetensors.torch import save_file

from storyloom import Story, StoryloomError, StoryloomWarning, StoryPipeline
from storyloom.backends.diffusers.loading.source import locate
from storyloom.builtin.reader import read
from storyloom.story import Settings
from storyloom.story.samplers import SAMPLERS
from tests.tiny import tiny_sd15, tiny_sdxl

EULER = "EulerDiscreteScheduler"


@pytest.mark.parametrize(
    ("name", "family", "more", "expected"),
    [
        ("ink", "sdxl", {}, (EULER, "leading", 50, 5, 1024)),
        (
            "sd_xl_turbo_1.0_fp16",
            "sdxl",
            {},
            ("EulerAncestralDiscreteScheduler", "trailing", 4, 0, 512),
        ),
        ("inkXL_turbo", "sdxl", {}, ("EulerAncestralDiscreteScheduler", "trailing", 4, 0, 1024)),
        ("sdxl_lightning_8step", "sdxl", {}, (EULER, "trailing", 8, 0, 1024)),
        ("sdxl_lightning_8step", "sdxl", {"preset": "none"}, (EULER, "leading", 50, 5, 1024)),
        ("ink", "sdxl", {"preset": "Lightning"}, (EULER, "trailing", 4, 0, 1024)),
        (
            "ink",
            "sdxl",
            {"lora": "sdxl_lightning_2step_lora.safetensors"},
            (EULER, "trailing", 2, 0, 1024),
        ),
        ("ink", "sdxl", {"lora": "lightning_bolts.safetensors"}, (EULER, "leading", 50, 5, 1024)),
        (
            "ink",
            "sd15",
            {"lora": "lcm-lora-sdv1-5.safetensors"},
            ("LCMScheduler", "leading", 4, 1, 512),
        ),
        ("ink", "playground-v2.5", {}, ("EDMDPMSolverMultistepScheduler", None, 50, 3, 1024)),
        ("ink", "flux-schnell", {}, ("FlowMatchEulerDiscreteScheduler", None, 4, 0, 1024)),
        ("ink", "sd3", {}, ("FlowMatchEulerDiscreteScheduler", None, 28, 7, 1024)),
    ],
)
def test_a_checkpoint_gets_its_preset(shared, tmp_path, monkeypatch, name, family, more, expected):
    monkeypatch.chdir(tmp_path)
    save_file({"model.diffusion_model.x": torch.zeros(1)}, model := f"{name}.safetensors")
    save_file({"lora_unet_x": torch.zeros(1)}, more.get("lora", "unused"))
    source = locate(Settings(model=model, config=str(shared / "architectures" / family), **more))
    scheduler, defaults = source.scheduler, source.spec.capabilities
    found = (type(scheduler).__name__, scheduler.config.get("timestep_spacing"))
    assert (*found, defaults.steps, defaults.guidance, defaults.size[0]) == expected


def test_a_preset_is_announced_and_flags_override_it(storyloom):
    tiny_sdxl().save_pretrained("ink-lightning")
    flags = ("--model=ink-lightning", "--steps=3", "--guidance=2", "--size=24x16", "--sampler=DDIM")
    run = storyloom("draw", "--character=a fox", "--scene=at home", *flags)
    assert "Using the lightning preset" in run.err
    png = Path("story-pictures/frames/0001.png").read_bytes()
    assert b"Steps: 3, Sampler: DDIM, CFG scale: 2, Seed: 42, Size: 24x16" in png


def pixels(stock, method="plain", **settings):
    story = Story.parse(
        {"characters": {"pip": "a fox"}, "scenes": ["at home"], "settings": settings}
    )
    return StoryPipeline(stock)(story, method=method, num_inference_steps=4).images[0].tobytes()


def by(stock):
    generator = torch.Generator().manual_seed(42)
    return stock("a fox at home", num_inference_steps=4, generator=generator).images[0].tobytes()


@pytest.mark.parametrize(
    ("typed", "kind", "options"),
    [
        ("euler_ancestral", "EulerAncestralDiscreteScheduler", {}),
        ("ddim", "DDIMScheduler", {"clip_sample": False}),
        ("DPM++ 2M Karras", "DPMSolverMultistepScheduler", {"use_karras_sigmas": True}),
    ],
)
def test_a_sampler_is_that_scheduler_and_is_put_back(typed, kind, options):
    stock = tiny_sdxl()
    own, ours = stock.scheduler, pixels(stock, sampler=typed)
    assert stock.scheduler is own
    stock.scheduler = getattr(diffusers, kind).from_config(own.config, **options)
    assert ours == by(stock)


# test_samplers.py checks every schedule, without the cost of a model.
@pytest.mark.parametrize(
    "sampler", [name for name in SAMPLERS if not re.search("Exponential|Uniform", name)]
)
def test_every_sampler_draws_the_scene_or_is_refused(builtin, sampler):
    settings = {"sampler": sampler, "steps": 6, "method": "plain"}
    story = Story.parse(
        {"characters": {"pip": "a red fox"}, "scenes": ["at sea"], "settings": settings}
    )
    if re.match("Heun|PLMS|DPM2|SA-Solver", sampler):
        with pytest.raises(StoryloomError, match="pure noise"):
            builtin(story)
    elif "Karras" in sampler:
        with pytest.warns(StoryloomWarning, match="Karras samplers waste"):
            builtin(story)
    else:
        assert read(builtin(story).images[0]).picture.place == "sea"


def test_lcm_s_own_pipeline_loads_as_sd_15(tmp_path):
    parts = tiny_sd15().components
    parts["unet"] = diffusers.UNet2DConditionModel.from_config(
        parts["unet"].config, time_cond_proj_dim=8
    )
    parts["scheduler"] = diffusers.LCMScheduler()
    (
        stock := diffusers.LatentConsistencyModelPipeline(**parts, requires_safety_checker=False)
    ).save_pretrained(tmp_path)
    ours = StoryPipeline.from_pretrained(tmp_path, device="cpu")(
        Story.of("a fox", ["at home"]), method="plain"
    )
    generator = torch.Generator().manual_seed(42)
    assert ours.images == stock("a fox at home", guidance_scale=8, generator=generator).images


def test_anchor_draws_with_playground_s_schedule():
    stock = tiny_sdxl()
    stock.scheduler = diffusers.EDMDPMSolverMultistepScheduler()
    assert (
        len({pixels(stock, m, sampler=s) for m in ("plain", "anchor") for s in (None, "Euler")})
        == 4
    )


def test_freeu_is_stock_s_and_is_taken_off():
    stock = tiny_sdxl()
    before, ours = by(stock), pixels(stock, freeu=True)
    assert by(stock) == before != ours
    stock.enable_freeu(s1=0.9, s2=0.2, b1=1.3, b2=1.4)
    assert by(stock) == ours


def test_a_random_seed_in_a_story_is_chosen_once_and_recorded(author, builtin, monkeypatch):
    with monkeypatch.context() as chance:
        chance.setattr("secrets.randbits", lambda _: 123)
        assert author.draw(["at home"], settings={"seed": -1}) == 1
    assert author.draw(["at home"], settings={"seed": -1}) == 0
    assert b"Seed: 123," in author.frames()[0]
    first, second = (builtin(Story.read("story.yaml")) for _ in range(2))
    assert first.seed != second.seed
    assert builtin(Story.read("story.yaml"), seed=first.seed).images == first.images


@pytest.mark.skipif(
    not os.environ.get("STORYLOOM_SDXL"), reason="opt in: see docs/developers/development.md"
)
@pytest.mark.parametrize("method", ["plain", "decorstory", "sdec", "anchor"])
def test_real_sdxl_keeps_the_character_and_changes_the_scene(author, dinov2, method):
    scenes = ["in the snow", "by the sea", "in a library"]
    author.draw(scenes, "--model", os.environ["STORYLOOM_SDXL"], "--steps=25", "--method", method)
    scores = json.loads(author("score", "book", "--json"))["mean"]
    assert scores["dino"] > 0.5
    assert scores["diversity"] > 0.2
