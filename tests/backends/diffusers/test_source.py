import json
import shutil

import pytest
import torch
from diffusers import LCMScheduler
from safetensors.torch import load_file, save_file

from storyloom import Method, Story, StoryloomError, StoryloomWarning, StoryPipeline
from storyloom.backends.diffusers.hardware import choose_device, choose_dtype, warn_if_slow
from storyloom.backends.diffusers.loading import source
from storyloom.builtin import MODEL_FOLDER
from storyloom.story import Settings
from tests.backends.remedies import refused_with
from tests.shots import plan
from tests.tiny import tiny_sd15, tiny_sdxl


def locate(model):
    return source.locate(Settings(model=str(model)))


@pytest.mark.parametrize(("name", "side", "guidance"), [("sdxl", 1024, 5), ("sd15", 512, 7.5)])
def test_sizes_and_limits_come_from_the_configs(shared, name, side, guidance):
    spec = locate(shared / "architectures" / name).spec
    assert spec.capabilities.model_dump(
        include={"size", "steps", "guidance", "max_references", "clip_skip"}
    ) == {
        "size": (side, side),
        "steps": 50,
        "guidance": guidance,
        "max_references": 0,
        "clip_skip": {"sdxl": 2, "sd15": 1}[name],
    }
    assert {tokenizer.limit for tokenizer in spec.tokenizers} == {75}


@pytest.mark.parametrize("build", [tiny_sdxl, tiny_sd15])
@pytest.mark.parametrize("variant", [None, "fp16"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.filterwarnings("ignore:Most CPUs")
def test_either_kind_of_weights_loads_in_either_type(tmp_path, build, variant, dtype):
    build().to(dtype=torch.float16 if variant else None).save_pretrained(tmp_path, variant=variant)
    stock = StoryPipeline.from_pretrained(tmp_path, dtype=dtype).pipeline
    assert {part.dtype for part in (stock.unet, stock.vae, stock.text_encoder)} == {dtype}


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("./nowhere/sdxl", "no such file or folder"),
        ("models/typo", "no such file or folder"),
        ("my models/ink v2.safetensors", "no such file or folder"),
        ("elsewhere/ink.safetensors", "no such file or folder"),
        ("models", "no model_index.json"),
        ("models/ink.safetensors", "not a whole .safetensors"),
        ("someone/sdxl", "cannot be reached"),
    ],
)
def test_a_model_that_cannot_be_had_says_why(tmp_path, monkeypatch, name, why):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    (tmp_path / "models/ink.safetensors").touch()
    with refused_with(f"{why}.*--model"):
        locate(name)


def test_another_family_is_refused_by_name(tmp_path):
    (tmp_path / "model_index.json").write_text('{"_class_name": "PixArtSigmaPipeline"}')
    with pytest.raises(StoryloomError, match="not with PixArtSigmaPipeline"):
        locate(tmp_path)


def test_a_model_s_own_code_is_never_run(tmp_path):
    index = json.loads((MODEL_FOLDER / "model_index.json").read_text())
    (tmp_path / "model_index.json").write_text(json.dumps(index | {"unet": ["my_unet", "Net"]}))
    with pytest.raises(StoryloomError, match="unet needs code of its own"):
        locate(tmp_path)


def test_damaged_weights_are_one_message(tmp_path):
    folder = shutil.copytree(MODEL_FOLDER, tmp_path / "model")
    (folder / "unet/diffusion_pytorch_model.safetensors").write_bytes(b"half a download")
    with refused_with(r"^Cannot load the model[^\n]*--model[^\n]*$"):
        StoryPipeline.from_pretrained(folder)


@pytest.mark.parametrize(
    ("cuda", "mps", "device", "dtype"),
    [
        (1, True, "cuda", torch.float16),
        (0, True, "mps", torch.float16),
        (0, False, "cpu", torch.float32),
    ],
)
def test_the_best_device_and_its_type_are_chosen(monkeypatch, cuda, mps, device, dtype):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setattr("storyloom.backends.diffusers.hardware.card_problem", lambda _: None)
    chosen = choose_device(None)
    assert (chosen.type, choose_dtype(None, chosen)) == (device, dtype)


def test_hours_of_cpu_work_are_announced(sdxl_spec, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    story = Story.of("a fox", ["in the snow", "by the sea"])
    shots = plan(story, sdxl_spec, Method())
    warn_if_slow(shots, sdxl_spec, torch.device("cuda"))
    with pytest.warns(StoryloomWarning, match="roughly 4 hours"):
        warn_if_slow(shots, sdxl_spec, torch.device("cpu"))


@pytest.mark.parametrize("part", ["text_encoder_2", "unet"])
def test_missing_weights_are_never_made_up(tmp_path, part):
    folder = shutil.copytree(MODEL_FOLDER, tmp_path / "model")
    [file] = (folder / part).glob("*.safetensors")
    save_file({key: value.clone() for key, value in list(load_file(file).items())[1:]}, file)
    with pytest.raises(StoryloomError, match="Cannot load the model"):
        StoryPipeline.from_pretrained(folder)


def test_an_encoder_saved_by_older_transformers_loads_whole(tmp_path, builtin):
    folder = shutil.copytree(MODEL_FOLDER, tmp_path / "model")
    file = folder / "text_encoder/model.safetensors"
    old = {
        f"text_model.{k.removeprefix('text_model.')}": v.clone() for k, v in load_file(file).items()
    }
    save_file(old | {"text_model.embeddings.position_ids": torch.arange(77)[None]}, file)
    loaded = StoryPipeline.from_pretrained(folder, dtype="float32").pipeline.text_encoder
    torch.testing.assert_close(loaded.state_dict(), builtin.pipeline.text_encoder.state_dict())


@pytest.mark.parametrize("file", ["tokenizer.json", "tokenizer_config.json"])
def test_half_a_tokenizer_is_refused(tmp_path, file):
    folder = shutil.copytree(MODEL_FOLDER, tmp_path / "model")
    (folder / "tokenizer" / file).unlink()
    with pytest.raises(StoryloomError, match="tokenizer lacks"):
        locate(folder)


def test_steps_that_the_scheduler_cannot_take_are_refused_in_planning(tmp_path):
    stock = tiny_sdxl()
    stock.scheduler = LCMScheduler()
    stock.save_pretrained(tmp_path)
    story = Story.of("a fox", ["at home"])
    with pytest.raises(StoryloomError, match="LCMScheduler cannot take 51 steps"):
        plan(
            story.with_settings(story.settings.overridden(steps=51)),
            locate(tmp_path).spec,
            Method(),
        )
