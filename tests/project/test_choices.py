"""A choice changes only when the user asks, and reading a project changes nothing."""

import shutil
from pathlib import Path

import pytest
from PIL import Image

from storyloom.builtin.scenery import backdrop
from storyloom.files.pictures import open_in_srgb
from tests.author import PLACES, all_files
from tests.profiles import DISPLAY_P3

RELEASED = Path(__file__).parents[1] / "released"
PLAIN = {"method": "plain"}
STORY = """\
characters: {pip: a red fox}
scenes:
  # the opening
  - Pip in the snow
  - Pip by the sea  # windy
settings: {model: "stripes:any"}
"""


@pytest.mark.parametrize("choose", [["lock", ".", 1], ["add", ".", 1, "mine.png"]])
def test_a_held_scene_gets_an_id_and_keeps_its_picture_through_any_rewording(quick, choose):
    story = Path("story.yaml")
    story.write_text(STORY)
    backdrop("night").save("mine.png")
    quick("draw", ".")
    quick(*choose)
    held = quick.frames(".")[0]
    text = story.read_text()
    assert "  # the opening\n  - id: pip-snow\n    prompt: Pip in the snow\n  - Pip by" in text
    story.write_text(text.replace("Pip in the snow", "an empty beach"))
    assert "Drew 0" in quick("draw", ".")
    assert quick.frames(".")[0] == held


@pytest.mark.parametrize(
    "command",
    [["pick", 1, 1], ["add", 1, "mine.png"], ["retake", 1], ["fix", 1, "--prompt=Add a hat"]],
)
def test_nothing_but_lock_and_unlock_moves_a_lock(quick, storyloom, command):
    quick.draw(PLACES[:1])
    quick("retake", "book", 1)
    quick("lock", "book", 1)
    backdrop("night").save("mine.png")
    before = all_files()
    assert "is locked. Unlock it first." in storyloom(command[0], "book", *command[1:]).err
    assert all_files() == before
    assert "take 1 of 2; locked" in quick("lock", "book", 1, "--take=1")


@pytest.mark.parametrize("command", [["pick", 1, 1], ["fix", 1, "--take=1", "--prompt=Add a hat"]])
def test_a_stale_take_that_is_chosen_is_kept_without_a_lock(quick, command):
    quick.draw(PLACES[:1], settings=PLAIN)
    quick.draw(PLACES[:1], settings=PLAIN, style="ink")
    quick(command[0], "book", *command[1:])
    chosen = quick.frames()
    assert "locked" not in quick("status", "book")
    assert quick.draw(PLACES[:1], settings=PLAIN, style="ink") == 0
    assert quick.frames() == chosen
    assert quick.draw(PLACES[:1], settings=PLAIN, style="chalk") == 1


@pytest.mark.parametrize("fixture", ["format-1", "format-2"])
def test_reading_writes_nothing_even_with_a_retouch_and_an_edit(author, fixture):
    shutil.copytree(RELEASED / fixture, "book")
    backdrop("night").save("book/frames/0003.png")
    with Path("book/story.yaml").open("a") as story:
        story.write("\nblurb: New.\n")
    before = all_files("book")
    assert "your own picture" in author("status", "book")
    author("check", "book")
    author("export", "book", "out.html")
    assert all_files("book") == before


def test_frames_from_before_a_reorder_move_no_choice(quick, storyloom):
    scenes = [{"id": name, "prompt": place} for name, place in zip("abc", PLACES, strict=False)]
    quick.draw(scenes)
    quick("lock", "book", "a")
    shutil.copytree("book/frames", "old")
    quick.draw(scenes[::-1])
    status = quick("status", "book")
    frames = quick.frames()
    shutil.copytree("old", "book/frames", dirs_exist_ok=True)
    run = storyloom("status", "book")
    assert run.out == status
    assert "Each is an old frame, or a copy of another scene's picture" in run.err
    assert quick.draw(scenes[::-1]) == 0
    assert quick.frames() == frames


@pytest.mark.parametrize("options", [{"icc_profile": DISPLAY_P3}, {}])
def test_a_retouch_is_read_as_add_reads_it_and_its_file_is_kept(quick, options):
    quick.draw(PLACES[:1], settings=PLAIN)
    frame = Path("book/frames/0001.png")
    Image.new("RGBA", (48, 32), (60, 160, 90, 255 if options else 128)).save(frame, **options)
    saved = frame.read_bytes()
    expected = open_in_srgb(frame).getpixel((0, 0))
    assert expected != (60, 160, 90)
    quick("export", "book", "book.html")
    assert frame.read_bytes() == saved
    quick("draw", "book")
    assert Image.open(frame).getpixel((0, 0)) == expected
    assert saved in all_files("book/edited").values()


def test_a_sheet_that_the_user_drew_on_is_kept(quick):
    quick.draw(PLACES[:1])
    backdrop("night").save("book/story.png")
    mine = Path("book/story.png").read_bytes()
    quick.draw(PLACES[:2])
    assert mine in all_files("book/edited").values()
