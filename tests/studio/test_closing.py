from storyloom.project.request import DrawRequest
from storyloom.story import Settings
from tests.studio.browser import Tab, chromium, studio

WITH_AN_ENDLESS_CHECK = """
import pathlib, torch
from storyloom.cli import main
from storyloom.studio.desk import Desk

def check(*_):
    pathlib.Path("checking").touch()
    while True:
        torch.ones(200, 200) @ torch.ones(200, 200)

Desk.check = check
main()
"""


def test_ctrl_c_closes_it_cleanly_in_the_middle_of_a_check(tmp_path, monkeypatch, fork_server):
    (temporary := tmp_path / "temporary").mkdir()
    with chromium() as browser:
        monkeypatch.setenv("TMPDIR", str(temporary))
        with studio(
            fork_server, tmp_path / "book", program=("-c", WITH_AN_ENDLESS_CHECK)
        ) as address:
            Tab(browser, address).waits_until((tmp_path / "checking").exists)
            assert list(temporary.glob("storyloom-*"))
    assert not list(temporary.glob("storyloom-*"))


def test_two_ctrl_cs_during_a_draw_keep_an_edit_made_meanwhile(author, tmp_path, fork_server):
    slow = ("--seed=5", "--size=512x512", "--steps=500", "--method=plain")
    with (
        chromium() as browser,
        studio(fork_server, tmp_path / "book", *slow, impatient=True) as address,
    ):
        tab = Tab(browser, address)
        tab.open("Pictures")
        tab.sees("pictures", "missing · 1.")
        tab.press("Draw")
        tab.sees("message", "Drawing")
        tab.open("Write")
        tab.box("Seed").fill("77")
        tab.waits_until(lambda: "seed: 77" in (tmp_path / "book/story.yaml").read_text())
        tab.box("Title").fill("Later")  # edits go in order, so the first is done with
        tab.waits_until(lambda: "Later" in (tmp_path / "book/story.yaml").read_text())
    assert (
        DrawRequest.for_project(tmp_path / "book", Settings()).effective_story.settings.seed == 77
    )
    assert not author.takes()
