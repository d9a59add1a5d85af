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
    monkeypatch.setattr(atomic, "sleep", (seconds := []).append)
    return seconds


def refuse(monkeypatch, method, winerror, times):
    """Makes that method of `Path` fail the first `times` that it is called on each PNG or JSON."""
    real, calls = getattr(Path, method), Counter()

    def in_use(*paths, **options):
        calls[paths[-1]] += 1
        if paths[-1].suffix in (".png", ".json") and calls[paths[-1]] <= times:
            (error := PermissionError(errno.EACCES, "Access is denied")).winerror = winerror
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
    atomic.write(file := tmp_path / "story.png", b"old")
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
    for file in (recent, old, own := tmp_path / "notes.txt"):
        file.touch()
    for file in (old, own):
        os.utime(file, (0, 0))
    with atomic.writing(outer := tmp_path / "a"):
        atomic.write(inner := tmp_path / "b", b"")
    assert set(tmp_path.iterdir()) == {recent, own, outer, inner}
