"""Single files, LoRAs, embeddings and VAEs that the tests write in the layouts people have."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from torch.testing import assert_close

from storyloom import Story, StoryloomError, StoryloomWarning, StoryPipeline
from storyloom.backends.diffusers.controlnet import load_controlnet
from storyloom.backends.diffusers.loading.addons import read_inversion
from storyloom.backends.diffusers.loading.resolver import FileResolver
from storyloom.backends.diffusers.loading.single_file import checkpoint_header, config_repo
from storyloom.files.digests import Digests
from tests.backends.remedies import refused_with
from tests.original import save_checkpoint, save_lora, unet_name, vae_weights
from tests.tiny import tiny_flux, tiny_sd3, tiny_sd15, tiny_sdxl

FILE = "my models/ink v2.safetensors"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my models").mkdir()


def story(character="a fox", **settings):
    settings = {"model": "base", "steps": 2, "method": "decorstory"} | settings
    return Story.parse(
        {"characters": {"pip": character}, "scenes": ["at home"], "settings": settings}
    )


def loaded(**settings):
    return StoryPipeline.for_story(story(**settings), device="cpu")


def pixels(pipe=None, **settings):
    pipe = StoryPipeline(pipe) if pipe else loaded(**settings)
    return pipe(story(**settings)).images[0].tobytes()


def as_file(stock, **marks):
    stock.save_pretrained("base")
    shutil.copytree("base", "configs", ignore=shutil.ignore_patterns("*.safetensors"))
    if not hasattr(stock, "text_encoder_2"):  # as the real index has, though no file holds it
        index = json.loads(Path("configs/model_index.json").read_text())
        index["feature_extractor"] = ["transformers", "CLIPImageProcessor"]
        Path("configs/model_index.json").write_text(json.dumps(index))
    save_checkpoint(stock, FILE, **marks)
    return {"model": FILE, "config": "configs"}


@pytest.mark.parametrize("make", [tiny_sdxl, tiny_sd15])
def test_a_single_file_draws_offline_as_its_folder_does(make):
    assert pixels(**as_file(stock := make())) == pixels(stock)


def test_a_single_file_is_recorded_as_web_uis_know_it(author):
    as_file(tiny_sd15())
    author.draw(["at home"], "--model", FILE, "--config=configs", "--sampler=dpmpp_2m karras")
    text = Image.open("book/frames/0001.png").info["parameters"]
    digest = hashlib.sha256(Path(FILE).read_bytes()).hexdigest()[:10]
    assert f"Model: ink v2.safetensors, Model hash: {digest}, " in text
    assert "Sampler: DPM++ 2M Karras, " in text


def test_without_a_config_the_family_is_read_from_the_file():
    as_file(
        tiny_sdxl(),
        **{"conditioner.embedders.1.model.transformer.resblocks.9.mlp.c_proj.bias": torch.zeros(1)},
    )
    assert (
        config_repo(checkpoint_header(Path(FILE)), FILE)
        == "stabilityai/stable-diffusion-xl-base-1.0"
    )
    as_is = (
        r"Cannot load the configs for ink v2.safetensors from stable-diffusion-v1-5.*give --config"
    )
    save_checkpoint(tiny_sd15(), FILE)
    with refused_with(as_is):
        loaded(model=FILE)


def test_what_a_file_lacks_comes_from_the_config_folder_or_is_named():
    settings = as_file(stock := tiny_sdxl())
    whole = {name: value.clone() for name, value in load_file(FILE).items()}
    save_file({k: v for k, v in whole.items() if k.startswith("model.")}, FILE)
    assert pixels(model=FILE, config="base") == pixels(stock)
    with pytest.raises(StoryloomError, match=r"the text_encoder that ink v2\.safetensors lacks"):
        loaded(**settings)
    save_file({k: v for k, v in whole.items() if "middle_block.1.norm" not in k}, FILE)
    with pytest.raises(StoryloomError, match="Cannot load the model"):
        loaded(**settings)


def test_t5_from_a_single_file_is_whole_and_has_no_dropout(shared, monkeypatch):
    (stock := tiny_sd3(shared / "architectures/sd3")).save_pretrained("base")
    t5 = {k: v for k, v in stock.text_encoder_3.state_dict().items() if "embed_tokens" not in k}
    weights = {f"text_encoders.t5xxl.transformer.{name}": value for name, value in t5.items()}
    save_file(weights | {"model.diffusion_model.x": torch.zeros(1)}, FILE)
    monkeypatch.setattr(type(stock.transformer), "from_single_file", lambda **_: stock.transformer)
    ours = loaded(model=FILE, config="base").pipeline.text_encoder_3
    ids = torch.arange(9)[None]
    assert_close(ours(ids)[0], stock.text_encoder_3(ids)[0])


def test_what_a_file_s_name_says_counts_among_the_inputs(author):
    as_file(tiny_sd15())
    assert author.draw(["at home"], "--model", FILE, "--config=configs") == 1
    assert author.draw(["at home"], "--model", FILE, "--config=configs", "--preset=none") == 0
    shutil.move(FILE, "ink-vpred.safetensors")
    assert author.draw(["at home"], "--model=ink-vpred.safetensors", "--config=configs") == 1


def test_an_embedding_leaves_the_pooled_vector_at_the_end_token():
    stock = tiny_sdxl()
    stock.text_encoder_2.config.eos_token_id = 2  # as in SDXL's real config
    stock.save_pretrained("base")
    save_file({"clip_l": torch.randn(1, 16), "clip_g": torch.randn(1, 24)}, "ink.safetensors")
    pipe = loaded(embedding="ink.safetensors:<ink>").pipeline
    assert not torch.equal(*(pipe.encode_prompt(f"<ink> a {who}")[2] for who in ("fox", "cat")))


def test_another_vae_keeps_the_model_s_scaling_or_is_refused():
    stock = tiny_sdxl()
    stock.vae.save_pretrained("vae")
    stock.vae.register_to_config(scaling_factor=0.5)
    stock.save_pretrained("base")
    with pytest.raises(StoryloomError, match="another family"):
        loaded(vae="vae")
    stock.vae.register_to_config(latents_mean=[1.0] * 4, latents_std=[2.0] * 4)
    stock.save_pretrained("base")
    assert pixels(vae="vae") == pixels()


def test_v_prediction_is_read_from_the_file_and_can_be_overridden():
    settings = as_file(tiny_sd15(), v_pred=torch.zeros(0))
    assert loaded(**settings).pipeline.scheduler.config.prediction_type == "v_prediction"
    assert pixels(**settings) == pixels(prediction="v") != pixels()
    assert pixels(**settings, prediction="epsilon") == pixels()


@pytest.mark.parametrize("kohya", [True, False])
@pytest.mark.parametrize("make", [tiny_sdxl, tiny_sd15])
def test_loras_add_to_the_weights_of_the_unet_and_the_encoders(make, kohya):
    (stock := make()).save_pretrained("base")
    parts = [part for part in ("unet", "text_encoder", "text_encoder_2") if hasattr(stock, part)]
    for seed, weight in enumerate((0.5, -1)):
        for layer, change in save_lora(
            stock, f"{seed}.safetensors", parts, kohya=kohya, seed=seed
        ).items():
            layer.weight.data += weight * change
    merged = loaded(lora=["0.safetensors:0.5", "1.safetensors:-1"]).pipeline
    for part in parts:
        assert_close(getattr(merged, part).state_dict(), getattr(stock, part).state_dict())


@pytest.mark.parametrize(("make", "folder"), [(tiny_sd3, "sd3"), (tiny_flux, "flux-schnell")])
def test_loras_add_to_a_transformer(shared, make, folder):
    (stock := make(shared / "architectures" / folder)).save_pretrained("base")
    parts = ("transformer", "text_encoder")
    for layer, change in save_lora(stock, "a.safetensors", parts, kohya=False).items():
        layer.weight.data += 0.7 * change
    merged = loaded(lora="a.safetensors:0.7").pipeline
    for part in parts:
        assert_close(getattr(merged, part).state_dict(), getattr(stock, part).state_dict())


def test_a_text_encoder_lora_at_one_then_zero_then_one():
    (stock := tiny_sdxl()).save_pretrained("base")
    save_lora(stock, "a.safetensors", ["text_encoder"], kohya=True)
    first, second, third = (pixels(lora=f"a.safetensors:{weight}") for weight in (1, 0, 1))
    assert first == third != second == pixels()


def test_layers_that_diffusers_drops_are_merged_all_the_same():
    (stock := tiny_sdxl()).save_pretrained("base")
    changes = save_lora(stock, "a.safetensors", ["text_encoder"], kohya=True)
    save_file(
        {k: v for k, v in load_file("a.safetensors").items() if "out_proj" not in k},
        "b.safetensors",
    )
    for name, layer in stock.text_encoder.named_modules():
        if layer in changes and "out_proj" not in name:
            layer.weight.data += changes[layer]
    merged = loaded(lora="b.safetensors").pipeline
    assert_close(merged.text_encoder.state_dict(), stock.text_encoder.state_dict())


def test_a_picture_s_parameters_list_its_loras(author):
    (stock := tiny_sd15()).save_pretrained("base")
    save_lora(stock, "ink.safetensors", ["unet"], kohya=True)
    author.draw(["at home"], "--model=base", "--lora=ink.safetensors:0.8")
    text = Image.open("book/frames/0001.png").info["parameters"]
    assert "at home <lora:ink:0.8>\nNegative prompt: " in text


def test_a_lora_counts_by_its_content(author):
    (stock := tiny_sd15()).save_pretrained("base")
    save_lora(stock, "a.safetensors", ["unet"], kohya=True)
    assert author.draw(["at home"], settings={"model": "base", "lora": "a.safetensors"}) == 1
    shutil.move("a.safetensors", "b.safetensors")
    assert author.draw(["at home"], settings={"model": "base", "lora": ["b.safetensors:1"]}) == 0
    save_lora(stock, "b.safetensors", ["unet"], kohya=True, seed=1)
    assert "the LoRAs changed" in author("status", "book")
    assert "Drew 1," in author("draw", "book")
    Path("b.safetensors").unlink()
    assert "1 done" in author("status", "book")


def test_a_file_of_the_wrong_kind_is_called_what_it_is():
    as_file(stock := tiny_sd15())
    save_lora(stock, "a.safetensors", ["unet"], kohya=True)
    save_file({"transformer.x.lora_A.weight": torch.ones(2, 2)}, "flux.safetensors")
    Path("old.ckpt").write_text("pickled")
    for settings, message in [
        ({"model": "a.safetensors"}, "it is a LoRA. Give it to --lora"),
        ({"model": "old.ckpt"}, "not a whole .safetensors"),
        ({"lora": FILE}, "not a plain LoRA"),
        ({"lora": "flux.safetensors"}, "for another family"),
        ({"lora": "gone.safetensors"}, "no such file"),
        ({"lora": "a.safetensors:0,8"}, "should be a number"),
        ({"embedding": "a.safetensors"}, "not a textual inversion"),
        ({"revision": "v2"}, "only for a model on the hub"),
        ({"config": "configs"}, "single file. Leave out --config"),
    ]:
        with refused_with(message):
            loaded(**settings)


def test_an_embedding_of_several_vectors_in_both_encoders(author):
    (stock := tiny_sdxl()).save_pretrained("base")
    vectors = {"clip_l": torch.randn(3, 16), "clip_g": torch.randn(3, 24)}
    save_file(vectors, "PimV2.safetensors")
    stock.load_textual_inversion(vectors["clip_l"], "<p>", stock.tokenizer, stock.text_encoder)
    stock.load_textual_inversion(vectors["clip_g"], "<p>", stock.tokenizer_2, stock.text_encoder_2)
    assert pixels(character="a PimV2", embedding="PimV2.safetensors") == pixels(
        stock, character="a <p>"
    )
    flags = ("--model=base", "--embedding=PimV2.safetensors:<p>", "--scene=at home")
    assert "(character 4," in author("check", "--details", "--character=a <p>", *flags)


@pytest.mark.parametrize("layout", ["a1111", "diffusers"])
def test_an_embedding_s_word_and_its_misuse(layout):
    tiny_sd15().save_pretrained("base")
    vectors = torch.randn(2, 16)
    data = {"string_to_param": {"*": torch.nn.Parameter(vectors)}, "name": "x"}
    torch.save(data if layout == "a1111" else {"<pim>": vectors}, "pim.pt")
    pipe = loaded(embedding="pim.pt").pipeline
    ids = pipe.tokenizer.convert_tokens_to_ids(
        [w := "pim" if layout == "a1111" else "<pim>", f"{w}_1"]
    )
    assert_close(pipe.text_encoder.get_input_embeddings().weight[ids], vectors)
    with pytest.warns(StoryloomWarning, match="embedding goes unused"):
        pixels(embedding="pim.pt")
    with pytest.raises(StoryloomError, match="already a word"):
        loaded(embedding="pim.pt:fox")


def test_another_vae_as_a_file_or_a_folder():
    (stock := tiny_sdxl()).save_pretrained("base")
    stock.vae.decoder.conv_out.bias.data += 0.2
    stock.vae.save_pretrained("vae")
    save_file(vae_weights(stock.vae), "vae.safetensors")
    assert pixels(vae="vae") == pixels(vae="vae.safetensors") == pixels(stock) != pixels()


def test_a_pipeline_that_lacks_the_story_s_add_ons_says_so():
    with pytest.warns(StoryloomWarning, match="lora is not used"):
        pixels(tiny_sd15(), lora="a.safetensors")


def test_a_checkpoint_with_a_stray_lora_key_is_a_checkpoint():
    settings = as_file(stock := tiny_sd15(), **{"lora_te_x.lora_up.weight": torch.zeros(1)})
    with pytest.warns(StoryloomWarning, match="also holds 1 of a LoRA's weights"):
        assert pixels(**settings) == pixels(stock)


@pytest.mark.parametrize("original", [True, False])
def test_a_file_that_is_only_a_unet(original):
    (stock := tiny_sdxl()).save_pretrained("base")
    stock.unet.conv_out.bias.data += 1
    weights = stock.unet.state_dict()
    save_file({unet_name(k, stock.unet) if original else k: v for k, v in weights.items()}, FILE)
    assert_close(loaded(model=FILE, config="base").pipeline.unet.state_dict(), weights)


@pytest.mark.parametrize(
    "block", ["up_blocks", "output_blocks", "model.diffusion_model.output_blocks"]
)
@pytest.mark.parametrize(("width", "repo"), [(2048, "xl-base-1.0"), (768, "v1-5")])
def test_a_unet_s_family_is_read_from_its_width(block, width, repo):
    save_file({f"{block}.0.attn2.to_k.weight": torch.zeros(1, width)}, FILE)
    assert config_repo(checkpoint_header(Path(FILE)), "ink").endswith(repo)


@pytest.mark.parametrize("key", ["scaled_fp8", "x.scale_weight", "x.weight_scale"])
def test_scaled_fp8_is_refused_by_name(key):
    (stock := tiny_sd15()).save_pretrained("base")
    weight = torch.ones(2, 2).to(torch.float8_e4m3fn)
    save_file({"double_blocks.0.x.weight": weight, key: torch.ones(1)}, FILE)
    named = f"{key.removeprefix('x.')}.*ComfyUI's scaled fp8"
    for setting in ("model", "vae"):
        with pytest.raises(StoryloomError, match=named):
            loaded(**{setting: FILE})
    with pytest.raises(StoryloomError, match=named):
        load_controlnet(stock, FILE, FileResolver(Digests()))


def test_a_nan_is_blamed_on_the_lora_only_if_it_is_in_the_lora():
    stock = tiny_sdxl()
    changes = save_lora(stock, "a.safetensors", ["text_encoder"], kohya=True)
    [*_, last] = changes
    last.weight.data[0, 0] = torch.nan
    stock.save_pretrained("base")
    for layer, change in changes.items():
        layer.weight.data += change
    assert pixels(lora="a.safetensors") == pixels(stock)
    save_file({k: v * torch.nan for k, v in load_file("a.safetensors").items()}, "b.safetensors")
    with pytest.raises(
        StoryloomError, match=r"the LoRA b\.safetensors: some of its weights are NaN"
    ):
        loaded(lora="b.safetensors")


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("made",)


def test_an_early_embedding_is_read_and_no_code_is_run():
    early = read_inversion(Path(__file__).with_name("oldembedding.pt"), None, [16])
    assert early.vectors[0].shape == (1, 16)
    torch.save({"string_to_param": MakesAFolder()}, "code.pt")
    with pytest.raises(StoryloomError, match=r"^it is damaged, or holds more than weights"):
        read_inversion(Path("code.pt"), None, [16])
    assert not Path("made").exists()


@pytest.mark.parametrize("kind", ["ControlNet", "IP-Adapter"])
def test_the_built_in_model_asks_for_none_of_sdxl_s_adapters(author, kind):
    Image.linear_gradient("L").save("a.png")
    if kind == "ControlNet":
        author.write([{"prompt": "at home", "control": {"picture": "a.png", "kind": "depth"}}])
    else:
        author.write(
            ["at home"], characters={"pip": {"description": "a fox", "reference": "a.png"}}
        )
    assert f"The built-in model has no {kind}" in author.storyloom("draw", "story.yaml").err
