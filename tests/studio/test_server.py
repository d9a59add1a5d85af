"""The server's requests, without a browser."""

import io
import subprocess
import sys
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from PIL import Image

from storyloom import Story
from storyloom.story import Settings
from storyloom.studio.server import application
from storyloom.studio.session import Session
from storyloom.studio.wording import for_authors
from storyloom.studio.workspace import Workspace

FILE = {"Content-Type": "application/octet-stream"}
STORY = """# Mine
characters:
  # The hero
  pip: a red fox  # keep
scenes:
  - at home  # first
  - prompt: Pip by the sea
    dialogue: "Pip (softly): Pip is cold."
settings: {model: builtin, steps: 1}
"""


class Page(TestClient):
    def __init__(self, folder="book", password=None, **flags):
        Path("scratch").mkdir(exist_ok=True)
        self.session = Session(
            Workspace(Path(folder), Settings(**flags)), Path("scratch").resolve(), "cpu", None
        )
        super().__init__(
            application(self.session, password), "http://127.0.0.1", headers={"X-Storyloom": "1"}
        )

    def state(self):
        return self.get("/api/state").json()

    def edit(self, change):
        state = self.state()
        document = change(state["document"]) or state["document"]
        response = self.put(
            "/api/story", json={"document": document, "revision": state["revision"]}
        )
        assert response.status_code == 200, response.text
        return response.json()["problems"]

    def cast(self, **request):
        request = {"section": "characters", **request}
        return self.edit(
            lambda document: self.post("/api/cast", json={"document": document, **request}).json()
        )

    def run(self, kind, **task):
        self.post(f"/api/jobs/{kind}", json=task)
        self.session.queue.jobs[-1].future.result()
        return self.state()["jobs"][-1]


@pytest.fixture
def file(storyloom):
    Path("book").mkdir()
    (file := Path("book/story.yaml")).write_text(STORY)
    return file


@pytest.mark.parametrize("page", ["layout: Text, caption: Once.", "layout: ' BLANK '"])
def test_a_page_without_a_picture_may_be_typed_in_any_case(file, page):
    file.write_text(STORY.replace("scenes:\n", f"scenes:\n  - {{{page}}}\n"))
    studio = Page()
    assert studio.edit(lambda document: document.update(title="Pip")) == []
    studio.run("draw")
    assert list(studio.state()["project_state"]["pictures"]) == ["scene:home", "scene:pip-sea"]


def test_the_book_s_layout_is_shown_in_any_case_and_stays_as_typed(file):
    file.write_text(STORY + "layout: Facing\n")
    studio = Page()
    assert studio.state()["document"]["layout"] == "facing"
    assert studio.edit(lambda document: document.update(title="Pip")) == []
    assert "layout: Facing" in file.read_text()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_rename_keeps_comments_line_endings_and_the_author_s_words(file, encoding):
    file.write_bytes(typed := STORY.replace("\n", "\r\n").encode(encoding))
    (page := Page()).state()
    assert file.read_bytes() == typed
    assert page.cast(old="pip", new="Rusty") == []
    text = file.read_bytes().decode()
    assert "  # The hero\r\n  Rusty: a red fox  # keep\r\n" in text
    assert ("# first" in text, "Rusty (softly): Pip is cold." in text) == (True, True)
    assert Story.read(file).scenes[1].prompt == "Rusty by the sea"


@pytest.mark.parametrize(
    ("change", "path", "words"),
    [
        (lambda d: d["characters"]["pip"].update(description=""), ["characters", "pip"], "Say how"),
        (lambda d: d["scenes"][0].update(duration="soon"), ["scenes", "home"], "seconds"),
        (lambda d: d["settings"].update(seed="x"), ["settings", "seed"], "whole number"),
        (lambda d: d.update(style="a picture of Pip"), ["style"], "pip"),
        (
            lambda d: d["places"].update(Den={"description": "where Pip lives"}),
            ["places", "Den"],
            "pip",
        ),
        (
            lambda d: d["scenes"].append({"id": "new", "prompt": "", "layout": "text"}),
            ["scenes", "new"],
            "needs some words",
        ),
    ],
)
def test_a_faulty_part_is_kept_and_named_and_the_rest_is_saved(file, change, path, words):
    [problem] = Page().edit(lambda document: change(document) or document.update(title="Days"))
    assert (problem["path"][: len(path)], words in problem["text"]) == (path, True), problem
    assert not {"`", "_"} & {*problem["text"]}
    assert Story.read(file).title == "Days"
    assert Page().state()["problems"] == [problem]


