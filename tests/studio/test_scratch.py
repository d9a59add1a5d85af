import subprocess
import sys
import tempfile

import pytest

from storyloom import StoryloomError
from storyloom.studio.scratch import Scratch, temporary_scratch

KILLED = """
import os, sys, tempfile
from storyloom.studio.scratch import temporary_scratch
tempfile.tempdir = sys.argv[1]
with temporary_scratch() as scratch:
    scratch.add_upload("secret.txt", b"words")
    os._exit(1)
"""


def test_a_start_removes_what_a_killed_studio_left_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    unrelated = tmp_path / "storyloom-studio-notes"
    unrelated.mkdir()
    with temporary_scratch() as running:
        subprocess.run([sys.executable, "-c", KILLED, tmp_path], check=False)
        assert len(list(tmp_path.glob("*/*/secret.txt"))) == 1
        with temporary_scratch() as new:
            assert set(tmp_path.iterdir()) == {unrelated, running.folder, new.folder}
    assert list(tmp_path.iterdir()) == [unrelated]


@pytest.mark.parametrize(
    ("typed", "kept"),
    [("../../a b.TTF", "a-b.TTF"), ("हिन्दी.docx", "हिन्दी.docx"), ("..", "file"), ("", "file")],
)
def test_an_upload_keeps_a_harmless_name_and_is_found_only_by_its_key(tmp_path, typed, kept):
    scratch = Scratch(tmp_path)
    file = scratch.add_upload(typed, b"")
    assert (file.name, scratch.upload(scratch.key_of(file))) == (kept, file)
    with pytest.raises(StoryloomError):
        scratch.upload(str(file))
