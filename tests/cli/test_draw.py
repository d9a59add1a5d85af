import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from storyloom import Method, Story
from storyloom.builtin import EXAMPLE_STORY
from storyloom.builtin.stage import reader as stage_reader
from storyloom.methods import PRESETS
from storyloom.research.evaluate.stage import asked_for

FOX = ["--character", "a red fox", "--scene", "in the snow", "--scene", "by the sea"]


def frames(folder):
    return [Image.open(file) for file in sorted(Path(folder, "frames").glob("*.png"))]


def test_the_demo_draws_its_story_with_no_chatter(tmp_path):
    command = [sys.executable, "-m", "storyloom", "demo"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert result.stdout.splitlines()[-1] == "Sheet: storyloom-demo/story.png"
    assert {line.split()[0] for line in result.stderr.splitlines()} == {
        "Loading",
        "the",  # the portrait of 'pip'
        "scene",
    }
    assert "scene 8/8  step 16/16  0:00:00 left" in result.stderr
    shown = [stage_reader.read(frame) for frame in frames(tmp_path / "storyloom-demo")]
    asked = [asked_for(f"a fox {scene.prompt}") for scene in Story.read(EXAMPLE_STORY).scenes]
    assert [(p.place, p.prop, [action for _, action in p.figures]) for p in shown] == [
        (want.place, want.prop, [want.figures[0][1]]) for want in asked
    ]
    [look] = {look for picture in shown for look, _ in picture.figures}
    assert look.species == "fox"
    assert Image.open(tmp_path / "storyloom-demo/story.png").width > 1000


def test_help_and_methods_import_no_torch():
    for argument in ("--help", "methods"):
        command = [sys.executable, "-X", "importtime", "-m", "storyloom", argument]
        result = subprocess.run(command, capture_output=True, text=True, check=True)
        assert " torch" not in result.stderr
    assert all(f"  {name} " in result.stdout for name in PRESETS)


def test_flags_override_the_file_and_all_reach_the_picture(storyloom, builtin):
    Path("s.yaml").write_text(
        "characters: {pip: a red fox}\nscenes: [in the snow, by the sea]\n"
        "settings: {model: builtin, method: npr, seed: 7, steps: 2, set: {ipca.weight: 5}}"
    )
    flags = "--method 1p1s --set svr.beta=2 --seed 0 --guidance 2 --size 72x64 --negative blue"
    assert storyloom("draw", "s.yaml", "--out", "o", "--dtype=float32", *flags.split()).code == 0
    expected = builtin(
        Story.of("a red fox", ["in the snow", "by the sea"]),
        method=Method.named("1p1s").set({"ipca.weight": 5, "svr.beta": 2}),
        seed=0,
        num_inference_steps=2,
        guidance_scale=2,
        width=72,
        negative_prompt="blue",
    )
    assert [f.tobytes() for f in frames("o")] == [image.tobytes() for image in expected.images]


def test_a_repeated_scene_gets_its_own_file(storyloom):
    assert storyloom("draw", *FOX, "--scene=in the snow", "--model=builtin", "--steps=1").code == 0
    assert len(frames("story-pictures")) == 3


def test_check_shows_prompts_and_windows_without_weights(storyloom, shared):
    scenes = [f"--scene={'snow ' * 30}{n}" for n in range(3)]
    arguments = ("check", "--character=a fox", *scenes, "--model", shared / "architectures/sdxl")
    lines = storyloom(*arguments).out.splitlines()
    assert [line.split(":")[0] for line in lines if line[:2] == "  "] == ["  cast", "  prompt"] * 3
    result = storyloom(*arguments, "--details")
    assert result.code == 0
    assert f"prompt: a fox {'snow ' * 30}1 {'snow ' * 30}2\n  window: scenes 2, 3" in result.out
    assert "tokens: 64 of 75 (character 2, this scene 31)" in result.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give a story file"),
        (["missing.yaml"], "No such file"),
        (["missing.yaml", *FOX], "not both"),
        (["--character", "a fox"], "at least one --scene"),
        ([*FOX, "--method", "decor"], "Did you mean 'decorstory'"),
        ([*FOX, "--set", "svr"], "FIELD=VALUE"),
        ([*FOX, "--set", "svr.beta=x"], "svr.beta should be a number"),
        ([*FOX, "--size", "big"], "WIDTHxHEIGHT"),
        ([*FOX, "--size", "65x64"], "multiple of 8"),
        ([*FOX, "--size", "80000x64"], "to 4096"),
        ([*FOX, "--steps", "0"], "steps should be greater"),
        ([*FOX, "--seed", str(2**64)], "seed should be less"),
        ([*FOX, "--guidance", "nan"], "guidance should be a finite"),
        ([*FOX, "--device", "cuda:99"], "no device 'cuda:99'"),
        ([*FOX, "--dtype", "int8"], "no dtype"),
        ([*FOX, "--negative", "red " * 1201], "has 1201 tokens"),
        ([*FOX, "--scene", "snow " * 1201], "scene 3"),
        ([*FOX, "--scene", "\x1b[2J"], "control character"),
        ([*FOX, "--scene", "caf\udce9"], "scene 3"),
        ([*FOX, "--out", Path(__file__) / "out"], "Not a directory"),
    ],
)
def test_bad_input_is_one_message_before_weights_load(storyloom, monkeypatch, arguments, message):
    monkeypatch.setattr(
        "storyloom.backends.diffusers.running.load", lambda *_: pytest.fail("weights were loaded")
    )
    result = storyloom("draw", "--model", "builtin", *arguments)
    [line] = result.err.splitlines()
    assert result.code == 1
    assert message in line
    assert not list(Path().iterdir())


def test_other_people_s_files_are_not_written_over(storyloom):
    Path("story.png").write_text("mine")
    assert "holds other files" in storyloom("draw", *FOX, "--model=builtin", "--out=.").err
    assert Path("story.png").read_text() == "mine"


def test_a_scene_that_does_not_fit_gets_one_message(author, fork_server):
    author.write(["in the snow " * 410])
    result = fork_server.run(["-m", "storyloom", "check", "story.yaml"])
    [message] = result.stderr.splitlines()
    assert "does not fit" in message
