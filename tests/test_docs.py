import re
import shlex
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def test_the_guide_makes_a_book(author):
    for line in "".join(blocks("make-a-book.md", "sh")).splitlines():
        author(*shlex.split(line)[1:])
    assert Path("book.pdf").read_bytes().startswith(b"%PDF")
    assert "take 3 of 4; locked" in author("status", "book")


def test_the_first_benchmark_runs(author):
    assert "Less `plain`" in author(*shlex.split(blocks("benchmarks.md", "sh")[0])[1:], "--steps=2")


def test_the_python_examples_run():
    names = {}
    for block in blocks("api.md", "python"):
        exec(block, names)
    assert (len(names["images"]), names["second_scene"].shape) == (2, (77, 768))
