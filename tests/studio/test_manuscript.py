"""The page's edits, without the page."""

from pathlib import Path
from threading import Event

import pytest

from storyloom import Story, StoryloomError
from storyloom.drawing import runner
from storyloom.project.project import Project
from storyloom.story import Settings
from storyloom.studio import work
from storyloom.studio.desk import Desk
from storyloom.studio.draft import NOBODY, Draft
from storyloom.studio.manuscript import Manuscript

STORY = """\
# For Sunday.
characters:
  pip: a red fox  # not orange
  bo: a blue owl
scenes:
  # The opening.
  - Pip waves at Bo
  - {prompt: by the sea, cast: [pip], characters: {pip: a red fox in a hat}}
settings: {model: builtin, steps: 1}
"""


@pytest.fixture
def folder(storyloom):
    Path("book").mkdir()
    return Path("book")


def desk_for(folder, content=STORY, name="story.yaml", **flags):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Desk(folder, Settings.parse(flags), "cpu", None)


def typed(manuscript, change=None, **boxes):
    manuscript.edit(manuscript.form() | {"revision": manuscript.revision} | boxes, change)
    manuscript.save()
    return Story.read(manuscript.file)


def done(desk, job):
    job = desk.queue.submit(job)
    job.future.result()
    return job.report


def test_a_new_name_goes_into_every_scene_and_keeps_the_pictures(folder):
    desk = desk_for(folder)
    assert done(desk, lambda job: work.draw(desk, job)).status == "Drew 2, kept 0."
    story = typed(Manuscript(desk), name="Mia")
    assert (story.scenes[0].prompt, story.scenes[1].cast) == ("Mia waves at Bo", ("Mia",))
    assert story.scenes[1].characters == {"Mia": "a red fox in a hat"}
    assert done(desk, lambda job: work.draw(desk, job)).status == "Drew 0, kept 2."


@pytest.mark.parametrize(
    ("boxes", "change", "message"),
    [
        ({"name": "BO"}, None, "one that nobody else has"),
        ({"name": " "}, None, "needs a name"),
        ({}, Draft.remove_character, "is in scene 1"),
        ({"prompt": ""}, None, "is empty"),
        ({"seed": "many"}, None, "seed"),
    ],
)
def test_an_edit_that_would_break_the_story_leaves_the_file(folder, boxes, change, message):
    with pytest.raises(StoryloomError, match=message):
        typed(Manuscript(desk_for(folder)), change, **boxes)
    assert (folder / "story.yaml").read_text() == STORY


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_from_windows_keeps_its_comments_and_line_endings(folder, encoding):
    windows = STORY.replace("\n", "\r\n")
    typed(Manuscript(desk_for(folder, windows.encode(encoding))), description="a rosé fox")
    expected = windows.replace("a red fox  #", "a rosé fox  #")
    assert (folder / "story.yaml").read_bytes().decode() == expected


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("fox.txt", "a red fox\nat home\n"),
        ("fox.json", '{"characters": {"pip": "a red fox"}, "scenes": ["at home"]}'),
    ],
)
def test_another_format_is_copied_and_the_project_follows_the_copy(folder, author, name, content):
    story = typed(Manuscript(desk_for(folder, content, name, model="builtin")), prompt="by the sea")
    assert story.identity(0) == "a red fox"
    assert (folder / name).read_text() == content
    assert "scene 1 ('by the sea')" in author("status", folder)


def test_one_tab_does_not_save_over_another(folder):
    desk = desk_for(folder)
    first, second = Manuscript(desk), Manuscript(desk)
    typed(first, title="First")
    with pytest.raises(StoryloomError, match="changed in another tab"):
        typed(second, title="Second")
    assert Story.read(first.file).title == "First"


def test_a_setting_chosen_on_the_page_replaces_the_flag(folder):
    desk = desk_for(folder, seed=5, guidance=2)
    manuscript = Manuscript(desk)
    assert manuscript.form()["seed"] == "5"
    typed(manuscript, seed="6")
    settings = desk.commission().effective_story.settings
    assert (settings.seed, settings.guidance) == (6, 2)


