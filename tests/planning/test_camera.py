from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from storyloom import Method, Story, StoryloomError, StoryloomWarning
from storyloom.files.sketches import check_sketch, sketch_map
from storyloom.story import Scene, Settings
from storyloom.story.sizes import in_pixels
from tests.shots import plan

SCENES = [{"prompt": "in the snow", "shot": "CU / low"}, {"prompt": "by the sea"}]


def story_of(scenes, **more):
    return Story.parse(
        {"style": "a sketch of", "characters": {"Pip": "a red fox"}, "scenes": scenes} | more
    )


def test_a_shot_leads_its_own_prompt_and_no_neighbour_s(sdxl_spec):
    shots = plan(story_of(SCENES), sdxl_spec, Method.named("decorstory"))
    assert [shot.prompt.text for shot in shots] == [
        "close-up, low angle, a sketch of a red fox in the snow by the sea",
        "a sketch of a red fox in the snow by the sea",
    ]


@pytest.mark.parametrize(
    ("typed", "still"),
    [
        ("WS, crane up", "wide shot"),
        ("MS pan left", "medium shot"),
        ("Slow push in / CU", "close-up"),
        ("tracking shot, low angle", "low angle"),
        ("CU on Pip - zoom out", "close-up on Pip"),
        ("The camera CRANES UP", ""),
        ("CU (push in)", "close-up"),
        ("CU with slow push-in", "close-up"),
        ("WS; camera follows Pip", "wide shot"),
        ("CU on Pip as the camera pulls back", "close-up on Pip"),
        ("Push in to ECU of thumb", "extreme close-up of thumb"),
        ("WS, fire truck", "wide shot, fire truck"),
        ("CU Pip pulling up his hood", "close-up Pip pulling up his hood"),
        ("3/4 view w/ Pip", "3/4 view w/ Pip"),
        ("WS of LA", "wide shot of LA"),
        ("CU on the pan", "close-up on the pan"),
        ("WS of a red truck in rain", "wide shot of a red truck in rain"),
    ],
)
def test_a_camera_move_stays_out_of_the_prompt(typed, still):
    assert story_of([{"prompt": "at home", "shot": typed}]).resolved_scenes[0].camera == still


@pytest.mark.parametrize("style", ["a sketch of", ""])
def test_anchor_finds_the_character_and_style_behind_a_shot(sdxl_spec, style):
    story = story_of([{"prompt": "at home", "shot": "OTS Pip"}], style=style)
    [shot] = plan(story, sdxl_spec, Method.named("anchor"))
    assert shot.prompt.text.startswith("over-the-shoulder shot the fox, a ")
    assert (shot.prompt.text[slice(*shot.cast[0].span)], shot.style) == ("a red fox", style)


def test_only_the_shot_makes_a_picture_stale(author):
    author.draw(["in the snow", "by the sea"])
    words = {"dialogue": ["pip: Brr."], "notes": "Pan.", "duration": 2}
    assert author.draw([{"prompt": "in the snow"} | words, "by the sea"]) == 0
    author.write(SCENES)
    assert "the shot changed (was none)" in author("status", "book")
    assert author.draw(SCENES) == 1


@pytest.mark.parametrize(
    "typed",
    [
        "dialogue: |\n    Dr. Bo (V.O.): Wait: no.\n    Ah. Well: yes",
        "dialogue:\n  - 'Dr. Bo (V.O.): Wait: no.'\n  - text: 'Ah. Well: yes'",
        "Dialogue:\n  - Dr. Bo (V.O.): 'Wait: no.'\n  - Text: 'Ah. Well: yes'",
    ],
)
def test_ways_of_typing_dialogue(tmp_path, typed):
    (file := tmp_path / "s.yaml").write_text(f"scenes:\n- prompt: x\n  {typed}")
    first, second = Story.read(file).scenes[0].dialogue
    assert (first.name, first.is_unseen, first.text) == ("Dr. Bo", True, "Wait: no.")
    assert (second.speaker, second.text) == ("", "Ah. Well: yes")


