"""A project owns its settings, and remembers them however it is addressed."""

import shutil
from pathlib import Path

import pytest
from PIL import Image

from storyloom.builtin import MODEL_FOLDER
from tests.author import all_files

STORY = "characters: {pip: a red fox}\nscenes:\n  - at home  # first\n  - by the sea\n"


@pytest.fixture
def drawn(author):
    Path("story.yaml").write_text(STORY)
    author("draw", "story.yaml", "--out=book", "--model=builtin", "--steps=2", "--seed=3")


@pytest.mark.usefixtures("drawn")
def test_flags_are_remembered_when_the_story_is_named(author):
    assert "Drew 0, kept 2." in author("draw", "story.yaml", "--out=book")
    assert "Flags: model builtin, seed 3, steps 2" in author("status", "book")


@pytest.mark.usefixtures("drawn")
def test_a_flag_can_be_forgotten(author, storyloom):
    assert "Did you mean 'seed'" in storyloom("draw", "book", "--forget=sead").err
    assert "Drew 2" in author("draw", "book", "--forget=seed")
    assert "Flags: model builtin, steps 2" in author("status", "book")


@pytest.mark.usefixtures("drawn")
def test_a_setting_changed_in_the_story_replaces_the_remembered_flag(author, storyloom):
    Path("story.yaml").write_text(f"{STORY}settings: {{seed: 9}}\n")
    run = storyloom("status", "book")
    assert "the seed changed from 3 to 9" in run.out
    assert "The story's new seed replaces" in run.err
    assert "Drew 0" in author("draw", "book", "--seed=3")
    assert "Drew 0" in author("draw", "book")


def test_a_folder_with_a_story_is_a_project_before_its_first_draw(author):
    Path("book").mkdir()
    Path("book/story.yaml").write_text(f"{STORY}settings: {{model: builtin, steps: 2}}\n")
    Image.new("RGB", (9, 9), "red").save("book/mine.png")
    before = all_files()
    assert "2 missing" in author("status", "book")
    assert "prompt: a red fox at home" in author("check", "book")
    assert all_files() == before
    assert "your own picture" in author("add", "book", 1, "book/mine.png")
    assert "Drew 1, kept 1." in author("draw", "book")


def test_a_book_of_the_user_s_own_pictures_needs_no_model(author):
    Path("story.yaml").write_text(STORY)
    Image.new("RGB", (90, 90), "red").save("mine.png")
    for number in (1, 2):
        author("add", ".", number, "mine.png")
    author("export", ".", "book.pdf")


def test_a_project_holds_no_folder_s_name_and_still_finds_what_stayed_behind(author, tmp_path):
    shutil.copytree(MODEL_FOLDER, "weights")
    author.draw(["at home"], "--model", tmp_path / "weights")
    assert not any(tmp_path.name.encode() in data for data in all_files("book").values())
    Path("far/away").mkdir(parents=True)
    Path("book").rename("far/away/book")
    author.write(["at home", "by the sea"])
    assert "Drew 1, kept 1." in author("draw", "far/away/book")
