"""A picture is stale only when something that the user gave has changed."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from storyloom.builtin import MODEL_FOLDER
from storyloom.methods import PRESETS, Method
from storyloom.planning.prompt import Prompt
from storyloom.planning.strategies.strategy import Strategy
from storyloom.story.cast import Cast

SCENES = ["Pip in the snow", {"prompt": "Pip by the sea", "shot": "CU", "layout": "spread"}]
RELEASED = Path(__file__).parents[1] / "released"


def change_all_that_is_ours(monkeypatch):
    """A release with other wording, another default seed and method, and other presets."""
    resolve = Cast.resolve_scene

    def reworded_scene(*arguments):
        scene = resolve(*arguments)
        return replace(scene, words=f"{scene.words}, smiling", framing=scene.framing.upper())

    def reworded(make_shot):
        def shot(*arguments):
            made = make_shot(*arguments)
            prompt = Prompt(identity=f"new {made.prompt.identity}", scenes=made.prompt.scenes)
            return made.model_copy(update={"prompt": prompt})

        return shot

    monkeypatch.setattr(Cast, "resolve_scene", reworded_scene)
    monkeypatch.setattr(Strategy, "portrait_shot", reworded(Strategy.portrait_shot))
    monkeypatch.setattr(
        "storyloom.planning.strategies.references.scene_prompt",
        lambda story, index, *_: Prompt(identity="New.", scenes=(story.scenes[index].prompt,)),
    )
    monkeypatch.setattr("storyloom.planning.sampling.DEFAULT_SEED", 7)
    monkeypatch.setattr("storyloom.planning.sampling.FAST_SHARE", 0.99)
    monkeypatch.setattr("storyloom.planning.capabilities.DEFAULT_METHOD", "sdec")
    for name, changes in (("anchor", {"anchor.strength": 0.4}), ("consistory", {"npr": "on"})):
        monkeypatch.setitem(PRESETS, name, (Method.named(name).set(changes), ""))


def stale(author, folder="book"):
    return [line for line in author("status", folder).splitlines() if line.startswith("stale")]


@pytest.mark.parametrize("method", [None, "anchor", "consistory"])
def test_nothing_that_we_change_makes_a_picture_stale(author, monkeypatch, method):
    settings = {"method": method}
    author.draw(SCENES, settings=settings)
    change_all_that_is_ours(monkeypatch)
    assert author.draw(SCENES, settings=settings) == 0
    characters = {"pip": "a red fox", "bo": "an owl"}
    assert author.draw(SCENES, settings=settings, characters=characters, title="New") == 0
    author.write(SCENES, settings=settings | {"seed": 3})
    assert len(stale(author)) >= 2


def test_new_wording_leaves_a_book_of_references_done_even_after_a_renaming(quick, monkeypatch):
    quick.draw(SCENES)
    change_all_that_is_ours(monkeypatch)
    assert quick.draw(SCENES) == 0
    assert quick.draw(["Kit in the snow"], characters={"kit": "a red fox"}) == 0
    assert quick.draw(["Kit in the snow"], characters={"kit": "a grey fox"}) == 2


@pytest.mark.parametrize(
    "fixture",
    ["format-1", "format-1-weights", "format-2", "format-2-reference", "format-2-tracing"],
)
def test_it_holds_for_a_project_of_an_earlier_format(author, monkeypatch, fixture):
    shutil.copytree(RELEASED / fixture, "book")
    before = [line.split(":")[0] for line in stale(author)]
    change_all_that_is_ours(monkeypatch)
    assert [line.split(":")[0] for line in stale(author)] == before


def test_a_model_s_new_defaults_and_preset_make_nothing_stale(author, monkeypatch):
    author.draw(SCENES[:1], settings={"steps": None})
    monkeypatch.setattr("storyloom.backends.diffusers.presets.detect_preset", lambda *_: "lcm")
    assert author.draw([SCENES[0], "at home"], settings={"steps": None}) == 1
    assert "4 steps" in author("check", "book")
    assert "2 done" in author("status", "book")


@pytest.mark.parametrize(
    "more",
    [
        {"settings": {"seed": 42, "guidance": 3, "size": "1:1", "method": "decorstory"}},
        {"settings": {"set": {"svr.beta": 1}, "freeu": False, "clip_skip": 1, "memory": "full"}},
        {"characters": {"pip": "a red fox", "bo": "an owl"}, "things": {"kite": "a kite"}},
    ],
)
def test_an_edit_with_no_effect_makes_nothing_stale(author, more):
    author.draw(SCENES[:1])
    author.write(SCENES[:1], **more)
    assert stale(author) == []


@pytest.mark.parametrize(
    ("scene", "more", "why"),
    [
        ({"prompt": "Bo chases Pip"}, {}, "the prompt changed (was 'Pip chases Bo')"),
        ({"shot": "wide"}, {}, "the shot changed (was none)"),
        ({"regions": {"pip": "left", "bo": "right"}}, {}, "the regions changed"),
        ({"characters": {"pip": "in boots"}}, {}, "the style or cast changed"),
        ({"control": {"picture": "book/story.png", "kind": "sketch"}}, {}, "the sketch changed"),
        ({"layout": "full"}, {}, "the size changed from 48x32 to"),
        ({}, {"style_picture": "book/story.png"}, "the style picture changed"),
        ({}, {"things": {"chases": "a chase"}}, "a place or thing changed"),
        ({}, {"characters": {"pip": "a fox"}}, "the style or cast changed"),
    ],
)
def test_each_thing_that_the_user_gives_counts(quick, scene, more, why):
    first = {"id": "a", "prompt": "Pip chases Bo"}
    cast = {"characters": {"pip": "a fox", "bo": "an owl"}}
    quick.draw([first], **cast)
    quick.write([first | scene], **cast | more)
    assert why in stale(quick)[-1]


@pytest.mark.parametrize("typed", ["./my-model", "models/mine"])
def test_a_project_that_travels_without_its_model_stays_done(author, typed):
    shutil.copytree(MODEL_FOLDER, typed)
    author.draw(SCENES[:1], settings={"model": typed})
    Path("sent").mkdir()
    for name in ("story.yaml", "book"):
        Path(name).rename(Path("sent", name))
    shutil.rmtree(Path(typed).parts[0])
    assert "1 done" in author("status", "sent/book")
    assert "Drew 0" in author("draw", "sent/book")
    assert "1 done" in author("status", "sent/book")
