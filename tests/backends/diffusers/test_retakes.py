"""A retake differs from the first take by as much as was asked, whatever the model's sampler."""

import numpy as np
import pytest
from diffusers import (
    DDPMScheduler,
    EulerAncestralDiscreteScheduler,
    EulerDiscreteScheduler,
    FluxKontextPipeline,
    LCMScheduler,
)

from storyloom import Method, Story, StoryPipeline
from storyloom.backends.diffusers.backbone import Backbone
from storyloom.backends.diffusers.renderer import ShotRenderer
from storyloom.backends.diffusers.schedulers import sampler_name
from storyloom.story import Settings
from tests.shots import plan
from tests.tiny import tiny_flux, tiny_sd3, tiny_sd15, tiny_sdxl
from tests.tiny_klein import small_tokenizer, tiny_klein

pytestmark = pytest.mark.filterwarnings("ignore:This model draws best near")

FAMILIES = {
    "sdxl": lambda shared: tiny_sdxl(),
    "sd15": lambda shared: tiny_sd15(),
    "sd3": lambda shared: tiny_sd3(shared / "architectures/sd3"),
    "flux": lambda shared: tiny_flux(shared / "architectures/flux-schnell"),
    "kontext": lambda shared: FluxKontextPipeline(**FAMILIES["flux"](shared).components),
    "klein": lambda shared: tiny_klein(shared, small_tokenizer),
}


def first_shot(stock, **settings):
    story = Story.of("a fox", ["in the snow"]).with_settings(Settings(**settings))
    [shot] = plan(story, Backbone(stock).spec, Method.named("plain"))
    return shot


def pixels(stock, shot):
    return np.asarray(ShotRenderer(Backbone(stock)).render(shot, {}, None), dtype=int)


def check_retakes(stock, shot):
    """The measure is how far another seed's picture is, which `vary` 1 should match."""
    scheduler = stock.scheduler
    first = pixels(stock, shot)

    def distance(other):
        return np.abs(pixels(stock, other) - first).mean()

    another_seed = np.mean([distance(shot.with_seed(seed)) for seed in (1, 2, 3)])
    wholly = np.mean([distance(shot.with_variation(take, 1)) for take in (2, 3, 4)])
    slightly = np.mean([distance(shot.with_variation(take, 0.05)) for take in (2, 3, 4)])
    assert wholly > 0.6 * another_seed > 1
    assert 0 < slightly < wholly / 2
    assert distance(shot) == 0
    assert stock.scheduler is scheduler
    assert "step" not in vars(scheduler)


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_with_its_default_sampler(shared, family):
    stock = FAMILIES[family](shared)
    check_retakes(stock, first_shot(stock, steps=3, size=(32, 32)))


@pytest.mark.parametrize("model", ["builtin", "builtin-stage"])
def test_each_built_in_model_with_its_default_sampler(model):
    stock = StoryPipeline.from_pretrained(model, dtype="float32").pipeline
    check_retakes(stock, first_shot(stock, steps=4))


@pytest.mark.parametrize("kind", [EulerAncestralDiscreteScheduler, LCMScheduler, DDPMScheduler])
def test_a_model_whose_own_scheduler_adds_noise(kind):
    stock = tiny_sdxl()
    stock.scheduler = kind.from_config(stock.scheduler.config)
    check_retakes(stock, first_shot(stock, steps=8, size=(32, 32)))


def test_a_named_sampler_that_adds_noise():
    stock = tiny_sdxl()
    check_retakes(stock, first_shot(stock, steps=8, size=(32, 32), sampler="DDPM"))


@pytest.mark.parametrize(
    ("kind", "settings", "name", "drawn_by"),
    [
        (EulerDiscreteScheduler, {}, "Euler", "EulerDiscrete"),
        (EulerDiscreteScheduler, {"fast": True}, "DPM++ 2M Karras", "DPMSolverMultistep"),
        (EulerDiscreteScheduler, {"fast": True, "sampler": "DDIM"}, "DDIM", "DDIM"),
        (LCMScheduler, {"fast": True}, "LCM", "LCM"),
    ],
)
def test_the_sampler_s_name_is_that_of_what_draws(kind, settings, name, drawn_by):
    stock = tiny_sdxl()
    stock.scheduler = kind.from_config(stock.scheduler.config)
    shot = first_shot(stock, steps=2, size=(16, 16))
    shot = shot.model_copy(update={"sampling": shot.sampling.model_copy(update=settings)})
    used = set()
    stock.unet.register_forward_pre_hook(lambda *_: used.add(type(stock.scheduler).__name__))
    pixels(stock, shot)
    assert sampler_name(stock.scheduler, shot.sampling) == name
    assert used == {f"{drawn_by}Scheduler"}