def test_another_program_s_edit_is_never_written_over(file):
    page = Page()
    page.edit(
        lambda document: document["scenes"].append({"id": "half", "prompt": "", "caption": "Half"})
    )
    page.edit(lambda document: document["scenes"][0].update(prompt="", caption="Rewritten"))
    old = page.state()
    file.write_text(file.read_text().replace("by the sea", "in town"))
    assert (
        page.put(
            "/api/story", json={"document": old["document"], "revision": old["revision"]}
        ).status_code
        == 409
    )
    assert [own["prompt"] for own in page.state()["document"]["scenes"]] == [
        "",
        "Pip in town",
        "",
    ]
    assert page.state()["document"]["scenes"][0]["caption"] == "Rewritten"
    file.write_text("scenes: [broken")
    assert "line" in page.get("/api/state").json()["error"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("s.txt", "a red fox\nat home"),
        (
            "s.json",
            '{"scenes": [{"prompt": "at home", "cast": []}, {"layout": "blank"}],'
            ' "cover": "at sea", "settings": {"seed": 3, "freeu": false}}',
        ),
    ],
)
def test_another_format_is_copied_and_the_project_follows_the_copy(author, name, text):
    Path(name).write_text(text)
    author("draw", name, "--out=book", "--model=builtin", "--steps=1")
    assert Page().edit(lambda document: document.update(title="Days")) == []
    assert (Path(name).read_text(), Story.read("book/story.yaml").title) == (text, "Days")
    status = author("status", "book")
    assert "story.yaml" in status
    assert ("missing" in status, "stale" in status) == (False, False)


def test_a_story_with_no_scene_says_that_it_is_unfinished(file):
    [problem] = Page().edit(lambda document: document.update(scenes=[]))
    assert "needs a scene" in problem["text"]


def test_a_rename_leaves_an_ordinary_word(file):
    file.write_text("characters: {snow: a cat}\nscenes: [snow at home in the snow]")
    Page().cast(old="snow", new="Fred")
    assert Story.read(file).scenes[0].prompt == "Fred at home in the snow"


def test_an_undone_revision_can_be_imported_again(storyloom):
    page, text = Page(), b"It rained all day long.\n\nThen the sun came out."
    page.post("/api/import?name=a.txt", content=text, headers=FILE)
    before = page.state()["document"]
    for _ in range(2):
        lines = page.post("/api/import?name=a.txt", content=text + b"\n\nNight fell.", headers=FILE)
        assert "Changed: Added a scene." in lines.json()
        page.edit(lambda _: before)
        page.post("/api/swap-import")


def test_a_new_scene_never_gets_a_removed_one_s_picture(file):
    (page := Page()).run("draw")
    page.post("/api/choose", json={"picture": "scene:home", "locked": True})
    page.edit(
        lambda document: document["scenes"].__setitem__(
            0, {"id": "new", "prompt": "at home at night"}
        )
    )
    assert page.state()["project_state"]["pictures"]["scene:new"]["takes"] == []
    assert page.run("draw")["status"] == "Drew 1 picture."


def test_flags_are_remembered_until_the_page_changes_their_setting(file, author, monkeypatch):
    page, loads = Page(seed=5, steps=2), []
    from storyloom.drawing import runner

    monkeypatch.setattr(
        runner, "load", lambda *own, load=runner.load: loads.append(1) or load(*own)
    )
    page.run("draw")
    assert "Flags: seed 5, steps 2" in author("status", "book")
    page.edit(lambda document: document["settings"].update(seed="9"))
    assert (page.run("draw")["status"], loads) == ("Drew 2 pictures.", [1])
    assert "Flags: steps 2" in author("status", "book")


def test_looks_belong_to_a_description(file):
    (page := Page()).run("looks", name="pip")
    assert len(page.state()["project_state"]["looks"]["pip"]) == 8
    page.edit(lambda document: document["characters"]["pip"].update(description="a blue fox"))
    assert page.state()["project_state"]["looks"]["pip"] == []


