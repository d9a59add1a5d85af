"""The add-ons that a story can use: LoRAs, embeddings, and reference and control pictures."""

import re
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from storyloom.files.record import Record
from storyloom.story.locations import Location, absolute_location, absolute_path

LORA_TAG = r"<(?:lora|lyco|hypernet):[^<>]{0,200}>"
"""How A1111 names a LoRA in a prompt."""


class Lora(Record):
    """A LoRA and its weight. It can also be written `PATH_OR_ID[:WEIGHT]`."""

    source: Location
    weight: float = Field(1.0, ge=-10, le=10)

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        match = re.fullmatch(r"(.+):\s*([-+\d.,%]+)", value.strip())
        if not match:
            return {"source": value}
        return {"source": match[1].strip(), "weight": match[2]}

    def with_absolute_paths(self, base: Path) -> Self:
        return self.model_copy(update={"source": absolute_location(self.source, base)})


class Embedding(Record):
    """A textual inversion. It can also be written `PATH_OR_ID[:WORD]`."""

    source: Location
    word: str | None = Field(None, pattern=r"^\S{1,100}$")
    """Its trigger word. The default is the word it was trained with, or else the file's name."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        match = re.fullmatch(r"(.{2,}):\s*([^\s/\\]+)", value.strip())
        return {"source": match[1], "word": match[2]} if match else {"source": value}

    def with_absolute_paths(self, base: Path) -> Self:
        return self.model_copy(update={"source": absolute_location(self.source, base)})


class Reference(Record):
    """A picture of a character, for IP-Adapter. It can also be written as just the path."""

    picture: Location
    weight: float = Field(0.6, ge=0, le=2)

    def with_absolute_paths(self, base: Path) -> Self:
        return self.model_copy(update={"picture": absolute_path(self.picture, base)})


class Control(Record):
    """A sketch or photograph, or a pose, depth or edge map, that sets a scene's layout."""

    picture: Location
    kind: Literal["sketch", "pose", "depth", "edges"] | None = None
    """Chooses the usual ControlNet, unless `model` or the story's `controlnet` names one."""
    model: Location | None = None
    weight: float = Field(1.0, ge=0, le=2)

    def with_absolute_paths(self, base: Path) -> Self:
        model = self.model and absolute_location(self.model, base)
        picture = absolute_path(self.picture, base)
        return self.model_copy(update={"picture": picture, "model": model})
