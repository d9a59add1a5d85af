"""Saving a cast, and stories that name it, by what each request to a service holds."""

import io
import json
import shutil
from pathlib import Path

import pytest
import yaml
from PIL import Image

from storyloom import Story
from storyloom.errors import StoryloomError
from storyloom.project.project import Project
from storyloom.story.problems import StoryProblem
from tests.author import all_files
from tests.customer import MODEL

STYLE = "a woodcut of"
PIP = {"description": "a red fox", "noun": "cub", "seen": "with a torn ear"}
OUTFITS = {"night": "in striped pyjamas", "rain": "in a yellow raincoat"}


def pixels(source):
    return Image.open(io.BytesIO(source) if isinstance(source, bytes) else source).tobytes()


def saved(folder="cast"):
    return yaml.safe_load(Path(folder, "cast.yaml").read_text())


def saved_pixels(outfit=None):
    pip = saved()["characters"]["pip"]
    return pixels(Path("cast", pip["outfits"][outfit]["picture"] if outfit else pip["portrait"]))


def write_sequel(scenes, **more):
    Path("two").mkdir(exist_ok=True)
    story = {"series": "../cast", "scenes": scenes, "settings": {"model": MODEL}} | more
    Path("two/story.yaml").write_text(yaml.safe_dump(story, sort_keys=False))


def draw_sequel(customer, scenes, **more):
    """The prompt and the pictures of each request, and the warnings."""
    write_sequel(scenes, **more)
    before = len(customer.server.pictures_asked)
    server = ("--server", customer.server.url, "--yes")
    run = customer.storyloom("draw", "two/story.yaml", "--out=two/book", *server)
    assert run.code == 0, run.err
    asked = customer.server.pictures_asked[before:]
    return [(one.prompt, list(map(pixels, one.references))) for one in asked], run.err


@pytest.fixture
def first(customer):
    """A drawn book whose cast is saved in cast/."""
    customer.draw(
        ["Pip at Rosehill", {"prompt": "Pip asleep", "states": {"pip": "night"}}],
        style=STYLE,
        characters={"pip": PIP | {"outfits": OUTFITS}},
        places={"Rosehill": "a white cottage"},
    )
    return customer("save-cast", "book", "cast")


def test_a_sequel_is_drawn_from_the_saved_portraits_wherever_they_move(customer, first):
    assert "With a portrait: pip, pip: night, Rosehill." in first
    assert "no portrait yet: pip: rain." in first
    assert first.endswith("\nseries: cast\n")
    shown = {pixels(file) for file in Project.open(Path("book")).portrait_files().values()}
    assert {pixels(file) for file in Path("cast").glob("*.png")} == shown

    scenes = ["Pip skating", {"prompt": "Pip yawning", "states": {"pip": "night"}}]
    requests, warnings = draw_sequel(customer, scenes)
    by_scene = {"skating" in prompt: pictures for prompt, pictures in requests}
    assert len(requests) == 2
    assert by_scene == {True: [saved_pixels()], False: [saved_pixels("night")]}
    assert all("woodcut" in prompt for prompt, _ in requests)
    assert any("with a torn ear" in prompt for prompt, _ in requests)
    assert "No prompt names" not in warnings

    Path("cast").rename("two/sent")
    things = {"kite": "a kite"}
    requests, warnings = draw_sequel(customer, scenes, series="sent", things=things)
    assert requests == []
    assert "No prompt names 'kite'," in warnings
    assert str(Path.cwd()) not in Path("two/book/storyloom.json").read_text()

    shutil.rmtree("two/sent")
    with pytest.raises(StoryloomError, match=r"story.yaml, line 1: .*sent.cast.yaml") as raised:
        Story.read("two/story.yaml")
    assert raised.value.problem.kind == StoryProblem.SERIES_MISSING
    Path("two/story.yaml").unlink()
    customer("export", "two/book", "book.cbz")


def test_a_sequel_adds_an_outfit_and_saves_it_to_the_same_folder(customer, first):
    before = all_files("cast")
    characters = {"pip": {"outfits": {"party": "in a paper hat"}}}
    scenes = [{"prompt": "Pip dancing", "states": {"pip": "party"}}]
    [(outfit, sources), (_, shown)], _ = draw_sequel(customer, scenes, characters=characters)
    assert "paper hat" in outfit
    assert sources == [saved_pixels()]

    assert customer("save-cast", "two/book", "cast").endswith("\nseries: ../cast\n")
    assert shown == [saved_pixels("party")]
    assert list(saved()["characters"]["pip"]["outfits"]) == ["night", "rain", "party"]
    assert "picture" in saved()["places"]["Rosehill"]
    assert len(all_files("cast")) == len(before) + 1
    assert draw_sequel(customer, scenes, characters=characters)[0] == []


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"characters": {"pip": "an old red fox"}}, "old red fox"),
        ({"style": "a mosaic of"}, "mosaic"),
    ],
)
def test_a_changed_member_is_drawn_from_its_saved_portrait(customer, first, change, words):
    scenes = [{"prompt": "Pip yawning", "states": {"pip": "night"}}]
    [main, outfit, _], warnings = draw_sequel(customer, scenes, **change)
    assert words in main[0]
    assert main[1] == [saved_pixels()]
    assert "pyjamas" in outfit[0]
    assert "made from the saved portrait" in warnings

    cottage = saved()["places"]["Rosehill"]["picture"]
    customer("save-cast", "two/book", "cast")
    assert outfit[1] == [saved_pixels()]
    assert saved()["places"]["Rosehill"]["photo" if "style" in change else "picture"] == cottage
    assert draw_sequel(customer, scenes, **change)[0] == []


