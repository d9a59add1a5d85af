"""Drawing with a vision model. Its verdicts are scripted here."""

from pathlib import Path

import pytest

from storyloom.project.project import Project
from storyloom.vision.judge import Verdict
from tests.author import PLACES

VISION = "--vision=some/model"
SEEN = "with orange fur, wearing a blue shirt"
GOOD = Verdict()
DOUBT = Verdict(("Pip is not there.",))


@pytest.fixture
def looks(monkeypatch):
    """The descriptions of the portraits that were looked at."""
    looked_at = []

    def seen_in(eyes, portrait, description):
        looked_at.append(description)
        return SEEN

    monkeypatch.setattr("storyloom.drawing.watching.seen_in", seen_in)
    return looked_at


@pytest.fixture
def verdicts(monkeypatch, looks):
    """By scene number and take. Any other is good."""
    scripted = {}

    def verdict_of(project, eyes, scene, take):
        return scripted.get((scene.index + 1, take.number), GOOD)

    monkeypatch.setattr("storyloom.drawing.watching.verdict_of", verdict_of)
    return scripted


def shown():
    return [(state.shown.number, len(state.takes)) for state in Project.open(Path("book")).scenes]


@pytest.mark.parametrize("method", ["plain", "reference"])
def test_the_words_go_into_the_scenes_and_are_stored_shown_and_editable(customer, looks, method):
    flags = (VISION, f"--method={method}")
    scenes = ["at home", {"prompt": "asleep", "characters": {"pip": "in pyjamas"}}]
    customer.draw(scenes, *flags, characters={"pip": "a fox"})
    prompts = [request.prompt for request in customer.server.pictures_asked]
    assert "orange" not in prompts[0]
    assert f"a fox, {SEEN}" in next(prompt for prompt in prompts if "at home" in prompt)
    assert "a fox, with orange fur, in pyjamas" in next(one for one in prompts if "asleep" in one)
    assert SEEN in customer("status", "book")
    assert SEEN in customer("check", "book")
    assert "Drew 0" in customer("draw", "book")
    assert looks == ["a fox"]

    assert (
        customer.draw(scenes, *flags, characters={"pip": {"description": "a fox", "seen": SEEN}})
        == 0
    )
    corrected = {"pip": {"description": "a fox", "seen": "with grey fur"}}
    assert customer.draw(scenes, *flags, characters=corrected) == 2
    assert "a fox, with grey fur" in customer.server.pictures_asked[-1].prompt
    assert looks == ["a fox"]


@pytest.mark.parametrize("method", ["decorstory", "anchor", "consistory"])
def test_the_words_reach_a_local_models_methods(author, monkeypatch, method):
    monkeypatch.setattr("storyloom.drawing.watching.seen_in", lambda *_: "in a scarf")
    assert author.draw(PLACES[:2], VISION, f"--method={method}", "--steps=1") == 3
    for state in Project.open(Path("book")).scenes:
        assert state.shown.recipe.details["shot"]["prompt"]["identity"] == "a red fox, in a scarf"
        assert state.status == "done"


def test_naming_a_vision_model_makes_no_picture_stale_but_a_new_portrait_does(quick, looks):
    quick.draw(PLACES[:1], "--method=plain")
    assert quick.draw(PLACES[:2], "--method=plain", VISION) == 2  # the portrait and the new scene
    quick("retake", "book", "pip")
    assert [state.status for state in Project.open(Path("book")).scenes] == ["done", "stale"]
    quick("draw", "book")
    assert len(looks) == 2


def test_only_doubted_scenes_are_drawn_again_until_one_take_is_good(customer, verdicts):
    verdicts |= {(2, 1): DOUBT, (4, 1): Verdict(not_judged=("the scene",))}
    verdicts |= {
        (3, 1): Verdict(("One.", "Two.")),
        (3, 2): DOUBT,
        (3, 3): Verdict(("A.",), missing=1),
    }
    result = customer.run(PLACES[:4], VISION, "--best-of=3")
    assert "at most 13 pictures" in result.out
    assert shown() == [(1, 1), (2, 2), (2, 3), (1, 1)]
    assert "doubts every take of scene 3" in result.err
    assert "Not judged in scene 4" in result.err
    assert customer.draw(PLACES[:4], VISION, "--best-of=3") == 0
    assert customer.draw(PLACES[:4], VISION, "--best-of=4") == 1
    assert shown()[2] == (4, 4)


def test_it_never_replaces_a_pick_of_the_users(quick, verdicts):
    quick.draw(PLACES[:3])
    quick("pick", "book", 1, 1)
    quick("lock", "book", 2)
    verdicts |= dict.fromkeys([(1, 1), (2, 1), (3, 1)], DOUBT)
    quick("draw", "book", VISION, "--best-of=2")
    assert shown() == [(1, 1), (1, 1), (2, 2)]
