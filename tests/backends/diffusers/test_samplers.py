"""Web UIs' samplers: their names, their accuracy, and what is drawn with them."""

from inspect import signature
from pathlib import Path

import diffusers
import numpy as np
import pytest
import torch
from diffusers import DPMSolverMultistepScheduler, EulerDiscreteScheduler
from PIL import Image

from storyloom.backends.diffusers.schedulers import sampler_name, with_sampler
from storyloom.builtin.reader import read
from storyloom.planning.shot import Sampling
from storyloom.story.samplers import SAMPLERS, sampler_named


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("dpmpp_sde_gpu karras", "DPM++ SDE Karras"),
        ("dpmpp_3m_sde_gpu exponential", "DPM++ 3M SDE Exponential"),
        ("dpmpp_2m_sde_heun_gpu", "DPM++ 2M SDE Heun"),
        ("dpmpp_2s_ancestral normal", "DPM++ 2S a"),
        ("uni_pc_bh2 simple", "UniPC SGM Uniform"),
        ("lcm sgm_uniform", "LCM SGM Uniform"),
        ("sa_solver", "SA-Solver"),
    ],
)
def test_comfyui_s_names(typed, name):
    assert sampler_named(typed) == name


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("DPM adaptive", "diffusers has no sampler 'DPM adaptive'"),
        ("euler_cfg_pp", "diffusers has no sampler 'euler_cfg_pp'"),
        ("Euler a Karras", "Use: Euler a, Euler a SGM Uniform."),
        ("DPM++ 2M SDE Polyexponential", r"Use: DPM\+\+ 2M SDE, "),
        ("Eular", "Did you mean 'Euler'"),
    ],
)
def test_a_sampler_that_diffusers_lacks_is_named(typed, message):
    with pytest.raises(ValueError, match=message):
        sampler_named(typed)


def test_a_story_with_a_misnamed_sampler_opens_and_is_told_the_true_name(author, storyloom):
    author.write(["at home"], settings={"sampler": "DPM++ 2S a"})
    run = storyloom("check", "story.yaml")
    assert run.code == 1
    assert "no sampler DPM++ 2S a. " in run.err
    assert "--sampler 'DPM++ 2S SDE'" in run.err
    assert "DPM++ 2S a" not in SAMPLERS


@pytest.mark.parametrize(
    ("kind", "config", "sampler", "name"),
    [
        ("FlowMatchEulerDiscrete", {}, None, "Euler"),
        ("PNDM", {"skip_prk_steps": True}, None, "PLMS"),
        ("KDPM2AncestralDiscrete", {}, None, "DPM2 a"),
        ("DPMSolverMultistep", {"use_karras_sigmas": True}, None, "DPM++ 2M Karras"),
        ("DPMSolverMultistep", {"algorithm_type": "sde-dpmsolver++"}, None, "DPM++ 2M SDE"),
        ("DPMSolverSinglestep", {}, None, "DPMSolverSinglestepScheduler"),
        ("EulerAncestralDiscrete", {"use_karras_sigmas": True}, None, "Euler a"),
        ("EDMDPMSolverMultistep", {}, None, "DPM++ 2M Karras"),
        ("EDMDPMSolverMultistep", {}, "Euler", "Euler Karras"),
    ],
)
def test_what_draws_is_recorded_under_its_own_name(kind, config, sampler, name):
    scheduler = getattr(diffusers, f"{kind}Scheduler").from_config(config)
    sampling = Sampling(seed=0, steps=4, guidance=1, width=64, height=64, sampler=sampler)
    assert sampler_name(scheduler, sampling) == name


def test_a_named_sampler_takes_no_solver_from_the_model():
    model = DPMSolverMultistepScheduler(solver_order=3, solver_type="heun")
    config = with_sampler(model, "DPM++ 2M SDE").config
    assert (config.solver_order, config.solver_type) == (2, "midpoint")


# LCM needs a consistency model, and not a denoiser.
@pytest.mark.parametrize("sampler", [name for name in SAMPLERS if not name.startswith("LCM")])
@pytest.mark.filterwarnings("ignore:Should have t")
def test_a_perfect_denoiser_gives_back_its_distribution(sampler):
    """The data are normal, with a mean of 2 and a deviation of 1, so the best estimate is known."""
    betas = {"beta_start": 0.00085, "beta_end": 0.012, "beta_schedule": "scaled_linear"}
    scheduler = with_sampler(EulerDiscreteScheduler(**betas, timestep_spacing="trailing"), sampler)
    generator, scheduler.noise_sampler_seed = torch.Generator().manual_seed(0), 0
    options = (
        {"generator": generator} if "generator" in signature(scheduler.step).parameters else {}
    )
    scheduler.set_timesteps(20)
    sample = torch.randn(1, 1, 32, 32, generator=generator) * scheduler.init_noise_sigma
    for timestep in scheduler.timesteps:
        alpha = float(np.interp(float(timestep), range(1000), scheduler.alphas_cumprod))
        noise = (1 - alpha) ** 0.5 * (
            scheduler.scale_model_input(sample, timestep) - 2 * alpha**0.5
        )
        sample = scheduler.step(noise, timestep, sample, **options)[0]
    assert (sample.mean(), sample.std()) == (pytest.approx(2, abs=0.2), pytest.approx(1, abs=0.3))


@pytest.mark.parametrize("sampler", ["DPM++ SDE", "DPM++ 3M SDE"])
def test_a_seed_repeats_and_a_retake_and_a_fix_differ(author, sampler):
    def shown(folder="book"):
        return Image.open(f"{folder}/frames/0001.png").convert("RGB")

    author.draw(["by the sea"], settings={"sampler": sampler, "steps": 4, "method": "plain"})
    author("draw", "story.yaml", "--out=again")
    first = shown()
    assert first.tobytes() == shown("again").tobytes()
    author("retake", "book", "1", "--vary=1")
    [retake] = Path("book/takes").glob("*/2.png")
    assert np.abs(np.subtract(Image.open(retake).convert("RGB"), first, dtype=int)).mean() > 2

    mask = Image.new("L", first.size)
    mask.paste(255, (8, 12, 56, 64))
    mask.save("mask.png")
    author("fix", "book", "1", "--prompt=a blue owl by the sea", "--mask=mask.png")
    picture = read(shown()).picture
    assert (picture.place, picture.figures[0].look.colour) == ("sea", "blue")
