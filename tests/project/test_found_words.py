"""The words that `anchor` finds are stored with the portrait, used from there, and shown."""

from pathlib import Path

import pytest
from PIL import Image

from storyloom.backends.diffusers.sharing import anchor
from storyloom.planning.found_words import LookWords
from storyloom.story import Settings
from storyloom.studio.overview import pictures
from storyloom.studio.workspace import Workspace

ANCHOR = {"method": "anchor", "steps": 2}
FOX = {"characters": {"pip": "a fox"}, "settings": ANCHOR}
SHOWN = "pip is: a pink fox wearing a hat"


@pytest.fixture
def searches(monkeypatch):
    """Lists the descriptions that are searched for. Each search finds the same words."""
    descriptions = []

    def words_for(backbone, portrait, role, shot):
        descriptions.append(role.description)
        return LookWords(body="pink", accessory="a hat")

    monkeypatch.setattr(anchor, "words_for", words_for)
    return descriptions


def test_a_later_run_draws_with_the_stored_words(author, searches, monkeypatch):
    author.write(["at home"], **FOX)
    assert SHOWN in author("draw", "story.yaml", "--out=book")
    assert len(searches) == 2  # in the sketch, and in the portrait
    prompts = []
    encode = anchor.encode_and_edit
    monkeypatch.setattr(
        anchor,
        "encode_and_edit",
        lambda shot, encoder: prompts.append(shot.prompt.text) or encode(shot, encoder),
    )
    monkeypatch.setattr(anchor.AnchorRenderer, "_search", None)  # so its cache cannot answer
    assert author.draw(["at home", "in town"], **FOX) == 1
    assert prompts == ["a pink fox wearing a hat in town"]
    assert SHOWN in author("status", "book")
    shown = pictures(Workspace(Path("book"), Settings()))["foundWords"]
    assert shown == {"portrait:pip": "a pink fox wearing a hat"}


def test_a_locked_portrait_s_words_do_not_outlast_its_description(author, searches):
    author.draw(["at home"], **FOX)
    author("lock", "book", "pip")
    author.draw(["at home"], characters={"pip": "a little fox"}, settings=ANCHOR)
    assert searches[-1] == "a little fox"
    assert "pip is: a pink little fox wearing a hat" in author("status", "book")


def test_the_words_for_the_user_s_own_file_are_shown(author, searches):
    Image.radial_gradient("L").save("pip.png")
    cast = {"pip": {"description": "a fox", "portrait": "pip.png"}}
    author.draw(["at home", "in town"], characters=cast, settings=ANCHOR)
    assert searches == ["a fox"]
    assert SHOWN in author("status", "book")


def test_words_are_on_unless_switched_off_on_a_built_in_model(author, searches):
    author.draw(["at home"], **FOX)
    assert author.draw(["at home"], "--set=anchor.words=on", **FOX) == 0
    assert author.draw(["at home"], "--set=anchor.words=off", **FOX) == 1
    assert "pip is:" not in author("status", "book")


def test_check_and_a_picture_s_parameters_tell_of_the_words(author, searches):
    author.draw(["at home"], **FOX)
    assert "added: words for the portrait's look" in author("check", "story.yaml")
    parameters = Image.open("book/frames/0001.png").info["parameters"]
    assert parameters.startswith("a pink fox wearing a hat at home")
