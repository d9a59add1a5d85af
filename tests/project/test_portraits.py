import re
import shutil
from pathlib import Path

import torch
from PIL import Image
from torch.nn.functional import normalize

from storyloom import Story
from storyloom.planning.ids import PortraitId
from storyloom.project.project import Project
from storyloom.research.evaluate.best_of import most_alike

# The search for words is slow, and test_found_words.py covers it.
ANCHOR = {"method": "anchor", "steps": 3, "set": {"anchor.words": "off"}}
CAST = {"pip": "a fox", "bo": "an owl"}
SCENES = ["pip at home", "bo in town"]


def pixels(folder):
    return [Image.open(file).tobytes() for file in sorted(Path(folder, "frames").iterdir())]


def test_a_portrait_is_retaken_picked_and_locked(author):
    assert author.draw(SCENES, characters=CAST, settings=ANCHOR) == 4
    first = author.frames()
    author("retake", "book", "Pip")
    assert "stale   scene 1 ('pip at home'): take 1 of 1; a portrait changed" in author(
        "status", "book"
    )
    assert author.draw(SCENES, characters=CAST, settings=ANCHOR) == 1
    assert author.frames()[0] != first[0]
    author("pick", "book", "pip", "1")
    assert author.frames() == first

    author("lock", "book", "pip")
    assert author.draw(SCENES, "--seed=5", characters=CAST, settings=ANCHOR) == 3
    assert Project.open(Path("book")).states[PortraitId("pip")].shown.number == 1


def test_edits_draw_only_their_own_scenes(author):
    author.draw(SCENES, characters=CAST, settings=ANCHOR)
    cast, scenes = {"kit": "a fox", "bo": "an owl"}, ["kit at night", "bo in town", "kit at home"]
    assert author.draw(scenes, characters=cast, settings=ANCHOR) == 1
    assert author.draw(scenes, "--set=anchor.strength=0.5", characters=cast, settings=ANCHOR) == 3


def test_a_portrait_is_reused_in_another_story_and_known_by_its_content(author, storyloom, builtin):
    author.draw(["at home"], settings=ANCHOR)
    assert pixels("book") == [builtin(Story.read("story.yaml")).images[0].tobytes()]
    Path("next").mkdir()
    shutil.copy(
        re.search(r"portrait of 'pip': take 1 of 1, (\S+)", author("status", "book"))[1],
        "next/p.png",
    )
    author.write(
        ["at home"],
        characters={"pip": {"description": "a red fox", "portrait": "p.png"}},
        settings=ANCHOR,
    )
    shutil.move("story.yaml", "next")
    assert "Drew 1," in author("draw", "next/story.yaml", "--out=sequel")
    assert pixels("sequel") == pixels("book")
    Image.new("CMYK", (30, 90)).save("next/p.png", "JPEG")
    assert "Drew 1," in author("draw", "sequel")
    Path("next/p.png").unlink()
    status = storyloom("status", "sequel")
    assert ("1 done" in status.out, "may be out of date" in status.err) == (True, True)
    assert "The portrait of 'pip': Cannot read" in storyloom("draw", "sequel").err


def test_the_auditioned_seed_gives_that_portrait(author, monkeypatch):
    panels = []
    monkeypatch.setattr(
        "storyloom.export.sheet.save_sheet", lambda *given, **_: panels.extend(given[2])
    )
    author.write(["at home"], settings=ANCHOR)
    author("audition", "story.yaml", "--takes=2")
    author.draw(
        ["at home"], characters={"pip": {"description": "a red fox", "seed": 2}}, settings=ANCHOR
    )
    drawn = Image.open(Project.open(Path("book")).portrait_files()[PortraitId("pip")])
    assert [panel.tobytes() == drawn.tobytes() for panel, _ in panels] == [False, True]


def test_scenes_follow_the_first_ones_that_they_attend_to(author):
    settings = {"method": "storydiffusion"}
    author.draw(["at home", "in town", "at night"], settings=settings)
    scenes = ["at home", "in town", "by the sea", "at night"]
    assert author.draw(scenes, settings=settings) == 1
    author("draw", "story.yaml", "--out=fresh")
    assert pixels("fresh") == pixels("book")
    assert author.draw(["at home", "indoors", *scenes[2:]], settings=settings) == 3


def test_best_of_keeps_every_take_and_every_lock(author, dinov2, monkeypatch):
    author.draw(scenes := ["at home", "in town", "at night", {"prompt": "at sea", "cast": []}])
    author("lock", "book", "1")
    asked = []
    monkeypatch.setattr(
        "storyloom.research.evaluate.best_of.most_alike",
        lambda subjects, _: asked.append([*map(len, subjects)]) or [0, 1, 0],
    )
    assert (author.draw(scenes, "--best-of=2"), author.draw(scenes, "--best-of=2")) == (2, 0)
    assert asked == [[1, 2, 2]] * 2
    assert [state.shown.number for state in Project.open(Path("book")).scenes] == [1, 2, 1, 1]


def test_best_of_with_nothing_to_compare_says_so(author, storyloom, dinov2):
    author.write(["at home"])
    run = storyloom("draw", "story.yaml", "--best-of=3")
    assert ("Drew 1," in run.out, "--best-of has no effect" in run.err) == (True, True)


def test_the_most_alike_are_chosen_but_not_for_being_copies():
    torch.manual_seed(0)
    subjects, wholes = torch.randn(2, 3, 4, 64)
    look = torch.randn(64)
    for scene, take in enumerate([2, 1, 3]):
        subjects[scene, take] += 2 * look
    subjects[:, 0] = subjects[0, 0].clone()
    assert most_alike(normalize(subjects, dim=2), normalize(wholes, dim=2)) == [0, 0, 0]
    wholes[:, 0] = wholes[0, 0].clone()
    assert most_alike(normalize(subjects, dim=2), normalize(wholes, dim=2)) == [2, 1, 3]
