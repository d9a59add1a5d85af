"""Everything works through a back end that is one small file."""

import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

WITHOUT_TORCH = """
import sys
for package in ("torch", "diffusers", "transformers", "tokenizers"):
    sys.modules[package] = None
sys.path.insert(0, sys.argv.pop(1))
from storyloom.backends.registry import BACKENDS
from storyloom.cli import main
from tests.stripes import Stripes

BACKENDS["stripes"] = Stripes
main()
"""
STORY = """\
characters: {pip: a red fox}
scenes: [Pip in the snow, Pip by the sea]
settings: {model: "stripes:any"}
"""


def test_the_commands_work_where_torch_cannot_be_imported(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-c", WITHOUT_TORCH, Path(__file__).parents[2], *arguments]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    (tmp_path / "story.yaml").write_text(STORY)
    assert "Drew 3, kept 0." in run("draw", ".")
    assert "now shows take 2" in run("retake", ".", "pip")
    assert "2 stale." in run("status", ".")
    assert "Drew 2, kept 1." in run("draw", ".")
    run("export", ".", "book.pdf")
    assert (tmp_path / "book.pdf").read_bytes().startswith(b"%PDF")
    assert Image.open(tmp_path / "frames/0002.png").size == (48, 32)


def test_previews_and_fixes_work_through_it_too(author):
    Path("story.yaml").write_text(STORY)
    checked = author("check", ".", "--details")
    assert "stripes:any, reference, 48x32" in checked
    assert "seed" not in checked
    author("audition", "story.yaml", "--takes=2")
    author("compare", "story.yaml", "--methods=plain,reference")
    author("draw", ".")
    assert "now shows take 2" in author("fix", ".", 1, "--prompt=Give Pip a crown")


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--seed=1", "The setting seed cannot be used with stripes"),
        ("--steps=3", "The setting steps cannot be used with stripes"),
        ("--method=sdec", "sdec cannot run on stripes, whose methods are: plain, reference"),
        ("--method=anchor", "anchor cannot run on stripes"),
    ],
)
def test_what_it_cannot_follow_is_refused_by_name(storyloom, flag, message):
    Path("story.yaml").write_text(STORY)
    assert message in storyloom("draw", ".", flag).err
    assert [file.name for file in Path().iterdir()] == ["story.yaml"]
