from dataclasses import dataclass
from pathlib import Path

import pytest

from storyloom import Story


@dataclass
class Result:
    story: Story
    text: str
    out: str

    def each(self, key):
        return [getattr(scene, key) for scene in self.story.scenes]

    @property
    def looks(self):
        return {name: character.description for name, character in self.story.characters.items()}

    @property
    def lines(self):
        return [[(s.speaker, s.text) for s in dialogue or ()] for dialogue in self.each("dialogue")]


@pytest.fixture
def imported(author):
    """Imports a file into story.yaml, as a new story unless `again` is set."""

    def run(name, content=None, *flags, again=False):
        if content is not None:
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        if not again:
            Path("story.yaml").unlink(missing_ok=True)
        out = author("import", name, "--out", "story.yaml", *flags)
        return Result(Story.read("story.yaml"), Path("story.yaml").read_text("utf-8"), out)

    return run


@pytest.fixture
def refused(storyloom):
    """Returns the message with which an import is refused, having checked that it wrote nothing."""

    def run(name, content=None, *flags):
        if content is not None:
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        before = {file: file.read_bytes() for file in Path().glob("story.*")}
        result = storyloom("import", name, "--out", "story.yaml", *flags)
        assert result.code == 1
        assert {file: file.read_bytes() for file in Path().glob("story.*")} == before
        return result.err

    return run
