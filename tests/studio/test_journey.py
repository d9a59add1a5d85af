import re
import zipfile
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import expect

from storyloom import Story
from storyloom.story import STARTER
from tests.studio.browser import Tab, chromium, studio

MARKUP = "<img src=x onerror=document.title=1> **b** ${7*7} {{value}}"


def write(tab, story_file):
    expect(tab.box("Title")).to_have_value("Pip and Olive")
    tab.sees("reading", "a picture of a red fox in a scarf at home (11 of 75 tokens)")
    tab.box("Prompt").fill("Pip " + "in the snow " * 410)
    tab.sees("reading", "does not fit")
    tab.box("Prompt").fill(f"Pip {MARKUP}")
    tab.sees("reading", MARKUP)
    tab.box("Prompt").fill("Pip at home")
    tab.box("Title").fill("Pip Goes Out")
    tab.press("Add a scene")
    tab.sees("notice", "Not saved yet: scene 2 prompt: is empty")
    tab.box("Prompt").fill("Pip in the snow")
    tab.box("Caption").fill(MARKUP)
    tab.press("Move up")
    tab.sees("scenes", "1. Pip in the snow")
    tab.tick("4. by the sea")
    expect(tab.box("Prompt")).to_have_value("by the sea")
    tab.press("Remove the scene")
    tab.sees("scenes", "4. Pip and Olive under the stars")
    story = Story.read(story_file)
    assert (story.title, story.scenes[0].caption) == ("Pip Goes Out", MARKUP)
    assert [scene.prompt for scene in story.scenes[:2]] == ["Pip in the snow", "Pip at home"]
    for comment in re.findall(r"# .*", STARTER.read_text()):
        assert comment in story_file.read_text()


def audition(tab, story_file):
    tab.open("Audition")
    tab.press("Show looks")
    tab.sees("message", "Choose the look to keep")
    expect(tab.pictures("looks")).to_have_count(8)
    tab.tick("seed 3")
    tab.sees("message", "pip has the look of seed 3")
    assert Story.read(story_file).characters["pip"].seed == 3


def draw_and_choose(tab):
    tab.open("Pictures")
    tab.sees("pictures", "missing · 1. Pip in the snow")
    tab.press("Draw")
    tab.sees("message", "Drew 6, kept 0.")  # two portraits and four scenes
    expect(tab.page.locator("#pictures")).not_to_contain_text("missing")
    for position, name in ((1, "Portrait of olive"), (3, "2. Pip at home")):
        tab.pictures("pictures").nth(position).click()
        expect(tab.page.get_by_label("Scene", exact=True)).to_have_value(name)
    tab.press("Retake")
    expect(tab.pictures("takes")).to_have_count(2)
    tab.tick("take 1")
    tab.sees("message", "Picked take 1 of scene 2")
    tab.tick("Locked")
    tab.sees("pictures", "locked · 2. Pip at home")
    tab.press("Retake")
    tab.sees("message", "is locked")
    tab.open("Write")
    tab.box("Style").fill("a drawing of")
    tab.open("Pictures")
    tab.sees("pictures", "stale · 1. Pip in the snow")
    tab.sees("state", "the style or cast changed")
    tab.press("Draw")
    tab.sees("message", "Drew 5, kept 1.")


def compare_and_download(tab):
    tab.open("Compare")
    tab.tick("sdec")
    tab.press("Draw a row for each")
    tab.sees("message", "Each row is a method")
    expect(tab.page.locator("#sheet img")).to_be_visible()
    tab.open("Download")
    files = {}
    for button, ending in (("PDF book", "pdf"), ("CBZ comic", "cbz"), ("Web page", "html")):
        tab.press(button)
        with tab.page.expect_download() as download:
            tab.page.locator(f"#file a[download='Pip-Goes-Out.{ending}']").click()
        files[ending] = download.value.path()
    assert files["pdf"].read_bytes().startswith(b"%PDF")
    assert "&lt;img src=x" in files["html"].read_text()
    with zipfile.ZipFile(files["cbz"]) as comic:
        assert sum(name.endswith(".png") for name in comic.namelist()) >= 4


def test_a_story_is_made_in_the_browser_and_is_there_tomorrow(author, tmp_path, fork_server):
    folder = tmp_path / "book"
    with chromium() as browser:
        with studio(fork_server, folder, "--steps=2") as address:
            tab = Tab(browser, address)
            write(tab, folder / "story.yaml")
            audition(tab, folder / "story.yaml")
            draw_and_choose(tab)
            compare_and_download(tab)
            assert (tab.page.title(), tab.elsewhere) == ("storyloom", [])
        assert "take 1 of 2; locked" in author("status", "book")
        assert "Drew 0, kept 6" in author("draw", "book")
        author("retake", "book", 1)
        with studio(None, folder) as address:  # one start with nothing imported, as a user's is
            tab = Tab(browser, address, width=390)
            expect(tab.box("Caption")).to_have_value(MARKUP)
            assert tab.page.evaluate("document.documentElement.scrollWidth") <= 390
            tab.open("Pictures")
            tab.sees("pictures", "locked · 2. Pip at home")
            expect(tab.pictures("takes")).to_have_count(3)
            tab.choose("Scene", "2. Pip at home")
            expect(tab.pictures("takes")).to_have_count(2)


