"""format-2/ is a project that uses the keys and takes of format 2. Never change it."""

import shutil
from pathlib import Path

import pytest
from pypdf import PdfReader

FIXTURE = Path(__file__).with_name("format-2")


@pytest.mark.parametrize("has_story_file", [True, False])
def test_it_opens_whole_and_nothing_is_drawn_again(author, has_story_file):
    book = shutil.copytree(FIXTURE, Path("book"))
    if not has_story_file:
        (book / "story.yaml").unlink()
    frames = author.frames()
    assert "Drew 0, kept 5" in author("draw", book)
    lines = author("status", book)
    for line in (
        "done    scene 1 ('wake'): take 2 of 2; an enlargement of take 1; locked\n",
        "done    scene 3 ('in the forest'): take 2 of 2; your own picture\n",
        "done    the cover: take 2 of 2; a fix of take 1\n",
    ):
        assert line in lines
    assert author.frames() == frames
    for layout, words in (
        ("book", ["Pour Bo.", "Puis.", "Ann Lee"]),
        ("board", ["Bonjour.", "CU"]),
    ):
        author("export", book, "b.pdf", "--language=fr", "--layout", layout)
        text = " ".join(page.extract_text() for page in PdfReader("b.pdf").pages)
        assert all(own in text for own in words)


def test_a_book_of_references_opens_on_a_computer_that_lacks_its_model(author):
    book = shutil.copytree(FIXTURE.with_name("format-2-reference"), Path("book"))
    story = book / "story.yaml"
    for _ in ("as it was stored", "as it is saved today"):
        lines = author("status", book).splitlines()
        assert sum(line.startswith("done ") for line in lines) == 8
        assert any(
            line.startswith("stale   scene 4 ('tea'): take 1 of 1; locked") for line in lines
        )
        assert "Drew 0, kept 9." in author("draw", book)
    story.write_text(story.read_text().replace("# - Bo", "- Bo").replace("s tea", "s the tea"))
    assert "5 done." in author("status", book)
    story.write_text(story.read_text().replace("a red kite", "a new kite"))
    assert "stale   scene 1" in author("status", book)


def test_what_was_drawn_with_tracing_stays_done_after_its_key_is_removed(author, storyloom):
    book = shutil.copytree(FIXTURE.with_name("format-2-tracing"), Path("book"))
    story = book / "story.yaml"
    assert "anchor.tracing no longer exists" in storyloom("status", book).err
    for text in (story.read_text(), story.read_text().replace(", set: {anchor.tracing: on}", "")):
        story.write_text(text)
        assert "Drew 0, kept 3." in author("draw", book)
        lines = author("status", book)
        assert "done    scene 1 ('in the snow'): take 2 of 2\n" in lines
        assert "stale   scene 2 ('by the sea'): take 1 of 1; locked; the method changed" in lines
