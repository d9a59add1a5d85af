"""`fix`: against the stock inpainting pipelines, and on the built-in model's readable pictures."""

import io
import json
from pathlib import Path

import diffusers
import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from storyloom import Method, Story, StoryloomError
from storyloom.backends.diffusers.backbone import Backbone
from storyloom.backends.diffusers.renderer import ShotRenderer
from storyloom.backends.diffusers.vae import latent_of
from storyloom.builtin.reader import read
from storyloom.builtin.scenery import backdrop
from storyloom.builtin.world import Look
from storyloom.files.masks import open_mask
from storyloom.planning.shot import Inpaint
from storyloom.story import Settings
from tests.shots import plan
from tests.tiny import tiny_sd15, tiny_sdxl
from tests.tiny_klein import small_tokenizer, tiny_klein

pytestmark = pytest.mark.filterwarnings("ignore:This model draws best near")


def mask_of(size, box, mode="L", ground="black", ink="white"):
    mask = Image.new(mode, size, ground)
    ImageDraw.Draw(mask).rectangle(box, ink)
    return mask


def opened(png):
    return Image.open(io.BytesIO(png))


def inpainted(stock, picture, mask, sampler=None):
    backbone = Backbone(stock)
    settings = Settings(steps=4, size=picture.size, sampler=sampler)
    [shot] = plan(Story.of("a fox", ["at home"]).with_settings(settings), backbone.spec, Method())
    images = ("picture",) * bool(backbone.spec.capabilities.max_references)
    inputs = {"inpaint": Inpaint(picture="picture", mask="mask"), "images": images}
    pictures = {"picture": picture, "mask": mask}
    return ShotRenderer(backbone).render(shot.model_copy(update=inputs), pictures, None)


def stock_options(mask):
    generator = torch.Generator().manual_seed(42)
    return {"mask_image": mask, "strength": 1, "num_inference_steps": 4, "generator": generator}


@pytest.mark.parametrize(
    ("make", "kind", "guidance", "scheduler"),
    [
        (tiny_sdxl, "StableDiffusionXLInpaintPipeline", 5, None),
        (tiny_sdxl, "StableDiffusionXLInpaintPipeline", 5, "Heun"),
        (tiny_sd15, "StableDiffusionInpaintPipeline", 7.5, None),
    ],
)
def test_inpainting_gives_the_stock_pixels(make, kind, guidance, scheduler):
    stock, picture, mask = (
        make(),
        backdrop("sea").resize((16, 16)),
        mask_of((16, 16), (4, 4, 11, 9)),
    )
    ours = inpainted(stock, picture, mask, scheduler)
    inpaint = getattr(diffusers, kind).from_pipe(stock)
    if scheduler:
        inpaint.scheduler = diffusers.HeunDiscreteScheduler.from_config(stock.scheduler.config)
    latent = latent_of(stock, picture)[None]  # given a picture, it would sample the VAE's output
    options = stock_options(mask) | {"guidance_scale": guidance, "width": 16, "height": 16}
    options["masked_image_latents"] = latent
    assert ours == inpaint("a fox at home", image=latent, **options).images[0]
    assert ours != inpainted(stock, backdrop("city").resize((16, 16)), mask, scheduler)


def test_inpainting_on_klein_gives_the_stock_pixels(shared):
    stock, mask = tiny_klein(shared, small_tokenizer), mask_of((64, 64), (16, 16, 47, 31))
    inpaint = diffusers.Flux2KleinInpaintPipeline(**stock.components, is_distilled=True)
    expected = inpaint("a fox at home", image=backdrop("sea"), **stock_options(mask)).images[0]
    assert inpainted(stock, backdrop("sea"), mask) == expected


def test_a_fix_changes_what_is_asked_and_no_pixel_outside_the_soft_edge(author):
    scenes = [{"id": "a", "prompt": "in the snow"}]
    more = {"characters": {"pip": "a red fox in a scarf"}, "settings": {"steps": 16}}
    author.draw(scenes, **more)
    before = opened(author.frames()[0])
    [fox] = read(before).picture.figures
    mask_of((64, 64), (fox.x, fox.y, fox.x + 31, fox.y + 43)).save("mask.png")
    said = author("fix", "book", "a", "--mask=mask.png", "--prompt=a blue owl in a hat in the snow")
    assert "To go back: storyloom pick book a 1" in said
    after = opened(author.frames()[0])
    seen = read(after).picture
    assert (seen.place, [f.look for f in seen.figures]) == ("snow", [Look("owl", "blue", "hat")])
    outside = np.asarray(mask_of((64, 64), (fox.x - 2, fox.y - 2, fox.x + 33, fox.y + 45))) == 0
    assert np.array_equal(np.asarray(before)[outside], np.asarray(after)[outside])
    assert json.loads(after.text["storyloom"])["fix"]["take"] == 1

    assert "done    scene 1 ('a'): take 2 of 2; a fix of take 1" in author("status", "book")
    assert author.draw(scenes, **more) == 0
    assert author.draw([{"id": "a", "prompt": "at home"}], **more) == 1
    author.draw(scenes, **more)
    assert opened(author.frames()[0]).tobytes() == after.tobytes()


