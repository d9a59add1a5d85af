import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from transformers import CLIPConfig, CLIPImageProcessorPil, CLIPModel, CLIPTokenizer

from storyloom import StoryloomError, StoryloomWarning
from storyloom.builtin import MODEL_FOLDER
from storyloom.builtin.animals import sprite
from storyloom.builtin.scenery import render
from storyloom.builtin.world import Figure, Look, Picture
from storyloom.research.evaluate.choices import MODELS, Scoring
from storyloom.research.evaluate.encoders import Dino
from storyloom.research.evaluate.exact import stated_traits
from storyloom.research.evaluate.metrics import subject_and_background
from storyloom.research.evaluate.pictures import read_folder
from storyloom.research.evaluate.scorer import Scorer

CPU = torch.device("cpu")
FOX = Look("fox", "red", None)


def picture(place, *looks):
    columns = (0, 32) if len(looks) == 2 else (16,)
    figures = (Figure(look, "left", x, 16) for look, x in zip(looks, columns, strict=False))
    return render(Picture(place, tuple(figures)))


def folder_of(path, pictures):
    Path(path).mkdir()
    for name, image in pictures.items():
        image.save(Path(path, name))
    return Path(path)


@pytest.fixture
def tiny_clip(tmp_path):
    torch.manual_seed(0)
    tokenizer = CLIPTokenizer.from_pretrained(MODEL_FOLDER / "tokenizer")
    small = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    small["num_attention_heads"] = 2
    ids = {"bos_token_id": tokenizer.bos_token_id, "eos_token_id": tokenizer.eos_token_id}
    text = small | ids | {"vocab_size": len(tokenizer)}
    model = CLIPModel(CLIPConfig(text_config=text, vision_config=small, projection_dim=8)).eval()
    processor = CLIPImageProcessorPil()
    for part in (model, tokenizer, processor):
        part.save_pretrained(tmp_path / "clip")

    def run(images, texts):
        words = tokenizer(texts, padding=True, return_tensors="pt")
        return model(**words, **processor(images, return_tensors="pt"))

    return MODELS | dict.fromkeys(("clip-t", "clip-i"), str(tmp_path / "clip")), run


def test_clip_t_is_two_and_a_half_times_the_model_s_own_cosine(tiny_clip, tmp_path):
    models, run = tiny_clip
    pictures = {"1_a_fox_at_home.png": picture("home", FOX), "2_the sea.png": picture("sea")}
    story = read_folder(folder_of(tmp_path / "s", pictures))
    report = Scorer(Scoring(("clip-t",)), CPU, models).report({tmp_path: [story]})
    out = run([*pictures.values()], ["A photo depicts a fox at home", "A photo depicts the sea"])
    raw = (out.image_embeds * out.text_embeds).sum(1).mean().item()
    assert report["mean"] == pytest.approx({"clip-t": 2.5 * raw, "clip-t-raw": raw}, abs=1e-5)
    assert report["models"] == {"clip-t": models["clip-t"]}


def test_clip_i_compares_subjects_on_noise(tiny_clip, tmp_path, dinov2):
    models, run = tiny_clip
    pictures = {"1.png": picture("home", FOX), "2.png": picture("sea", Look("owl", "blue", "hat"))}
    story = read_folder(folder_of(tmp_path / "s", pictures))
    with pytest.warns(StoryloomWarning, match="file names are not prompts"):
        mean = Scorer(Scoring(("clip-i", "clip-t"), seed=7), CPU, models).report(
            {tmp_path: [story]}
        )["mean"]
    images = [*pictures.values()]
    pairs = zip(images, Dino(MODELS["dino"], CPU).masks(images), strict=True)
    first, second = run([subject_and_background(*pair, 7)[0] for pair in pairs], ["a"]).image_embeds
    assert mean["clip-i"] == pytest.approx((first @ second).item(), abs=1e-5)
    assert mean["clip-t"] is None


def test_pairs_and_copies(author, dinov2, monkeypatch):
    folder_of("one", {"1.png": picture("sea", FOX)})
    folder_of("two", {"1.jpg": picture("sea", FOX), "2.webp": picture("city", FOX)})
    folder_of("copies", {f"{n}.png": picture("snow", FOX) for n in range(5)})
    embed, batches = Dino.embed, []
    monkeypatch.setattr(
        Dino, "embed", lambda self, ims: batches.append(len(ims)) or embed(self, ims)
    )
    report = json.loads(author("score", "one", "two", "copies", "--metrics=dino", "--json"))
    one, two, copies = report["stories"]
    assert [story["pairs"] for story in (one, two, copies)] == [0, 1, 10]
    assert (one["dino"], one["diversity"]) == (None, None)
    assert (copies["dino"], copies["diversity"]) == pytest.approx((1, 0), abs=1e-5)
    assert two["diversity"] > 0.1
    assert report["mean"]["dino"] == pytest.approx((two["dino"] + copies["dino"]) / 2)
    assert batches == [1, 1, 2, 2, 4, 4, 1, 1]


def test_real_stories_score_above_a_mixture_of_them(author, shared, dinov2):
    Path("mixed").mkdir()
    for name in ("dragon", "hedgehog"):
        shutil.copy(shared / "pictures" / name / "1.jpg", f"mixed/{name}.jpg")
    report = json.loads(author("score", shared / "pictures/dragon", "mixed", "--json"))
    dragon, mixed = (story["dino"] for story in report["stories"])
    assert dragon > mixed + 0.3


