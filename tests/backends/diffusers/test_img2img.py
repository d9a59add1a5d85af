"""The redrawing of one tile, against the stock pipelines: small and random."""

import diffusers
import numpy as np
import pytest
import torch
from PIL import Image

from storyloom import Method, Story
from storyloom.backends.diffusers.backbone import Backbone
from storyloom.backends.diffusers.img2img import Img2Img
from storyloom.story import Settings
from tests.shots import plan
from tests.tiny import tiny_flux, tiny_sd3, tiny_sd15, tiny_sdxl
from tests.tiny_klein import small_tokenizer, tiny_klein

TILE = Image.fromarray(np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype="u1"))
STORY = Story.of("a fox", ["at sea"]).with_settings(Settings(steps=8, size=(64, 64), guidance=1.0))
FAMILIES = {
    "StableDiffusionXLImg2Img": lambda _: tiny_sdxl(),
    "StableDiffusionImg2Img": lambda _: tiny_sd15(),
    "StableDiffusion3Img2Img": lambda shared: tiny_sd3(shared / "architectures/sd3"),
    "FluxImg2Img": lambda shared: tiny_flux(shared / "architectures/flux-schnell"),
    "Flux2KleinInpaint": lambda shared: tiny_klein(shared, small_tokenizer),
}


@pytest.mark.filterwarnings("ignore:This model draws best near")
@pytest.mark.parametrize("name", FAMILIES)
def test_a_tile_has_the_stock_pixels(shared, name):
    backbone = Backbone(pipe := FAMILIES[name](shared))
    [shot], scheduler = plan(STORY, backbone.spec, Method()), pipe.scheduler
    ours = Img2Img(backbone)(TILE, shot, 0.25)
    if "Flow" in type(scheduler).__name__:
        scheduler = type(scheduler).from_config(
            scheduler.config, shift=1.0, use_dynamic_shifting=False
        )
    stock = getattr(diffusers, f"{name}Pipeline").from_pipe(pipe, scheduler=scheduler)
    options = {"mask_image": Image.new("L", TILE.size, 255)} if "Inpaint" in name else {}
    options |= {"width": 64, "height": 64} if "Flow" in type(scheduler).__name__ else {}
    [expected] = stock(
        prompt="a fox at sea",
        image=TILE,
        strength=0.25,
        num_inference_steps=8,
        guidance_scale=1.0,
        generator=torch.Generator().manual_seed(42),
        **options,
    ).images
    assert ours.tobytes() == expected.tobytes() != TILE.tobytes()
