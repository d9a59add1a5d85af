"""The manual's examples, run as a reader would. `console` blocks need a GPU or an install."""

import re
import shlex
from pathlib import Path

import pytest
from PIL import Image
from typer.main import get_command

from storyloom import Story
from storyloom.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def commands(page, language="sh"):
    lines = "".join(blocks(page, language)).splitlines()
    words = (shlex.split(line.removeprefix("$ "), comments=True) for line in lines)
    return [own[1:] for own in words if own and own[0].endswith("storyloom")]


def test_the_readme(author):
    Path("pim.yaml").write_text(blocks("README.md", "yaml")[0])
    for command in commands("README.md"):
        takes_model = command[0] in ("check", "draw")
        author(*command, *["--model=builtin", "--steps=2"] * takes_model)
    assert len(author.frames("pim")) == 2
    assert Path("book.pdf").read_bytes().startswith(b"%PDF")


def test_the_guide_makes_a_book(author):
    for command in commands("docs/make-a-book.md"):
        author(*command)
    assert Path("book.pdf").read_bytes().startswith(b"%PDF")
    assert "take 3 of 4; locked" in author("status", "book")


def test_the_guide_makes_a_storyboard(author):
    Path("board.yaml").write_text(blocks("docs/storyboard.md", "yaml")[0])
    for command in commands("docs/storyboard.md"):
        author(*command)
    assert "scene 3 ('meet'): take 3 of 4; locked" in author("status", "board")
    assert Image.open("board.png").width > 2 * 480


def test_the_guide_reproduces_the_ablations(author):
    Path("fox.txt").write_text(blocks("docs/reproduce-the-papers.md", "text")[0])
    for command in commands("docs/reproduce-the-papers.md"):
        author(*command, *["--steps=2"] * (command[0] in ("compare", "bench")))
    assert "`decorstory:svr=off`" in Path("small/results.md").read_text("utf-8")
    assert Path("fox-explain.png").exists()


def test_the_first_benchmark_runs(author):
    assert "Less `plain`" in author(*commands("docs/benchmarks.md")[0], "--steps=2")


@pytest.mark.filterwarnings("ignore::storyloom.errors.StoryloomWarning")
@pytest.mark.parametrize("page", ["README.md", "docs/api.md"])
def test_the_python_examples_run(page):
    names = {}
    for block in blocks(page, "python"):
        exec(block.replace("stabilityai/stable-diffusion-xl-base-1.0", "builtin"), names)
    assert len(names["images"]) == 2
    assert page == "README.md" or names["second_scene"].shape == (77, 768)


def test_the_story_file_example_is_a_story(tmp_path):
    (file := tmp_path / "story.yaml").write_text(blocks("docs/story-files.md", "yaml")[0])
    assert Story.read(file).scenes[1].id == "harbour"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    known = get_command(app).commands
    for name, *arguments in commands(page) + commands(page, "console"):
        known[name].make_context(name, arguments)
    for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", file.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", own).replace(" ", "-") for own in headings]