def test_masks_find_figures_whose_outline_is_known(dinov2):
    truth = Image.new("L", (64, 64))
    truth.paste(sprite(FOX, "left").getchannel("A"), (16, 16))
    true = np.asarray(truth) > 127
    images = [picture(place, FOX) for place in ("sea", "forest", "desert", "home")]
    for mask in map(np.asarray, Dino(MODELS["dino"], CPU).masks(images)):
        assert (mask & true).sum() / (mask | true).sum() > 0.6


def test_a_metric_that_cannot_load_is_named_and_not_replaced(storyloom, monkeypatch):
    monkeypatch.setitem(MODELS, "clip-t", "./nowhere")
    folder_of("s", {"a fox by the sea.png": picture("sea", FOX)})
    result = storyloom("score", "s", "--metrics=clip-t,scene", "--json")
    report = json.loads(result.out)
    assert (report["mean"], list(report["missing"])) == ({"scene": 1}, ["clip-t"])
    assert (result.code, "Missing clip-t: Cannot load ./nowhere" in result.err) == (1, True)


def test_exact_scores(author):
    blue = Look("fox", "blue", None)
    shown = [("snow", FOX), ("sea", FOX), ("city", blue), ("home", FOX, FOX), ("night",)]
    folder_of("s", {f"{n + 8}.png": picture(*facts) for n, facts in enumerate(shown)})
    scenes = [
        "in the snow",
        "on the beach",
        "in the forest",
        "at home",
        {"prompt": "at night", "cast": []},
    ]
    author.write(scenes, characters={"pip": "a fox"})
    report = author(
        "score", "s", "--prompts=story.yaml", "--metrics=traits,character,damage", "--json"
    )
    expected = {"traits": 1 / 6, "scene": 4 / 5, "character": 4 / 5, "damage": 0}
    assert json.loads(report)["mean"] == pytest.approx(expected)


def test_poses_are_where_a_figure_stands_and_faces(author):
    poses = [("left", 8), ("left", 8), ("right", 8), ("left", 24)]
    shown = [render(Picture("sea", (Figure(FOX, *pose, 16),))) for pose in poses]
    folder_of("s", {f"{n}.png": image for n, image in enumerate(shown)})
    assert json.loads(author("score", "s", "--metrics=poses", "--json"))["mean"] == {"poses": 5 / 6}


def test_a_project_on_the_built_in_model_gets_exact_scores(author):
    author.draw(["in the snow", "by the sea"], "--steps=16")
    header, mean = (line.split() for line in author("score", "book").splitlines())
    assert header == ["scene", "character", "traits", "poses", "damage"]
    assert mean[:2] == ["1.000", "1.000"]


def test_pictures_are_read_upright_and_on_white(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGBA", (4, 2)).save(tmp_path / "1.PNG", exif=exif)
    image = read_folder(tmp_path).frames[0].open()
    assert (image.size, image.getpixel((0, 0))) == ((2, 4), (255, 255, 255))


def test_bad_folders(tmp_path):
    with pytest.raises(StoryloomError, match="has no PNG"):
        read_folder(tmp_path)
    (tmp_path / "1.png").write_text("not a picture")
    with pytest.raises(StoryloomError, match=r"Cannot read .*1\.png"):
        read_folder(tmp_path).frames[0].open()
    (tmp_path / "story.txt").write_text("a fox\nat home\nat sea")
    with pytest.raises(StoryloomError, match=r"1 pictures, but .* 2 scenes"):
        read_folder(tmp_path)


def test_sixteen_bits_are_scaled(tmp_path):
    Image.fromarray(np.full((2, 2), 100 * 257, np.uint16)).save(tmp_path / "1.png")
    assert read_folder(tmp_path).frames[0].open().getpixel((0, 0)) == (100, 100, 100)


@pytest.mark.parametrize(
    ("name", "prompt"),
    [
        ("a_fox_at_sea_00001_", "a fox at sea"),
        ("00012-1234567-a fox at sea", "a fox at sea"),
        ("03-a-fox-at-sea", "a fox at sea"),
        ("3 well-fed foxes at sea", "3 well-fed foxes at sea"),
        ("ComfyUI_temp_abcde_00001_", ""),
        ("frame_03", ""),
    ],
)
def test_prompts_in_file_names(tmp_path, name, prompt):
    (tmp_path / f"{name}.png").touch()
    assert read_folder(tmp_path).frames[0].prompt == prompt


@pytest.mark.parametrize(
    ("prompt", "cast"),
    [
        ("red fox at home", [{"species": "fox", "colour": "red"}]),
        ("a fox and a fox", [{"species": "fox"}] * 2),
        (
            "a fox and an owl the fox in a hat and the owl",
            [{"species": "fox", "accessory": "hat"}, {"species": "owl"}],
        ),
    ],
)
def test_what_a_prompt_says_of_its_cast(prompt, cast):
    assert stated_traits(prompt) == cast


def test_prompts_must_be_of_one_story(storyloom):
    Path("pictures").mkdir()
    Image.new("RGB", (64, 64)).save("pictures/1.png")
    entry = {"id_prompt": "a fox", "frame_prompt_list": ["at home"]}
    Path("both.json").write_text(json.dumps({"combinations": [entry, entry]}))
    assert "holds several stories" in storyloom("score", "pictures", "--prompts", "both.json").err