def test_a_fix_of_the_user_s_large_picture_keeps_its_size_and_is_never_stale(author):
    author.draw(["at home"])
    (mine := backdrop("sea").resize((301, 203))).save("mine.png")
    author("add", "book", 1, "mine.png")
    mask_of((602, 406), (0, 0, 99, 99)).save("mask.jpg")
    assert "read: a red fox at night" in author(
        "fix", "book", 1, "--mask=mask.jpg", "--prompt=Pip at night"
    )
    changed = (np.asarray(opened(author.frames()[0])) != np.asarray(mine)).any(2)
    assert (changed[:50, :50].mean() > 0.9, changed[52:].any(), changed[:, 52:].any()) == (
        True,
        False,
        False,
    )
    assert author.draw(["at home"], "--seed=1") == 0


def test_a_stale_picture_can_be_fixed_twice_and_a_fix_is_no_take_for_best_of(author, dinov2):
    author.draw(scenes := ["at home", "in town"])
    mask_of((64, 64), (0, 0, 9, 9)).save("mask.png")
    fix = ("--mask=mask.png", "--prompt=at night")
    author("fix", "book", 2, *fix)
    author("pick", "book", 2, 1)
    assert author.draw(scenes, "--best-of=2") == 2
    author.write(scenes, settings={"seed": 1})
    author("fix", "book", 1, *fix)
    assert "now shows take 4" in author("fix", "book", 1, *fix)


def test_on_klein_an_instruction_needs_no_mask(author, klein_folder):
    author.draw(["at home"], "--model", klein_folder, "--size=64x64")
    before = opened(author.frames()[0]).convert("RGB")
    printed = author("fix", "book", 1, "--prompt=Give Pip a hat")
    assert "read: Pip looks like this: a red fox. Give Pip a hat" in printed
    after = opened(author.frames()[0])
    seed = json.loads(after.text["storyloom"])["fix"]["details"]["shot"]["sampling"]["seed"]
    stock = diffusers.Flux2KleinPipeline.from_pretrained(klein_folder)
    generator = torch.Generator().manual_seed(seed)
    prompt = "Pip looks like this: a red fox. Give Pip a hat"
    [expected] = stock(before, prompt, num_inference_steps=2, generator=generator)[0]
    assert after.tobytes() == expected.tobytes()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--prompt=a hat"], "cannot follow an instruction, as klein and Kontext can. Give --mask"),
        (["--prompt= ", "--mask=mask.png"], "prompt: this is empty"),
        (["--prompt", "a " * 1201, "--mask=mask.png"], "has 1201 tokens"),
        (["--prompt=a hat", "--mask=gone.png"], "Cannot read gone.png"),
    ],
)
def test_mistakes_change_nothing(author, storyloom, flags, message):
    author.draw(["at home"])
    mask_of((64, 64), (0, 0, 9, 9)).save("mask.png")
    run = storyloom("fix", "book", 1, *flags)
    assert (run.code, message in run.err, "Loading" in run.err) == (1, True, False), run.err
    author("lock", "book", 1)
    assert "is locked" in storyloom("fix", "book", 1, *flags).err
    assert len(author.takes()) == 1


BOX, CLEAR = (8, 8, 23, 39), (0, 0, 0, 0)


def with_stray_pixel():
    (mask := mask_of((64, 64), BOX, "RGBA")).putpixel((0, 0), CLEAR)
    return mask


def with_hole():
    ImageDraw.Draw(picture := backdrop("sea").convert("RGBA")).rectangle(BOX, CLEAR)
    return picture


@pytest.mark.parametrize(
    ("name", "mask"),
    [
        ("m.png", mask_of((64, 64), BOX, "1")),
        ("m.jpg", mask_of((64, 64), BOX, "RGB")),
        ("m.png", mask_of((128, 128), (16, 16, 47, 79), "P")),
        ("m.png", mask_of((64, 64), BOX, "RGBA", CLEAR)),
        ("m.png", with_hole()),
        ("m.png", with_stray_pixel()),
    ],
)
def test_masks_as_editors_save_them(tmp_path, name, mask):
    mask.save(tmp_path / name)
    assert open_mask(tmp_path / name, (64, 64)) == mask_of((64, 64), BOX)


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (mask_of((64, 64), BOX, "RGBA", CLEAR, "black"), "not clear which part"),
        (mask_of((64, 64), BOX, "RGBA", "white", CLEAR), "not clear which part"),
        (mask_of((64, 64), BOX, "L", 150), "not clear which part"),
        (backdrop("sea"), "not clear which part"),
        (Image.new("L", (64, 64)), "marks nothing"),
        (mask_of((64, 48), BOX), "is 64x48, and the picture is 64x64"),
    ],
)
def test_a_doubtful_mask_is_refused(tmp_path, mask, message):
    mask.save(file := Path(tmp_path, "m.png"))
    with pytest.raises(StoryloomError, match=message):
        open_mask(file, (64, 64))
