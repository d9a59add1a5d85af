"""format-1/ is a project as the first release stored it, less its sheets. Never change it."""

import shutil
from pathlib import Path

import pytest
from pypdf import PdfReader

FIXTURE = Path(__file__).with_name("format-1")


@pytest.fixture
def book(author):
    return shutil.copytree(FIXTURE, Path("book"))


@pytest.mark.parametrize("has_story_file", [True, False])
def test_it_opens_whole(author, book, has_story_file):
    if not has_story_file:
        (book / "story.yaml").unlink()
    lines = author("status", book)
    for line in (
        "done    the portrait of 'pip': take 1 of 1",
        "done    scene 1 ('home'): take 2 of 3\n",
        "stale   scene 2 ('Pip in the deep snow'): take 1 of 1; locked; the prompt changed "
        "(was 'in the snow')\n",
        "done    scene 3 ('Pip and Olive under the stars'): take 1 of 1\n",
        "done    scene 4 ('in the desert'): take 1 of 1\n",
        "Flags: steps 4",
        "left the story: 'Pip by the sea'",
    ):
        assert line in lines
    author("export", book, "book.pdf")
    words = " ".join(page.extract_text() for page in PdfReader("book.pdf").pages)
    assert "Pip était là." in " ".join(words.split())


def test_work_on_it_goes_on_and_nothing_is_drawn_again(author, book):
    takes, frames, story = author.takes(), author.frames(), book / "story.yaml"
    story.write_text(story.read_text("utf-8").replace("  # - Pip by", "  - Pip by"), "utf-8")
    assert "Drew 0, kept 7." in author("draw", book)
    assert (author.takes(), author.frames()[:4]) == (takes, frames)
    assert "now shows take 4" in author("retake", book, "home")


def test_weights_in_a_description_make_nothing_stale(author):
    book = shutil.copytree(FIXTURE.with_name("format-1-weights"), Path("book"))
    assert "done    scene 1" in author("status", book)
    story = book / "story.yaml"
    story.write_text(story.read_text().replace("- Pip w", "- Pip at home\n  - Pip w"))
    assert "Drew 1, kept 1." in author("draw", story, "--out", book)
    story.write_text(story.read_text().replace("red", "blue"))
    assert "stale   scene 2" in author("status", book)


@pytest.mark.parametrize(("layer", "count"), [(2, "3 done"), (3, "4 stale")])
def test_it_knows_which_of_clip_s_layers_its_model_reads(author, book, layer, count):
    story = book / "story.yaml"
    text = story.read_text("utf-8").replace("seed: 42", f"seed: 42, clip_skip: {layer}")
    story.write_text(text, "utf-8")
    assert count in author("status", book)