def test_durations():
    for typed, seconds in {
        "2.5": 2.5,
        "2,5 s": 2.5,
        "0:03": 3,
        "00:01:02.5": 62.5,
        "1m 5s": 65,
    }.items():
        assert Scene.parse({"prompt": "x", "duration": typed}).duration == seconds
    for typed in ("soon", "0", "-1", "601", "00:00:01:12", "s"):
        with pytest.raises(StoryloomError, match="duration"):
            Scene.parse({"prompt": "x", "duration": typed})


def test_a_shape_picks_the_model_s_nearest_size(author):
    sizes = {"16:9": (1344, 768), "9:16": (768, 1344), "2.39:1": (1600, 640), "4:3": (1152, 896)}
    assert {own: in_pixels(Settings(size=own).size, (1024, 1024)) for own in sizes} == sizes
    author.draw(["at home"], "--size=16:9")
    assert Image.open("book/frames/0001.png").size == (80, 48)
    assert "1 done" in author("status", "book")
    for shape in ("16:0", "0:0", "10:1"):
        with pytest.raises(StoryloomError, match="from 1:4 to 4:1"):
            Settings.parse({"size": shape})


@pytest.mark.parametrize("kind", ["pencil", "chalk", "photograph"])
def test_a_sketch_s_lines_are_found_whatever_the_lighting(tmp_path, kind):
    paper, line = ("#222", "#eee") if kind == "chalk" else ("#eee", "#888")
    picture, circle = Image.new("RGB", (384, 384), paper), (92, 92, 292, 292)
    ImageDraw.Draw(picture).ellipse(circle, "#c33" if kind == "photograph" else None, line, 2)
    shadow = np.linspace(0.45, 1, 384)[:, None]
    noise = np.random.default_rng(0).normal(0, 4, (384, 384, 3))
    lit = np.asarray(picture.filter(ImageFilter.GaussianBlur(0.6))) * shadow + noise
    Image.fromarray(lit.clip(0, 255).astype("u1")).save(tmp_path / "s.jpg")
    y, x = np.nonzero(np.asarray(sketch_map(tmp_path / "s.jpg"))[..., 0])
    assert np.abs(np.hypot(x - 384, y - 384) - 198).max() < (20 if kind == "photograph" else 12)
    assert len(set(np.degrees(np.arctan2(y - 384, x - 384)) // 10 % 36)) == 36


def test_a_blank_sketch_is_warned_of(tmp_path):
    Image.new("RGB", (64, 64), "white").save(tmp_path / "s.png")
    with pytest.warns(StoryloomWarning, match="No lines"):
        check_sketch(tmp_path / "s.png")


def test_on_klein_a_sketch_is_a_reference_picture(author, storyloom, klein_folder):
    Image.linear_gradient("L").resize((64, 64)).save("s.png")
    scenes = [
        {"prompt": "at home", "shot": "WS", "control": {"picture": "s.png", "kind": "sketch"}}
    ]
    settings = {"model": str(klein_folder), "steps": 1, "size": "32x32"}
    author.write(scenes, settings=settings)
    printed = author("check", "story.yaml")
    assert "image 2: the sketch 's.png'" in printed
    assert "Take only the layout and the poses from image 2." in printed
    assert "Wide shot: at home." in printed
    author.draw(scenes, settings=settings)
    first = Image.open("book/frames/0001.png").tobytes()
    Image.radial_gradient("L").resize((64, 64)).save("s.png")
    assert author.draw(scenes, settings=settings) == 1
    assert Image.open("book/frames/0001.png").tobytes() != first
    Path("story.yaml").write_text(Path("story.yaml").read_text().replace("sketch", "pose"))
    assert "unless it is a sketch" in storyloom("check", "story.yaml").err
