"""References and controls, against the stock IP-Adapter and ControlNet pipelines."""

import shutil
from pathlib import Path

import pytest
import torch
from accelerate import cpu_offload
from diffusers import StableDiffusionControlNetPipeline, StableDiffusionXLControlNetPipeline
from PIL import Image
from transformers import CLIPVisionConfig, CLIPVisionModelWithProjection

from storyloom import Story, StoryloomError, StoryPipeline
from storyloom.builtin.scenery import backdrop
from storyloom.errors import StoryloomWarning
from storyloom.files.pictures import open_in_srgb
from storyloom.files.sketches import sketch_map
from tests.profiles import DISPLAY_P3
from tests.tiny import UNET_METHODS, save_ip_adapter, tiny_controlnet, tiny_sd15, tiny_sdxl

PHOTO, MAP = (backdrop(place).convert("RGB").resize((16, 16)) for place in ("city", "sea"))
SETTINGS = {"model": "base", "steps": 2, "method": "plain", "ip_adapter": "ip/ip.safetensors"}
PIP = {"description": "a fox", "reference": {"picture": "photo.png", "weight": 0.7}}
CONTROL = {"picture": "map.png", "model": "control", "weight": 0.8}


@pytest.fixture(params=[tiny_sdxl, tiny_sd15])
def stock(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (pipe := request.param()).save_pretrained("base")
    save_ip_adapter(pipe, Path("ip"))
    tiny_controlnet(pipe).save_pretrained("control")
    PHOTO.save("photo.png")
    MAP.save("map.png")
    return pipe


def story(scenes, characters=None, **settings):
    cast = characters or {"pip": PIP}
    return Story.parse({"characters": cast, "scenes": scenes, "settings": SETTINGS | settings})


def drawn(story, pipe=None, **options):
    images = (pipe or StoryPipeline.for_story(story, device="cpu"))(story, **options).images
    return [image.tobytes() for image in images]


def by(stock, prompt, **options):
    generator = torch.Generator().manual_seed(42)
    return stock(prompt, num_inference_steps=2, generator=generator, **options).images[0].tobytes()


def test_a_reference_and_a_control_give_the_stock_pixels(stock):
    nobody, controlnet = by(stock, "at sea"), tiny_controlnet(stock)
    stock.load_ip_adapter("ip", subfolder="", weight_name="ip.safetensors")
    stock.set_ip_adapter_scale(0.7)
    xl = hasattr(stock, "text_encoder_2")
    kind = StableDiffusionXLControlNetPipeline if xl else StableDiffusionControlNetPipeline
    controlled = kind.from_pipe(stock, controlnet=controlnet)
    expected = [
        by(stock, "a fox at home", ip_adapter_image=PHOTO),
        by(
            controlled,
            "a fox at home",
            ip_adapter_image=PHOTO,
            image=MAP,
            controlnet_conditioning_scale=0.8,
        ),
        nobody,
    ]
    scenes = [
        "at home",
        {"prompt": "at home", "control": CONTROL},
        {"prompt": "at sea", "cast": []},
    ]
    assert drawn(story(scenes)) == expected
    assert len({*expected, by(stock, "a fox at home", ip_adapter_image=MAP)}) == 4


@pytest.mark.parametrize("stock", [tiny_sdxl], indirect=True)
@pytest.mark.parametrize("method", UNET_METHODS)
def test_both_work_with_every_method(stock, method):
    both = story(["at home", {"prompt": "in town", "control": CONTROL}], method=method)
    pipe = StoryPipeline.for_story(both, device="cpu")
    first = drawn(both, pipe)[1]
    PHOTO.save("map.png")
    second = drawn(both, pipe)[1]
    MAP.save("photo.png")
    assert len({first, second, drawn(both, pipe)[1]}) == 3


@pytest.mark.parametrize("stock", [tiny_sdxl], indirect=True)
def test_a_sketch_guides_as_the_map_of_its_lines_does(stock):
    backdrop("city").convert("RGB").save("map.png")
    sketch_map(Path("map.png")).save("lines.png")
    controls = [CONTROL | {"kind": "sketch"}, CONTROL | {"picture": "lines.png"}, CONTROL]
    sketched, mapped, raw = drawn(story([{"prompt": "at home", "control": c} for c in controls]))
    assert sketched == mapped != raw


def test_a_controlnet_as_one_file_needs_no_hub(stock):
    tiny_controlnet(stock, widths=(16, 32)).save_pretrained("control")
    shutil.copy("control/diffusion_pytorch_model.safetensors", "c.safetensors")
    folder, file = (
        story([{"prompt": "at home", "control": CONTROL | {"model": m}}])
        for m in ("control", "c.safetensors")
    )
    assert drawn(file) == drawn(folder)


def test_an_ip_adapter_with_the_wrong_encoder_is_refused(stock):
    config = CLIPVisionConfig.from_pretrained("ip/image_encoder", projection_dim=6)
    CLIPVisionModelWithProjection(config).save_pretrained("ip/image_encoder")
    with pytest.raises(StoryloomError, match="another image encoder"):
        drawn(story(["at home"]))


def test_each_of_two_references_keeps_to_its_region(stock):
    cast = {
        "pip": PIP,
        "bo": {"description": "an owl", "reference": {"picture": "map.png", "weight": 0.2}},
    }
    ours = drawn(story(["pip and bo at home"], cast))
    stock.load_ip_adapter("ip", subfolder="", weight_name="ip.safetensors")
    stock.set_ip_adapter_scale([[0.7, 0.2]])
    masks = torch.zeros(1, 2, 8, 8)
    masks[0, 0, :, :4] = masks[0, 1, :, 4:] = 1
    options = {
        "ip_adapter_image": [[PHOTO, MAP]],
        "cross_attention_kwargs": {"ip_adapter_masks": [masks]},
    }
    assert ours == [by(stock, "a fox and an owl at home", **options)]


@pytest.mark.parametrize("stock", [tiny_sd15], indirect=True)
def test_photos_as_phones_save_them(stock):
    own = story([{"prompt": "at home", "control": CONTROL | {"picture": "photo.png"}}])
    pipe = StoryPipeline.for_story(own, device="cpu")
    expected, exif = drawn(own, pipe), Image.Exif()
    exif[0x0112] = 6
    PHOTO.transpose(Image.Transpose.ROTATE_90).convert("RGBA").save("photo.png", exif=exif)
    assert drawn(own, pipe) == expected
    PHOTO.convert("CMYK").save("photo.png", "TIFF")
    assert drawn(own, pipe) == expected


@pytest.mark.parametrize("stock", [tiny_sd15], indirect=True)
def test_references_are_drawn_from_in_srgb_and_maps_on_black(stock):
    own = story([{"prompt": "at home", "control": CONTROL}])
    pipe = StoryPipeline.for_story(own, device="cpu")
    PHOTO.save("photo.png", icc_profile=DISPLAY_P3)
    (lines := Image.new("RGBA", MAP.size)).paste("white", (4, 0, 6, 16))
    lines.save("map.png")
    as_people_have_them = drawn(own, pipe)
    open_in_srgb(Path("photo.png")).save("photo.png")
    lines.convert("RGB").save("map.png")
    assert drawn(own, pipe) == as_people_have_them
    Image.new("RGBA", MAP.size).save("map.png")
    with pytest.warns(StoryloomWarning, match="map.png is all one colour"):
        drawn(own, pipe)


def test_the_caller_s_ip_adapter_is_used_and_restored_when_drawing_raises(stock):
    own = story(["at home"], ip_adapter=None, method="decorstory")
    with pytest.raises(StoryloomError, match="needs IP-Adapter"):
        drawn(own, StoryPipeline(stock))
    stock.load_ip_adapter("ip", subfolder="", weight_name="ip.safetensors")
    stock.set_ip_adapter_scale(0.3)
    processors = stock.unet.attn_processors
    assert drawn(own, StoryPipeline(stock)) == drawn(story(["at home"], method="decorstory"))
    stock.vae.decode = lambda *_, **__: 1 / 0
    with pytest.raises(ZeroDivisionError):
        drawn(own, StoryPipeline(stock))
    assert stock.unet.attn_processors == processors
    assert {p.scale[0] for p in processors.values() if hasattr(p, "scale")} == {0.3}


@pytest.mark.parametrize("memory", ["offload", "sequential"])
def test_offloading_s_hooks_change_no_pixel(stock, memory):
    own = story([{"prompt": "at home", "control": CONTROL}], method="anchor", steps=3)

    def loaded():
        """Offloading copies weights out of their file, and a product's last bit depends on that."""
        pipe = StoryPipeline.for_story(own, device="cpu")
        for part in pipe.pipeline.components.values():
            for weight in part.parameters() if isinstance(part, torch.nn.Module) else ():
                weight.data = weight.data.clone()
        return pipe

    expected = drawn(own, loaded())
    pipe = loaded()
    if memory == "offload":
        pipe.pipeline.enable_model_cpu_offload(device="cpu")
    else:
        for part in pipe.pipeline.components.values():
            if isinstance(part, torch.nn.Module):
                cpu_offload(part, torch.device("cpu"))
    assert drawn(own, pipe) == expected
    with pytest.raises(StoryloomError, match="needs a GPU"):
        drawn(story(["at home"], memory=memory))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@pytest.mark.parametrize("memory", ["offload", "sequential"])
def test_offloading_from_a_gpu_changes_no_pixel(stock, memory):
    scenes = [{"prompt": "at home", "control": CONTROL}]
    stories = (story(scenes, method="anchor", steps=3, memory=how) for how in (memory, "tiled"))
    offloaded, resident = (drawn(own, StoryPipeline.for_story(own)) for own in stories)
    assert offloaded == resident


@pytest.mark.parametrize("stock", [tiny_sd15], indirect=True)
def test_pictures_count_by_their_content(stock, author, storyloom):
    scenes = ["pip at home", {"prompt": "bo in town", "control": CONTROL}]
    more = {"characters": {"pip": PIP, "bo": "an owl"}, "settings": SETTINGS}
    assert author.draw(scenes, **more) == 2
    PHOTO.save("map.png")
    assert "1 done, 1 stale" in (status := author("status", "book"))
    assert "control picture" in status
    MAP.save("photo.png")
    assert author.draw(scenes, **more) == 2
    Path("photo.png").write_text("not a picture")
    run = storyloom("draw", "book")
    assert ("Cannot read" in run.err, "Loading" in run.err) == (True, False)
    author.write([{"prompt": "at home", "control": "map.png"}])
    assert "needs a kind" in storyloom("check", "story.yaml").err