def test_only_pixels_are_saved_and_no_photograph(customer):
    exif = Image.Exif()
    exif[0x010F] = "Private Camera"
    for name, colour in (("dog", "brown"), ("own", "blue"), ("style", "green")):
        Image.new("RGB", (64, 64), colour).save(f"{name}.jpg", exif=exif)
    characters = {
        "../Zoë": {"description": "a dog", "photo": "dog.jpg"},
        "小": {"description": "a cat", "portrait": "own.jpg"},
        "bo": {"description": "a frog", "photo": "dog.jpg"},
    }
    scenes = [{"prompt": "running", "cast": ["../Zoë"]}]
    more = {"characters": characters, "style_picture": "style.jpg"}
    customer.draw(scenes, **more)
    customer("save-cast", "book", "cast")

    files = sorted(Path("cast").glob("*.png"))
    assert [file.name.partition("-")[0] for file in files] == ["portrait", "style", "zoe"]
    assert [Image.open(file).info for file in files] == [{}] * 3
    assert pixels(files[0]) == pixels("own.jpg")
    assert pixels("dog.jpg") not in map(pixels, files)
    assert saved()["characters"]["bo"] == {"description": "a frog"}
    assert customer.draw(scenes, series="cast", **more) == 0


def test_a_stale_portrait_is_saved_only_once_it_is_locked(customer, first):
    before = all_files("cast")
    Path("story.yaml").write_text(Path("story.yaml").read_text().replace("white", "pink"))
    run = customer.storyloom("save-cast", "book", "cast")
    assert run.code == 1
    assert "'Rosehill' is stale" in run.err
    assert all_files("cast") == before

    customer("lock", "book", "Rosehill")
    Path("cast/cast.yaml").write_text("style: my own words\n")
    customer("save-cast", "book", "cast")
    assert saved()["places"]["Rosehill"]["description"] == "a pink cottage"
    assert Path("cast/cast-kept-1.yaml").read_text() == "style: my own words\n"
    for folder in ("book", ".", "story.yaml"):
        assert customer.storyloom("save-cast", "book", folder).code == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("  bo: {description: a frog, portrait: ../private.png}", "leads out"),
        ("  bo: {description: a frog, reference: link.png}", "leads out"),
        ("  bo: {description: a frog, outfits: {a: {description: b, picture: ~/x}}}", "leads out"),
        ("style_picture: ../private.png", "leads out"),
        ("  bo: {description: a frog, photo: gone.png}", "no picture 'gone.png'"),
        ("  bo: a friend of Pip", "Pip|pip"),
        ("  bo: {noun: frog}", "description is missing"),
        ("settings: {model: builtin}", "unknown key 'settings'"),
        ("scenes: [at home]", "unknown key 'scenes'"),
        ("series: ..", "unknown key 'series'"),
    ],
)
def test_a_fault_in_a_cast_names_its_line(storyloom, line, message):
    Path("cast").mkdir()
    Path("private.png").touch()
    Path("cast/link.png").symlink_to("../private.png")
    Path("cast/cast.yaml").write_text(f"characters:\n  pip: a red fox\n{line}\n")
    write_sequel(["Pip at home"], characters={"tik": "a robot"})
    with pytest.raises(StoryloomError, match=rf"cast.yaml, line 3: .*({message})"):
        Story.read("two/story.yaml")


def test_locking_and_repairing_leave_the_cast_in_its_folder(quick):
    quick.draw(["at home"])
    quick("save-cast", "book", "cast")
    write_sequel(["skating"], settings={"model": "stripes:any"})
    quick("draw", "two/story.yaml", "--out=two/book")
    quick("lock", "two/book", "1")
    story = yaml.safe_load(Path("two/story.yaml").read_text())
    assert list(story) == ["series", "scenes", "settings"]
    assert "id" in story["scenes"][0]

    for name in ("storyloom.json", ".storyloom-copy.json"):
        Path("two/book", name).unlink()
    quick("repair", "two/book", "two/story.yaml")
    assert not Project.open(Path("two/book")).needs_drawing
    assert "pip" in json.loads(Path("two/book/storyloom.json").read_text())["story"]["characters"]


def test_importing_again_leaves_the_saved_members_alone(author):
    script = "INT. HOME - DAY\n\nPIP, a fox, sleeps.\n\nPIP\nHello.\n"
    Path("film.fountain").write_text(script)
    author("import", "film.fountain", "--out", "story.yaml")
    story = yaml.safe_load(Path("story.yaml").read_text())
    del story["characters"], story["settings"]
    Path("story.yaml").write_text(yaml.safe_dump(story | {"series": "cast"}))
    Path("cast").mkdir()
    Path("cast/cast.yaml").write_text("characters: {pip: a red fox}\n")

    Path("film.fountain").write_text(script + "\nEXT. SEA - DAY\n\nPip swims.\n\nPIP\nCold.\n")
    assert "2 scenes, 1 character" in author("import", "film.fountain", "--out", "story.yaml")
    assert "characters" not in yaml.safe_load(Path("story.yaml").read_text())
    assert Story.read("story.yaml").characters["pip"].description == "a red fox"


def test_a_project_that_is_sent_without_its_series_still_opens(quick):
    quick.draw(["at home"])
    quick("save-cast", "book", "cast")
    Path("next.yaml").write_text(
        "series: cast\nscenes: [by the sea]\nsettings: {model: 'stripes:a'}"
    )
    quick("draw", "next.yaml", "--out=next")
    Path("cast").rename("elsewhere")
    assert "1 done" in quick("status", "next")
