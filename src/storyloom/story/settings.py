"""How a story is to be drawn. Whatever is left out is the model's own default."""

import re
from os.path import abspath, expanduser, isdir
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator

from storyloom.errors import listed, warn
from storyloom.methods import DEFAULT_METHOD, PRESETS, Method
from storyloom.methods.method import STEPS, check_value, checked_changes
from storyloom.record import Record
from storyloom.story.text import Line

DEFAULT_MODEL = "stabilityai/stable-diffusion-xl-base-1.0"
MAX_SIDE = 4096

Seed = Annotated[int, Field(ge=0, lt=2**63)]


def _parse_size(size: Any) -> Any:
    if not isinstance(size, str):
        return size
    if not (match := re.fullmatch(r"\s*(\d{1,9})\s*[xX\u00d7]\s*(\d{1,9})\s*", size)):
        raise ValueError(f"write it as WIDTHxHEIGHT, such as 1024x768, not {size[:40]!r}.")
    return match.groups()


def rooted(file: str, base: Path) -> str:
    # os.path takes a name that is too long, or an unknown ~user, without raising.
    return abspath(base / expanduser(file))  # noqa: PTH100, PTH111


class Settings(Record):
    """The `settings` of a story file, which flags and arguments override."""

    model: str | None = Field(None, min_length=1)
    """A hub id, a diffusers folder, or `builtin`."""
    method: str | None = Field(None, examples=list(PRESETS))
    """One of the names that `storyloom methods` lists."""
    set: dict[str, Any] = Field(default_factory=dict)
    """Changes to the method, such as `svr: off` or `ipca.weight: 3`."""
    seed: Seed | None = None
    steps: int | None = Field(None, ge=1, le=999)
    guidance: float | None = Field(None, ge=0, le=100)
    size: (
        Annotated[
            tuple[int, int],
            BeforeValidator(_parse_size, json_schema_input_type=str | tuple[int, int]),
        ]
        | None
    ) = None
    """WIDTHxHEIGHT in pixels."""
    negative: Line | None = None

    @field_validator("method")
    @classmethod
    def _known_method(cls, name: str | None) -> str | None:
        if name is None:
            return None
        Method.named(name)
        return name.lower()

    @field_validator("set")
    @classmethod
    def _known_fields(cls, changes: dict[str, Any]) -> dict[str, Any]:
        checked = checked_changes(changes)
        for key, value in checked.items():
            if key not in STEPS:
                check_value(key, value)
        return checked

    @field_validator("size")
    @classmethod
    def _drawable_size(cls, size: tuple[int, int] | None) -> tuple[int, int] | None:
        for side in size or ():
            if not 8 <= side <= MAX_SIDE:
                raise ValueError(f"each side must be from 8 to {MAX_SIDE} pixels, not {side}.")
            if side % 8:
                raise ValueError(f"each side must be a multiple of 8: try {side - side % 8}.")
        return size

    def overridden(self, **values: Any) -> Self:
        """These settings, with each value that is not None in place of its own."""
        given = {name: value for name, value in values.items() if value is not None}
        changes = checked_changes(given.pop("set", {}))
        settings = self.parse(dict(self) | given | {"set": self.set | changes})
        if "method" not in given and not changes:
            return settings
        switches = {key: value for key, value in settings.set.items() if "." not in key}
        method = Method.named(settings.method or DEFAULT_METHOD).set(switches)
        tuned = (key for key in self.set if "." in key and key not in changes)
        idle = [key for key in tuned if getattr(method, key.partition(".")[0]) is None]
        if idle:
            warn(f"The story's {listed(idle)} is not used: that step is now off.")
        kept = {key: value for key, value in settings.set.items() if key not in idle}
        return settings.model_copy(update={"set": kept})

    def under(self, flags: "Settings") -> Self:
        return self.overridden(**dict(flags))

    def anchored(self, base: Path) -> Self:
        """These settings with a model folder, if it is found from `base`, named from the root."""
        # os.path takes a name that is too long, or an unknown ~user, without raising.
        folder = base / expanduser(self.model or "")  # noqa: PTH111
        if self.model in (None, "builtin") or not isdir(folder):  # noqa: PTH112
            return self
        return self.model_copy(update={"model": str(folder.resolve())})

    def chosen_method(self) -> Method:
        return Method.named(self.method or DEFAULT_METHOD).set(self.set)
