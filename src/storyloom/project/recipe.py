"""What a take's PNG records of how it was made."""

from typing import Any

from pydantic import Field

from storyloom.files.record import Record
from storyloom.project.inputs import Inputs
from storyloom.project.manifest import FORMAT


class Recipe(Record):
    """How a picture was drawn."""

    inputs: Inputs
    """What the user gave. Only this decides whether the picture is stale."""
    model: str
    is_retake: bool = False
    details: dict[str, Any] = Field(default_factory=dict)
    """The back end's own account."""


class Fix(Record):
    take: int
    """The number of the take that was mended."""
    picture: str
    """The digest of that take's pixels."""
    details: dict[str, Any] = Field(default_factory=dict)
    """The back end's account of the mending."""


class Enlargement(Record):
    take: int
    picture: str
    """The digest of that take's PNG, which can be read without its pixels."""
    width: int
    """The width in pixels at which the picture was drawn."""
    by: str
    """The name of the model or the upscaler."""
    strength: float | None = None


class TakeRecord(Record):
    format: int = FORMAT
    recipe: Recipe | None = None
    """How it was first drawn, before any fix. It is None for the user's own picture."""
    fix: Fix | None = None
    enlargement: Enlargement | None = None