def test_two_tabs_queue_and_cancel_keeps_what_is_drawn(author, tmp_path, fork_server):
    places = [f"in the snow {'at night ' * k}" for k in range(12)]
    author.write(places, settings={"steps": 16, "method": "plain"})
    (folder := tmp_path / "book").mkdir()
    (tmp_path / "story.yaml").rename(folder / "story.yaml")
    with chromium() as browser, studio(fork_server, folder) as address:
        first, second = Tab(browser, address), Tab(browser, address)
        for tab in (first, second):
            tab.sees("reading", "tokens")
            tab.open("Pictures")
            tab.sees("pictures", "missing · 1.")
        first.press("Draw")
        first.sees("message", "Drawing")
        second.press("Draw")
        second.sees("message", "Waiting for other work")
        second.press("Cancel")
        second.sees("message", "Cancelled.")
        expect(first.page.locator("#pictures")).not_to_contain_text("missing · 1.")
        first.sees("pictures", "missing · 12.")
        first.press("Cancel")
        first.sees("message", "Cancelled. Finished pictures are kept.")
        kept = len(author.frames())
        assert 0 < kept < 12
        second.press("Draw")
        second.sees("message", f"Drew {12 - kept}, kept {kept}.")


def test_typing_is_neither_disturbed_nor_lost(tmp_path, fork_server):
    with chromium() as browser, studio(fork_server, tmp_path / "book") as address:
        tab = Tab(browser, address)
        tab.sees("reading", "a red fox")
        tab.box("Name").fill("Rex")
        tab.page.keyboard.press("Tab")
        tab.page.keyboard.press("Control+a")
        tab.page.keyboard.type("a brown bear", delay=80)
        file = tmp_path / "book/story.yaml"
        tab.waits_until(lambda: "Rex: a brown bear\n" in file.read_text())  # the box is never left
        assert Story.read(file).identity(0) == "a picture of a brown bear"
        expect(tab.box("Prompt")).to_have_value("Rex at home")
        tab.press("Add a scene")
        tab.sees("notice", "Not saved yet")
        with tab.page.expect_event("dialog") as asked:
            tab.page.evaluate("setTimeout(() => location.reload())")
        assert asked.value.type == "beforeunload"
        asked.value.dismiss()


def test_nothing_can_be_pressed_before_the_story_arrives(tmp_path, fork_server):
    with chromium() as browser, studio(fork_server, tmp_path / "book") as address:
        tab, held = Tab(browser, address), []
        tab.page.goto("about:blank")
        tab.page.route("**/queue/join*", lambda route: held.append(route), times=1)
        tab.page.goto(address)
        tab.waits_until(lambda: held)
        expect(tab.page.get_by_role("heading", name="storyloom")).to_be_visible()
        assert not tab.page.get_by_role("tab", name="Pictures").is_visible()
        held[0].continue_()
        assert tab.box("Title").input_value() == "Pip and Olive"


def status(address, **headers):
    try:
        with urlopen(Request(address, headers=headers)) as response:
            return response.status
    except HTTPError as error:
        return error.code


def test_it_serves_the_projects_pictures_and_no_other_file(author, tmp_path, fork_server):
    author.draw(["at home"])
    [take], secret = author.takes(), tmp_path / "secret.png"
    secret.write_text("private")
    (link := take.with_name("link.png")).symlink_to(secret)
    with studio(fork_server, tmp_path / "book") as address:
        files = f"{address}gradio_api/file="
        assert status(f"{files}{tmp_path / take}") == 200
        for path in (
            secret,
            "secret.png",
            tmp_path / link,
            f"{tmp_path}/book/takes/../../secret.png",
        ):
            assert status(f"{files}{path}") == 403
        assert status(address, Host="stories.invalid") == 400


def test_a_password_guards_the_page_and_its_pictures(author, tmp_path, fork_server):
    author.draw(["at home"])
    [take] = author.takes()
    with (
        chromium() as browser,
        studio(fork_server, tmp_path / "book", "--password=sésame") as address,
    ):
        assert status(f"{address}gradio_api/file={tmp_path / take}") == 401
        tab = Tab(browser, address)
        tab.page.get_by_label("username").fill("me")
        tab.page.get_by_label("password").fill("wrong")
        tab.press("Login")
        expect(tab.page.get_by_text("Incorrect Credentials")).to_be_visible()
        tab.page.get_by_label("username").fill("me")
        tab.page.get_by_label("password").fill("sésame")
        tab.press("Login")
        expect(tab.box("Prompt")).to_have_value("at home")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--host", "127.0.0.2"], "Give a --password"),
        (["notes.md"], "is a file"),
        (["."], "holds other files"),
        (["book", "--model", "./gone"], "gone"),
    ],
)
def test_a_bad_start_is_one_sentence(storyloom, tmp_path, arguments, message):
    (tmp_path / "notes.md").touch()
    run = storyloom("studio", *arguments)
    assert (run.code, message in run.err) == (1, True)
