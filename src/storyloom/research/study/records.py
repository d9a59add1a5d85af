"""The two kinds of file that a study has beside its page."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, Field, ValidationError

from storyloom.errors import StoryloomError
from storyloom.story.readers.formats import read_text


class Key(BaseModel):
    study: str
    suite: str
    stories: list[int]
    sets: list[list[str]] = Field(min_length=1)
    """For each set, the method behind each of its rows."""


class Answers(BaseModel):
    study: str
    voter: str
    saved: int = 0
    """When the file was saved, in milliseconds."""
    votes: dict[int, int]
    """For each set that was answered, the row that was chosen."""


StudyFile = TypeVar("StudyFile", Key, Answers)


def read(file: Path, kind: type[StudyFile]) -> StudyFile:
    try:
        return kind.model_validate_json(read_text(file))
    except ValidationError:
        what = "a study's key" if kind is Key else "a voter's answers"
        raise StoryloomError(f"{file} is not {what}.") from None
