import os
from pathlib import Path

import pytest

from storyloom.errors import StoryloomWarning
from storyloom.files import outputs


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "work").mkdir()
    return tmp_path / "work/shots.csv"


def beside(file):
    return {path.name: path.read_bytes() for path in file.parent.iterdir()}


def test_an_unchanged_output_is_replaced_with_no_copy(file, monkeypatch):
    outputs.write(file, b"first")
    monkeypatch.chdir(file.parent)
    outputs.write(Path(file.name), b"second")
    assert beside(file) == {"shots.csv": b"second"}


def test_a_user_s_file_and_an_edited_output_are_each_kept(file):
    file.write_bytes(b"mine")
    with pytest.warns(StoryloomWarning, match=r"kept as .*shots-kept-1\.csv"):
        outputs.write(file, b"first")
    written = file.stat()
    file.write_bytes(b"FIRST")
    os.utime(file, ns=(written.st_atime_ns, written.st_mtime_ns))
    with pytest.warns(StoryloomWarning, match=r"kept as .*shots-kept-2\.csv"):
        outputs.write(file, b"second")
    assert beside(file) == {
        "shots.csv": b"second",
        "shots-kept-1.csv": b"mine",
        "shots-kept-2.csv": b"FIRST",
    }


def test_the_copy_of_a_private_file_is_private(file):
    file.write_bytes(b"mine")
    file.chmod(0o600)
    mode = file.stat().st_mode
    with pytest.warns(StoryloomWarning):
        outputs.write(file, b"new")
    assert [path.stat().st_mode for path in file.parent.iterdir()] == [mode, mode]


def test_a_write_that_fails_leaves_no_copy(file):
    file.write_bytes(b"mine")
    with pytest.raises(KeyboardInterrupt), outputs.writing(file):
        raise KeyboardInterrupt
    assert beside(file) == {"shots.csv": b"mine"}


def test_with_no_cache_a_file_is_kept_unless_it_is_written_the_same(file, tmp_path):
    (tmp_path / "cache").touch()  # so no folder can be made there
    outputs.write(file, b"first")
    outputs.write(file, b"first")
    with pytest.warns(StoryloomWarning):
        outputs.write(file, b"second")
    assert beside(file) == {"shots.csv": b"second", "shots-kept-1.csv": b"first"}


def test_the_cache_forgets_the_oldest_outputs(file, tmp_path, monkeypatch):
    monkeypatch.setattr(outputs, "_MOST_REMEMBERED", 2)
    records = tmp_path / "cache/storyloom/outputs"
    outputs.write(file, b"first")
    [oldest] = records.iterdir()
    os.utime(oldest, (0, 0))
    for name in ("a.csv", "b.csv"):
        outputs.write(file.with_name(name), b"other")
    assert len(list(records.iterdir())) == 2
    assert not oldest.exists()
