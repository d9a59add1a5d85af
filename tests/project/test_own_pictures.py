"""Pictures that the user adds, or retouches in place."""

import io
from pathlib import Path
from zipfile import ZipFile

import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo
from pypdf import PdfReader

from storyloom.builtin.scenery import backdrop
from storyloom.project.folder import exclusive
from tests.author import PLACES

TWO = PLACES[:2]
MINE = backdrop("night")


def pixels(png):
    return Image.open(io.BytesIO(png)).tobytes()


def exported(author):
    author("export", "book", "book.cbz")
    with ZipFile("book.cbz") as archive:
        return [pixels(archive.read(name)) for name in archive.namelist()[:-1]]


@pytest.mark.parametrize("size", [(64, 64), (900, 500), (30, 700)])
def test_an_added_picture_of_any_size_is_shown_and_exported(quick, size):
    quick.draw(TWO)
    (mine := MINE.resize(size)).save("mine.tif")
    assert "take 2 of 2; your own picture" in quick("add", "book", 1, "mine.tif")
    assert pixels(quick.frames()[0]) == exported(quick)[0] == mine.tobytes()
    for ending in ("pdf", "png", "html"):
        quick("export", "book", f"book.{ending}")
    [placed] = PdfReader("book.pdf").pages[1].images
    assert placed.image.width * size[1] == placed.image.height * size[0]


def test_it_is_never_stale_and_never_drawn_over(author, dinov2):
    author.draw(scenes := [{"id": "a", "prompt": TWO[0]}, TWO[1]])
    MINE.save("mine.png")
    author("add", "book", "a", "mine.png")
    assert "take 2 of 2" in author("add", "book", "a", "mine.png")
    scenes[0]["prompt"] = "at home"
    assert author.draw(scenes, "--seed=1", "--best-of=2") == 2
    assert pixels(author.frames()[0]) == MINE.tobytes()
    assert "2 done" in author("status", "book")

    author("pick", "book", "a", 1)
    assert author.draw(scenes, "--seed=2") == 2


def test_a_photo_is_turned_upright_and_leaves_its_exif_behind(quick, storyloom):
    quick.draw(TWO[:1])
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "Secret Cameras"
    MINE.transpose(Image.Transpose.ROTATE_90).save("mine.png", exif=exif)
    quick("add", "book", 1, "mine.png")
    [frame] = quick.frames()
    assert (pixels(frame), b"Secret" in frame) == (MINE.tobytes(), False)
    assert "Cannot read story.yaml" in storyloom("add", "book", 1, "story.yaml").err


@pytest.mark.parametrize("command", [["status"], ["lock", 2], ["draw"], ["export", "b.cbz"]])
def test_a_retouched_frame_becomes_a_take_of_its_own_scene(author, storyloom, command):
    author.draw(TWO)
    MINE.save("book/frames/0001.png")
    author.write(TWO[::-1])
    run = storyloom(command[0], "book", *command[1:])
    assert "0001.png was retouched, and is now take 2" in run.err
    assert exported(author)[1] == MINE.tobytes()
    author.write(TWO)
    assert "Drew 1, kept 1." in author("draw", "book", "--seed=1")
    assert pixels(author.frames()[0]) == MINE.tobytes()
    assert not Path("book/edited").exists()


def test_a_retouch_leaves_a_lock_alone_and_may_keep_the_recipe_s_text(author, storyloom):
    author.draw(TWO[:1])
    author("lock", "book", 1)
    text = PngInfo()
    text.add_text("storyloom", Image.open("book/frames/0001.png").text["storyloom"])
    MINE.save("book/frames/0001.png", pnginfo=text)
    run = storyloom("status", "book")
    assert "take 1 of 2; locked" in run.out
    assert "`lock` the scene with --take 2" in run.err
    assert "take 2 of 2; your own picture; locked" in author("lock", "book", 1, "--take=2")
    assert pixels(author.frames()[0]) == MINE.tobytes()


def test_a_frame_that_was_only_saved_again_or_outlived_its_take_is_not_the_user_s(author):
    author.draw(TWO)
    Image.open("book/frames/0001.png").convert("RGBA").save("book/frames/0001.png")
    next(file for file, png in author.takes().items() if png == author.frames()[1]).unlink()
    assert "your own" not in author("status", "book")
    assert author.draw(TWO, "--seed=1") == 2


def test_a_retouch_is_exported_even_while_another_storyloom_works(quick):
    quick.draw(TWO[:1])
    MINE.save("book/frames/0001.png")
    with exclusive(Path("book")):
        assert exported(quick) == [MINE.tobytes()]


@pytest.mark.parametrize("command", [["draw", "book"], ["pick", "book", 2, 9]])
def test_a_retouch_outlasts_a_command_that_opens_the_project_and_saves_nothing(
    quick, storyloom, command
):
    quick.draw(TWO)
    MINE.save("book/frames/0001.png")
    quick.write([*TWO, "at home"])
    assert storyloom(*command).err.count("was retouched") == 1
    quick("draw", "book")
    assert "take 2 of 2; your own picture" in quick("status", "book")
    assert pixels(quick.frames()[0]) == MINE.tobytes()
    assert "id: " in Path("story.yaml").read_text()


def test_a_portrait_can_be_added_before_the_first_draw(quick):
    MINE.save("mine.png")
    quick.write(TWO, settings={"method": "reference"})
    quick("add", ".", "pip", "mine.png")
    assert "Drew 2" in quick("draw", ".")


def twins_with_portraits():
    MINE.save("ann.png")
    Image.new("RGB", MINE.size, "teal").save("bea.png")
    return {name: {"description": "a girl", "portrait": f"{name}.png"} for name in ("ann", "bea")}


def test_twins_who_change_places_are_drawn_again(quick):
    twins = twins_with_portraits()
    quick.draw([{"id": "chase", "prompt": "ann chases bea"}], characters=twins)
    assert quick.draw([{"id": "chase", "prompt": "bea chases ann"}], characters=twins) == 1


def test_a_scene_does_not_pass_to_a_twin(quick):
    twins = twins_with_portraits()
    quick.draw(["ann asleep"], characters=twins)
    quick.write(["bea asleep"], characters=twins)
    assert "1 missing" in quick("status", "book")


def test_a_scene_is_stale_once_its_portrait_file_leaves_the_story(quick):
    quick.draw(["ann asleep"], characters=twins_with_portraits())
    quick.write(["ann asleep"], characters={"ann": "a girl"})
    assert "1 stale" in quick("status", "book")
