"""`--fast`, against the stock pipelines: small and random."""

from pathlib import Path

import numpy as np
import pytest
import torch
from diffusers import DPMSolverMultistepScheduler
from PIL import Image

from storyloom import Method, Story, StoryPipeline
from storyloom.backends.diffusers import tensor_file
from storyloom.backends.diffusers.sharing import token_bank
from storyloom.backends.problems import ModelProblem
from storyloom.errors import StoryloomError
from storyloom.story import Settings
from tests.shots import plan
from tests.tiny import save_ip_adapter, tiny_sdxl
from tests.tiny_klein import small_tokenizer, tiny_klein

pytestmark = pytest.mark.filterwarnings("ignore:This model draws best near")


def story(steps, scenes=("at home",), **pip):
    settings = Settings(fast=True, steps=steps, size=(16, 16))
    return Story.parse(
        {
            "characters": {"pip": {"description": "a fox", **pip}},
            "scenes": scenes,
            "settings": settings,
        }
    )


def batches(pipe):
    seen = []
    pipe.unet.conv_in.register_forward_pre_hook(lambda _, given: seen.append(len(given[0])))
    return seen


def test_it_is_16_steps_for_50_of_diffusers_own_second_order_sampler():
    seen = batches(stock := tiny_sdxl())
    [ours] = StoryPipeline(stock)(story(50), method="plain").images
    assert seen == [2] * 16
    stock.scheduler = DPMSolverMultistepScheduler.from_config(
        stock.scheduler.config, use_karras_sigmas=True
    )
    [expected] = stock(
        "a fox at home",
        num_inference_steps=16,
        width=16,
        height=16,
        generator=torch.Generator().manual_seed(42),
    ).images
    assert np.array_equal(ours, expected)


@pytest.mark.parametrize("method", ["decorstory", "anchor", "sdec+consistory", "storydiffusion"])
def test_every_kind_of_method_draws_with_it_and_with_an_ip_adapter(tmp_path, method):
    one_level = {
        "block_out_channels": (16,),
        "down_block_types": ("CrossAttnDownBlock2D",),
        "up_block_types": ("CrossAttnUpBlock2D",),
    }
    save_ip_adapter(stock := tiny_sdxl(**one_level), tmp_path)
    stock.load_ip_adapter(str(tmp_path), "", "ip.safetensors")
    Image.radial_gradient("L").save(picture := str(tmp_path / "pip.png"))
    pip = {"reference": picture} | ({"portrait": picture} if method == "anchor" else {})
    seen = batches(stock)
    first, second = StoryPipeline(stock)(
        story(11, ["at home", "at sea"], **pip), method=method
    ).images
    assert (seen[-10:], first != second) == ([2] * 10, True)


def test_klein_gets_references_of_a_quarter_of_the_pixels(shared):
    pipe = StoryPipeline(stock := tiny_klein(shared, small_tokenizer))
    output = pipe(story(1), width=128, height=128)
    [shot] = plan(story(1), pipe._backbone.spec, Method.named("reference"))
    [expected] = stock(
        image=output.portraits["pip"].resize((64, 64), Image.Resampling.LANCZOS),
        prompt=output.prompts[0],
        width=128,
        height=128,
        num_inference_steps=1,
        generator=torch.Generator().manual_seed(shot.sampling.seed),
    ).images
    assert np.array_equal(output.images[0], expected)


def test_a_fast_picture_is_finished_and_a_model_of_few_steps_says_that_it_gains_nothing(
    author, storyloom
):
    author.draw(["at home"], "--fast", settings={"steps": 11})
    assert "draft" not in storyloom("export", "book", "b.html").err
    author("draw", "story.yaml", "--out=book", "--steps=11", "--fast")
    author.write(["at home"], settings={"steps": 11})
    assert "Drew 1" in author("draw", "book", "--no-fast")
    assert "Drew 0" in author("draw", "book", "--fast")
    assert (
        "Fast drawing has no effect at 4 steps"
        in storyloom("check", "story.yaml", "--fast", "--steps=4").err
    )


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_tokens_come_back_from_the_disk_as_they_were(monkeypatch, tmp_path, dtype):
    monkeypatch.setattr(tensor_file, "_MOST_IN_MEMORY", 100)
    monkeypatch.setattr(token_bank, "bank_folder", lambda: tmp_path)
    bank = token_bank.TokenBank()
    tokens = {(n, "up"): torch.randn(2, 4, n).to(dtype).mT for n in (9, 0, 5)}
    for key, tensor in tokens.items():
        bank[key] = tensor
        assert torch.equal(bank[9, "up"], tokens[9, "up"])
    assert all(torch.equal(bank[key], tensor) for key, tensor in tokens.items())
    assert list(tmp_path.iterdir()) == []


def test_a_folder_that_cannot_hold_the_tokens_is_named(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setattr(tensor_file, "_MOST_IN_MEMORY", 100)
    monkeypatch.setattr(token_bank, "bank_folder", lambda: tmp_path / "file/cache")
    with pytest.raises(StoryloomError, match=r"file.cache") as raised:
        token_bank.TokenBank()[0, "up"] = torch.zeros(100)
    assert raised.value.problem.kind is ModelProblem.NO_SPACE_FOR_LEADS


def test_a_fast_take_names_its_sampler_and_its_flags_are_repaired(author):
    author.draw(["at home"], "--fast", "--steps=35")
    assert "Steps: 11, Sampler: DPM++ 2M," in Image.open("book/frames/0001.png").text["parameters"]
    for name in ("storyloom.json", ".storyloom-copy.json"):
        Path("book", name).unlink()
    assert "1 done" in author("repair", "book", "story.yaml")


def test_anchor_leaves_a_caller_s_weights_trainable():
    pipe = StoryPipeline.from_pretrained("builtin-stage", device="cpu")
    modes = []
    pipe.pipeline.vae.encoder.register_forward_pre_hook(
        lambda *_: modes.append(torch.is_inference_mode_enabled())
    )
    pipe(Story.of("a red fox wearing blue with a hat", ["waving"]), method="anchor", seed=11)
    assert modes
    assert not any(modes)
    for part in (pipe.pipeline.unet, pipe.pipeline.vae):
        assert not any(weight.is_inference() for weight in part.parameters())


def test_a_caller_s_weights_and_callback_can_still_use_gradients():
    pipe = StoryPipeline(tiny_sdxl().to(dtype=torch.float16))
    pipe(fox := Story.of("a fox", ["at home"]), num_inference_steps=1, width=16, height=16)
    assert not any(weight.is_inference() for weight in pipe.pipeline.vae.parameters())
    seen = []
    StoryPipeline(tiny_sdxl())(
        fox,
        num_inference_steps=1,
        callback_on_step_end=lambda *own: seen.append(own[3]["latents"].is_inference()),
    )
    assert seen == [False]
