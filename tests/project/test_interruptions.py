"""Real kills, signals, full disks and second processes."""

import io
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest
import torch
from PIL import Image

from storyloom.backends.diffusers.backbone import Backbone
from tests.author import PLACES

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

# Kills the process just before its nth act on the project's files.
KILL_AT = """
import os, signal, sys
left = int(sys.argv.pop(1))
def countdown(event, arguments):
    global left
    if event == "os.rename" and "book" in str(arguments[0]):
        if (left := left - 1) < 0:
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(countdown)
from storyloom.cli import main
main()
"""


@contextmanager
def drawing(fork_server, scenes_done):
    """A `draw` in a process of its own, once it has drawn that many scenes."""
    with fork_server.start(["-m", "storyloom", "draw", "story.yaml", "--out", "book"]) as child:
        assert any(line.startswith(f"scene {scenes_done + 1}/") for line in child.stderr)
        yield child
        child.wait()


def assert_whole(author):
    for file in Path("book").rglob("*.png"):
        Image.open(file).load()
    author("status", "book")


def assert_resumes(author, scenes, least_kept):
    assert_whole(author)
    kept = len(author.takes())
    assert least_kept <= kept < len(scenes)
    assert author.draw(scenes) == len(scenes) - kept
    assert len(author.frames()) == len(scenes)
    assert not list(Path("book").rglob("*unfinished*"))


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_draw_goes_on_where_it_was(author, fork_server, stop):
    author.write(scenes := PLACES * 2)
    with drawing(fork_server, 2) as child:
        child.send_signal(stop)
        said = child.stderr.read()
    assert child.returncode in (-signal.SIGKILL, 130)
    assert "Traceback" not in said
    assert ("To go on: storyloom draw book" in said) == (stop == signal.SIGINT)
    assert_resumes(author, scenes, least_kept=2)


@pytest.mark.parametrize(("renames", "kept"), [(0, 0), (1, 0), (2, 0), (4, 1)])
def test_a_kill_before_the_first_manifest_take_or_frame(author, fork_server, renames, kept):
    author.write(PLACES[:2])
    command = ["-c", KILL_AT, str(renames), "draw", "story.yaml", "--out", "book"]
    assert fork_server.run(command).returncode == -signal.SIGKILL
    assert len(author.takes()) == kept
    assert author.draw(PLACES[:2]) == 2 - kept
    assert len(author.frames()) == 2
    assert_whole(author)


def test_a_kill_at_every_write_of_a_reordering(author, fork_server):
    author.draw(PLACES[:3])
    frames, takes = author.frames(), author.takes()
    shutil.copytree("book", "before")
    author.write(PLACES[2::-1])
    for renames in count():
        command = ["-c", KILL_AT, str(renames), "lock", "book", "1"]
        if fork_server.run(command).returncode == 0:
            break
        assert_whole(author)
        author("unlock", "book", 1)
        assert (author.frames(), author.takes()) == (frames[::-1], takes)
        shutil.rmtree("book")
        shutil.copytree("before", "book")
    assert renames == 5  # the manifest and its copy, two frames, and the sheet


def test_a_killed_export_s_file_is_removed_by_the_next(author, fork_server):
    author.draw(PLACES[:1])
    command = ["-c", KILL_AT, "0", "export", "book", "books/b.html"]
    assert fork_server.run(command).returncode == -signal.SIGKILL
    assert ["unfinished" in file.name for file in Path("books").iterdir()] == [True]
    author("export", "book", "books/b.cbz")
    assert [file.name for file in Path("books").iterdir()] == ["b.cbz"]


def test_a_second_process_is_refused_but_may_look(author, storyloom, fork_server):
    author.write(scenes := PLACES * 2)
    with drawing(fork_server, 1) as child:
        child.send_signal(signal.SIGSTOP)
        try:
            for command in (["draw", "book"], ["retake", "book", 1], ["lock", "book", 1]):
                assert "Another storyloom is working" in storyloom(*command).err
            assert "missing" in author("status", "book")
        finally:
            child.send_signal(signal.SIGCONT)
        child.stderr.read()
    assert child.returncode == 0
    assert len(author.takes()) == len(author.frames()) == len(scenes)


@pytest.fixture
def small_disk(storyloom):
    """book/ as a file system of 100 KB. Yields a function that makes it larger."""
    Path("book").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=100k", "tmpfs", "book"]
    if os.geteuid() or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield lambda: subprocess.run(["mount", "-o", "remount,size=20m", "book"], check=True)
    subprocess.run(["umount", "--lazy", "book"], check=True)


def test_a_full_disk(author, storyloom, small_disk):
    author.write(PLACES)
    result = storyloom("draw", "story.yaml", "--out", "book")
    assert (result.code, "No space left on device" in result.err) == (1, True)
    assert not list(Path("book").rglob("*unfinished*"))
    assert_whole(author)
    small_disk()
    assert_resumes(author, PLACES, least_kept=1)


def test_running_out_of_memory_keeps_the_scenes_before(author, storyloom, monkeypatch):
    generate, calls = Backbone.generate, count(1)

    def greedy(*arguments):
        if next(calls) == 3:
            torch.empty(2**60, dtype=torch.uint8)
        return generate(*arguments)

    monkeypatch.setattr(Backbone, "generate", greedy)
    author.write(PLACES[:4])
    assert "scene 3/4: Out of memory" in storyloom("draw", "story.yaml", "--out", "book").err
    assert [Image.open(io.BytesIO(png)).size for png in author.frames()] == [(64, 64)] * 2
    assert_resumes(author, PLACES[:4], least_kept=2)
