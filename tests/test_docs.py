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
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def commands(page, language="sh"):
    lines = "".join(blocks(page, language)).splitlines()
    words = (shlex.split(line.removeprefix("$ "), comments=True) for line in lines)
    return [line[1:] for line in words if line and line[0].endswith("storyloom")]


def test_the_readme(author):
    Path("pim.yaml").write_text(blocks("README.md", "yaml")[0])
    for command in commands("README.md"):
        takes_model = command[0] in ("check", "draw")
        author(*command, *["--model=builtin", "--steps=2"] * takes_model)
    assert len(author.frames("pim")) == 2
    assert Path("book.pdf").read_bytes().startswith(b"%PDF")


def test_the_guide_makes_a_book(author):
    Image.linear_gradient("L").point(lambda value: 255 * (value > 128)).save("mask.png")
    Image.new("RGB", (90, 60), "teal").save("mine.jpg")
    for command in commands("docs/authors/make-a-book.md"):
        author(*command, *["--steps=2"] * (command[0] in ("audition", "draw")))
    assert Path("book.pdf").read_bytes().startswith(b"%PDF")
    status = author("status", "book")
    for note in ("a fix of take 1", "take 3 of 4; locked", "your own picture"):
        assert note in status


def test_the_guide_makes_a_storyboard(author):
    Path("crossing.fountain").write_text(blocks("docs/authors/storyboard.md", "text")[0])
    for command in commands("docs/authors/storyboard.md"):
        # A draft needs a story of more than four steps.
        author(*command, *["--steps=5", "--method=plain"] * (command[0] == "draw"))
    assert "scene 2 ('2a'): take 3 of 4; locked" in author("status", "board")
    assert "Bo: You're late." in Path("shots.csv").read_text("utf-8")


def test_the_guide_runs_a_benchmark_and_the_ablations(author):
    page = "docs/researchers/benchmarks.md"
    Path("fox.txt").write_text(blocks(page, "text")[0])
    printed = [
        author(
            *command,
            *["--steps=1"] * (command[0] in ("compare", "bench")),
            *["--limit=1"] * ("small" in command),  # the ablations are many rows
        )
        for command in commands(page)
    ]
    first_benchmark = [command[0] for command in commands(page)].index("bench")
    assert "Less `plain`" in printed[first_benchmark]
    assert "`decorstory:svr=off`" in Path("small/results.md").read_text("utf-8")
    assert Path("fox-explain.png").exists()


@pytest.mark.filterwarnings("ignore::storyloom.errors.StoryloomWarning")
@pytest.mark.parametrize("page", ["README.md", "docs/api.md"])
def test_the_python_examples_run(page):
    names = {}
    for block in blocks(page, "python"):
        exec(block.replace('"klein"', '"builtin"'), names)
    assert len(names["images"]) == 2
    assert page == "README.md" or names["second_scene"].shape == (77, 768)


def test_the_story_file_example_is_a_story(tmp_path):
    (file := tmp_path / "story.yaml").write_text(blocks("docs/authors/story-files.md", "yaml")[0])
    assert Story.read(file).scenes[1].id == "harbour"
    file.write_text(blocks("docs/authors/story-files.md", "yaml")[2])
    assert Story.read(file).scenes[0].dialogue[1].balloon == (0.8, 0.2)


def test_the_printing_examples_are_stories(tmp_path):
    for text in blocks("docs/authors/printing.md", "yaml"):
        (file := tmp_path / "story.yaml").write_text(text, "utf-8")
        assert Story.read(file).title == "Pim's Year"


def test_the_reference_prompt_is_what_check_prints(author, shared):
    Path("pim.yaml").write_text(blocks("docs/authors/story-files.md", "yaml")[1])
    printed = author("check", "pim.yaml", "--model", shared / "architectures/flux2-klein-4b")
    page = (ROOT / "docs/researchers/methods.md").read_text("utf-8")
    quoted = " ".join(re.findall(r"(?m)^> (.*)", page))
    assert f"prompt: {quoted}\n" in printed


def test_the_starter_uses_reference_on_klein_with_its_places_and_things(storyloom, shared):
    assert "--model klein" in storyloom("new").out
    story = Path("story.yaml")
    text = re.sub(r"(?m)^# (places:|things:|  )", r"\1", story.read_text())
    story.write_text(text.replace("prompt: Pip at home", "prompt: Pip flies the kite at Rosehill"))
    run = storyloom("check", story, "--model", shared / "architectures/flux2-klein-4b")
    assert ("image 3: the portrait of 'Rosehill'" in run.out, run.err) == (True, "")


def test_the_command_line_page_has_every_command_and_flag_as_a_whole_word():
    page = (ROOT / "docs/command-line.md").read_text("utf-8")
    known = get_command(app).commands
    flags = {
        spelling
        for command in (*known.values(), *known["study"].commands.values())
        for parameter in command.params
        for spelling in (*parameter.opts, *parameter.secondary_opts)
        if spelling.startswith("-")
    }
    assert {"--draft", "--no-draft"} <= flags
    assert known.keys() - set(re.findall(r"`storyloom ([\w-]+)", page)) == set()
    assert flags - set(re.findall(r"[\w-]+", page)) == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    known = get_command(app).commands
    for name, *arguments in commands(page) + commands(page, "console"):
        command = known[name].commands[arguments.pop(0)] if name == "study" else known[name]
        command.make_context(name, arguments)
    for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", file.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
