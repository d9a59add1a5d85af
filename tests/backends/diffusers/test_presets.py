"""Which names get a preset, and what it samples with."""

import pytest
from diffusers import EulerDiscreteScheduler

from storyloom import StoryloomWarning
from storyloom.backends.diffusers import presets
from storyloom.backends.diffusers.families.flux import Flux
from storyloom.backends.diffusers.families.unet import Sdxl
from storyloom.backends.diffusers.loading.source import locate
from storyloom.backends.diffusers.schedulers import scheduler_with
from storyloom.story import Settings
from tests.backends.remedies import warned_with
from tests.original import save_lora
from tests.tiny import tiny_sdxl


def detected(model="ink", *loras, family=Sdxl):
    return presets.detect_preset(family.presets, model, loras, "DDIMScheduler")


@pytest.mark.parametrize(
    "name",
    [
        "Lightning_McQueen_SDXL.safetensors",
        "SDXL_Lightning_McQueen-1500steps.safetensors",
        "Lightning_McQueen_SDXL_v1-step00001000.safetensors",
        "turbo_granny.safetensors",
        "Turbo_car",
        "TurboCarXL_v2",
        "hyperrealism_sdxl.safetensors",
        "Hyper_Detail_XL",
        "pcmaster_race_sdxl",
        "sdxl-turbo/ink",
    ],
)
def test_a_subject_is_not_a_preset(name):
    assert (detected(name), detected("ink", name)) == (None, None)


def test_a_model_whose_name_is_unclear_gets_a_hint(tmp_path):
    tiny_sdxl().save_pretrained(folder := tmp_path / "turbovisionxlSuperFast")
    with warned_with("give --preset turbo"):
        assert locate(Settings(model=str(folder))).preset is None


def test_a_lora_s_subject_may_come_first():
    assert detected("ink", "blue_lightning_sdxl.safetensors") is None


@pytest.mark.parametrize(
    ("name", "preset"),
    [
        ("stabilityai/sdxl-turbo", "turbo"),
        ("dreamshaperXL_v21TurboDPMSDE.safetensors", "turbo"),
        ("wildcardxXLTURBO_wildcardxXLTURBOV10.safetensors", "turbo"),
        ("realvisxlV50_v50LightningBakedvae.safetensors", "lightning"),
        ("juggernautXL_v9Rdphoto2Lightning.safetensors", "lightning"),
        ("sdxl_lightning_1step_unet_x0.safetensors", "lightning"),
        ("SimianLuo/LCM_Dreamshaper_v7", "lcm"),
        ("realisticVisionV60B1_v51HyperVAE.safetensors", "hyper"),
    ],
)
def test_a_distilled_checkpoint_is_known_by_its_name(name, preset):
    assert detected(name) == preset


QUARTERS = [999, 749, 499, 249]
EIGHTHS = [999, 874, 749, 624, 499, 374, 249, 124]


@pytest.mark.parametrize(
    ("name", "kind", "timesteps", "guidance"),
    [
        ("Hyper-SDXL-2steps-lora.safetensors", "DDIM", [999, 499], 0),
        ("hf://ByteDance/Hyper-SD/Hyper-SD15-8steps-CFG-lora.safetensors", "DDIM", EIGHTHS, 5),
        ("Hyper-SDXL-1step-Unet.safetensors", "DDIM", [800], 0),
        ("dmd2_sdxl_4step_lora_fp16.safetensors", "LCM", QUARTERS, 0),
        ("dmd2_sdxl_1step_unet_fp16.safetensors", "DDIM", [399], 0),
        ("pcm_sdxl_smallcfg_8step_converted.safetensors", "DDIM", EIGHTHS, 0),
        ("pcm_sdxl_normalcfg_4step_converted.safetensors", "DDIM", QUARTERS, 7.5),
        ("pcm_sdxl_lcmlike_lora_converted.safetensors", "LCM", [999, 759, 499, 259], 0),
    ],
)
def test_the_makers_timesteps_and_guidance(name, kind, timesteps, guidance):
    names = [name] if "unet" in name.lower() else ["ink", name]
    preset = presets.adjust_preset(Sdxl.presets[detected(*names)], names)
    own = EulerDiscreteScheduler(steps_offset=1, timestep_spacing="leading")
    (scheduler := scheduler_with(own, preset.scheduler, preset.options)).set_timesteps(preset.steps)
    found = (type(scheduler).__name__, scheduler.timesteps.tolist(), preset.guidance)
    assert found == (f"{kind}Scheduler", timesteps, guidance)
    assert not scheduler.config.clip_sample


def test_hyper_flux_has_its_steps_and_its_weight(shared, tmp_path, storyloom):
    save_lora(
        tiny_sdxl(),
        file := tmp_path / "Hyper-FLUX.1-dev-16steps-lora.safetensors",
        ["unet"],
        kohya=True,
    )
    assert detected("ink", file.name, family=Flux) == "hyper"
    model = str(shared / "architectures/flux-schnell")

    def weight(lora, **more):
        [(_, merged_at)] = locate(Settings(model=model, lora=lora, **more)).loras
        return merged_at

    assert weight(f"{file}:0.2") == 0.2
    assert weight(str(file), preset="none") == 1
    with pytest.warns(StoryloomWarning, match=r"lora.safetensors:0\.125"):
        assert weight(f"{file}:0.9") == 0.9
    run = storyloom("check", "--character=a fox", "--scene=home", "--model", model, "--lora", file)
    assert "at its makers' weight, 0.125, and not at 1. For another" in run.err
    source = locate(Settings(model=model, lora=str(file)))
    assert source.loras == ((file, 0.125),)
    assert source.spec.capabilities.steps == 16
