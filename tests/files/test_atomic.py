"""Windows is simulated here: file operations are made to raise the errors that it gives."""

import errno
import os
from collections import Counter
from pathlib import Path

import pytest

from storyloom.errors import StoryloomError
from storyloom.files import atomic


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr(atomic, "sleep", seconds.append)
    return seconds


def refuse(monkeypatch, method, winerror, times):
    """Makes that method of `Path` fail the first `times` that it is called on each PNG or JSON."""
    real = getattr(Path, method)
    calls = Counter()

    def in_use(*paths, **options):
        calls[paths[-1]] += 1
        if paths[-1].suffix in (".png", ".json") and calls[paths[-1]] <= times:
            error = PermissionError(errno.EACCES, "Access is denied")
            error.winerror = winerror
            raise error
        return real(*paths, **options)

    monkeypatch.setattr(Path, method, in_use)


def test_a_passing_reader_does_not_stop_a_draw(author, monkeypatch, waits):
    refuse(monkeypatch, "replace", 5, times=3)
    assert author.draw(["at home", "by the sea"]) == 2
    refuse(monkeypatch, "unlink", 32, times=3)
    author.draw(["at home"])
    assert len(author.frames()) == 1
    assert max(waits) == 0.1


@pytest.mark.parametrize(
    ("winerror", "message", "seconds"),
    [(32, "another program has it open", 10), (None, "denied", 0)],
)
def test_waiting_is_bounded_and_only_on_windows(
    tmp_path, monkeypatch, waits, winerror, message, seconds
):
    file = tmp_path / "story.png"
    atomic.write(file, b"old")
    refuse(monkeypatch, "replace", winerror, times=1000)
    with pytest.raises(StoryloomError, match=message):
        atomic.write(file, b"new")
    assert sum(waits) == pytest.approx(seconds)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_folder_that_denies_writes_is_tried_once(tmp_path, monkeypatch):
    atomic.check_writable(tmp_path / "new/book")
    assert not list(tmp_path.iterdir())
    tries = []

    def denied(*arguments, **_):
        assert not tries
        tries.append(arguments)
        raise PermissionError(errno.EACCES, "Permission denied")

    # On Windows `tempfile` takes this error for a name in use, and tries another.
    with monkeypatch.context() as patch:
        patch.setattr(os, "open", denied)
        patch.setattr(Path, "open", denied)
        with pytest.raises(StoryloomError, match=r"Cannot write in .*Permission denied"):
            atomic.check_writable(tmp_path)


def test_unfinished_files_are_kept_while_they_may_be_in_use(tmp_path):
    recent, old = (tmp_path / f".storyloom-unfinished-elsewhere-{n}" for n in (1, 2))
    notes = tmp_path / "notes.txt"
    for file in (recent, old, notes):
        file.touch()
    for file in (old, notes):
        os.utime(file, (0, 0))
    with atomic.writing(tmp_path / "outer"):
        atomic.write(tmp_path / "inner", b"")
    assert set(tmp_path.iterdir()) == {recent, notes, tmp_path / "outer", tmp_path / "inner"}


def test_a_link_is_followed_and_permissions_are_kept(tmp_path):
    real = tmp_path / "elsewhere/real.yaml"
    atomic.write(real, b"old")
    real.chmod(0o600)
    mode = real.stat().st_mode
    link = tmp_path / "story.yaml"
    link.symlink_to("elsewhere/real.yaml")
    with atomic.writing(link) as stream:
        assert Path(stream.name).stat().st_mode == mode  # before it holds anything private
        stream.write(b"new")
    assert link.is_symlink()
    assert real.read_bytes() == b"new"
    assert real.stat().st_mode == mode


def test_a_link_among_a_project_s_own_files_is_not_followed(tmp_path):
    outside = tmp_path / "notes.txt"
    outside.write_bytes(b"mine")
    frame = tmp_path / "book/0001.png"
    frame.parent.mkdir()
    frame.symlink_to(outside)
    atomic.write(frame, b"picture", scratch=frame.parent)
    assert frame.read_bytes() == b"picture"
    assert outside.read_bytes() == b"mine"


@pytest.mark.skipif(os.name == "nt", reason="Windows has no named pipes in folders")
def test_a_link_to_a_pipe_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "b.pdf").symlink_to("pipe")
    with pytest.raises(StoryloomError, match="not an ordinary file"):
        atomic.write(tmp_path / "b.pdf", b"")
    assert (tmp_path / "pipe").is_fifo()