def test_a_sketch_is_kept_in_the_project_and_a_model_that_cannot_use_it_says_so(file):
    Image.effect_noise((64, 64), 90).save(data := io.BytesIO(), "JPEG")
    path = (
        (page := Page())
        .post("/api/picture?name=../../x.jpg", content=data.getvalue(), headers=FILE)
        .json()
    )
    page.edit(
        lambda document: document["scenes"][0].update(control={"picture": path, "kind": "sketch"})
    )
    assert Path(Story.read(file).scenes[0].control.picture).parent == Path("book/uploads").resolve()
    assert page.get(f"/{path}").status_code == 200
    assert "cannot follow a sketch" in page.run("draw")["error"]


@pytest.mark.parametrize("ending", ["epub", "cbz", "html", "png", "csv"])
def test_exports_download_as_files(file, ending):
    page = Page()
    assert "Press Draw" in page.post("/api/export", json={"ending": ending}).json()["error"]
    page.edit(lambda document: document.update(title='../"Days"\\ 日'))
    page.run("draw")
    [made] = page.post("/api/export", json={"ending": ending}).json()["files"]
    response = page.get(f"/{made['url']}")
    assert (made["name"], response.headers["content-disposition"][:10]) == (
        f"Days-日.{ending}",
        "attachment",
    )


def test_only_its_own_page_can_drive_it_and_only_its_own_files_are_served(file):
    (page := Page()).run("draw")
    [take] = page.state()["project_state"]["pictures"]["scene:home"]["takes"]
    Image.new("RGB", (8, 8)).save(secret := Path("secret.png").resolve())
    Path("book", take["url"]).with_name("7.png").symlink_to(secret)
    assert page.get(f"/{take['url']}").status_code == 200
    for path in (
        take["url"].replace("/1?", "/7?"),
        "story.yaml",
        "uploads/..%2F..%2Fsecret.png",
        "..%2Fserver.py",
    ):
        assert page.get(f"/{path}").status_code in (404, 422)
    assert page.get("/", headers={"Host": "stories.invalid"}).status_code == 400
    assert "frame-ancestors 'none'" in page.get("/").headers["content-security-policy"]
    for request, words in (
        ({"url": "/api/profile", "content": bytes(10_000_001)}, "over 10 MB"),
        ({"url": "/api/picture?name=a.png", "content": b"<svg/>"}, "a.png"),
        ({"url": "/api/import?name=a.txt", "content": b"One.\n\nTwo."}, "has a story already"),
    ):
        error = page.post(headers=FILE, **request).json()["error"]
        assert (words in error, "scratch" in error) == (True, False)
    assert page.put("/api/story", content=bytes(2_000_001)).status_code == 413
    del page.headers["X-Storyloom"]
    assert page.post("/api/jobs/draw", json={}).status_code == 403
    assert (
        "access-control-allow-origin"
        not in page.options("/api/jobs/draw", headers={"Origin": "http://stories.invalid"}).headers
    )


def test_a_password_guards_everything(file):
    page = Page(password="sésame")
    for path in ("/", "/api/state", "/takes/00000000/1"):
        assert page.get(path).status_code == page.get(path, auth=("me", "wrong")).status_code == 401
    assert (
        page.get(
            "/api/state", auth=("me", "sésame"), headers={"Host": "studio.invalid"}
        ).status_code
        == 200
    )


def test_the_first_page_needs_no_torch(file, author):
    author("draw", file, "--out=book")
    program = (
        "import sys; sys.modules['torch'] = None; from pathlib import Path;"
        "from storyloom.story import Settings; from storyloom.studio import server as s;"
        "print(s.Session(s.Workspace(Path('book'), Settings()), Path(), None, None).state('', ''))"
    )
    assert "'status': 'done'" in subprocess.check_output([sys.executable, "-c", program], text=True)


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("It is too large. Use --memory offload.", "It is too large."),
        (
            "--seed has no effect: every scene has its own.",
            "Seed has no effect: every scene has its own.",
        ),
        ("scene 2 ('pip-home') is locked. Unlock it first.", "Scene 2 is locked. Unlock it first."),
    ],
)
def test_messages_name_no_flag_or_id(message, shown):
    assert for_authors(message) == shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--host", "127.0.0.2"], "Give a --password"),
        (["notes.md"], "is a file"),
        (["."], "holds other files"),
        (["book", "--model", "./gone"], "gone"),
        (["book", "--device", "abacus"], "no device"),
    ],
)
def test_a_bad_start_is_one_sentence(storyloom, tmp_path, arguments, message):
    (tmp_path / "notes.md").touch()
    run = storyloom("studio", *arguments)
    assert (run.code, message in run.err) == (1, True)