@pytest.mark.parametrize(
    ("name", "content"), [("story.yaml", STORY), ("fox.txt", "a red fox\nat home\n")]
)
def test_edits_made_while_a_job_has_the_project_are_kept(folder, name, content):
    desk, begun, edited = desk_for(folder, content, name, model="builtin", seed=5), Event(), Event()

    def hold(_):
        with Project.editing(folder):
            begun.set()
            edited.wait(60)

    desk.queue.submit(hold)
    begun.wait(60)
    try:
        typed(Manuscript(desk), seed="6", caption="Hello.")
        typed(Manuscript(desk), title="After a reload")
    finally:
        edited.set()
    done(desk, lambda _: "")
    story = Project.open(folder).story
    assert (story.settings.seed, story.scenes[0].caption) == (6, "Hello.")
    assert story.title == "After a reload"


def test_a_refused_edit_leaves_the_flags(folder):
    manuscript = Manuscript(desk_for(folder, method="plain"))
    (folder / "story.yaml").write_text(STORY + "# More.\n")
    with pytest.raises(StoryloomError, match="changed in another tab"):
        typed(manuscript, method="sdec")
    assert Project.open(folder).story.settings.method == "plain"


def test_words_typed_while_a_new_name_is_on_its_way_are_kept(folder):
    manuscript = Manuscript(desk_for(folder))
    boxes = manuscript.form() | {"revision": 0, "name": "Mia"}
    typed(manuscript, **boxes)
    assert [key for key, revision in manuscript.refilled.items() if revision] == ["prompt", "cast"]
    story = typed(manuscript, **boxes | {"description": "a bear"})
    assert story.characters["Mia"].description == "a bear"
    assert story.scenes[0].prompt == "Mia waves at Bo"


def test_the_cast_box_tells_nobody_from_unsaid(folder):
    manuscript = Manuscript(desk_for(folder))
    typed(manuscript, prompt="by the sea")
    for ticks, cast in (
        ([NOBODY], ()),
        ([NOBODY, "bo"], ("bo",)),
        (["bo", NOBODY], ()),
        ([], None),
    ):
        assert typed(manuscript, cast=ticks).scenes[0].cast == cast


@pytest.mark.parametrize(
    "ending", ["  - prompt: at home\n    caption: |\n      Oui\u00a0!", "...\n", "# The end.\n"]
)
def test_how_a_file_ends_is_kept(folder, ending):
    start = "# Mine.\ncharacters: {pip: a red fox}\nscenes:\n  - by the sea\n  - in the snow\n"
    manuscript = Manuscript(desk_for(folder, start + ending, model="builtin"))
    story = typed(manuscript, lambda draft: draft.move_scene(1), title="Pip")
    assert (story.title, story.scenes[0].prompt) == ("Pip", "in the snow")
    text = manuscript.file.read_text("utf-8")
    assert text.startswith("# Mine.\n")
    assert text.replace("title: Pip\n", "").rstrip().endswith(ending.rstrip())


def test_the_model_loads_once(folder, monkeypatch):
    loads, load = [], runner.load
    monkeypatch.setattr(runner, "load", lambda *given: loads.append(1) or load(*given))
    desk = desk_for(folder)
    manuscript = Manuscript(desk)
    for boxes in ({}, {"seed": "7"}, {"method": "sdec"}):
        typed(manuscript, **boxes)
        assert done(desk, lambda job: work.draw(desk, job)).status == "Drew 2, kept 0."
    assert not done(desk, lambda job: work.audition(desk, "bo", range(2), job)).error
    assert len(loads) == 1


@pytest.mark.parametrize("is_drawing", [False, True])
def test_the_page_says_which_scene_it_changed(folder, is_drawing):
    desk, finish = desk_for(folder), Event()
    done(desk, lambda job: work.draw(desk, job))
    keys = [desk.project().key(index) for index in range(2)]
    for key in keys:
        done(desk, lambda job, key=key: work.lock(desk, key, True, job))
    if is_drawing:
        desk.queue.submit(lambda _: str(finish.wait(60)))
    manuscript = Manuscript(desk)
    typed(manuscript, lambda draft: draft.move_scene(1), prompt="Bo in the snow")
    typed(manuscript, name="Rusty", description="a bear")
    manuscript.draft.scene = 0
    typed(manuscript, Draft.remove_scene)
    manuscript.edit(manuscript.form() | {"revision": manuscript.revision}, Draft.add_scene)
    typed(manuscript, prompt="Rusty at home")
    finish.set()
    assert done(desk, lambda job: work.draw(desk, job)).status == "Drew 1, kept 1."
    project = Project.open(folder)
    assert (project.key(0), project.scenes[0].locked) == (keys[0], True)
    assert project.key(1) not in keys
