"""How a story is to be drawn. Whatever is left out is the model's own default."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator

from storyloom.errors import listed, warn
from storyloom.files.record import Record, is_stored
from storyloom.methods import DEFAULT_METHOD, PRESETS, Method
from storyloom.methods.method import (
    FIELDS,
    STEPS,
    check_value,
    checked_changes,
    is_installed,
    preset_or_plugin,
)
from storyloom.story.addons import Embedding, Lora
from storyloom.story.locations import Location, absolute_location
from storyloom.story.samplers import SAMPLERS, sampler_named
from storyloom.story.text import Line

DEFAULT_MODEL = "stabilityai/stable-diffusion-xl-base-1.0"
MAX_SIDE = 4096

Seed = Annotated[int, Field(ge=0, lt=2**63)]
RANDOM_SEED = -1
# These describe one model, and leave with it.
_OF_THE_MODEL = ("config", "revision", "preset", "prediction")
LOADED = ("lora", "embedding", "vae", "preset", "prediction", "ip_adapter", "memory", "compile")
"""Those that take effect when a model is loaded, rather than when it draws."""

_Lower = BeforeValidator(lambda name: name.strip().lower() if isinstance(name, str) else name)


def _one_or_more(record: type[Record]) -> BeforeValidator:
    return BeforeValidator(
        lambda given: [given] if isinstance(given, str | dict) else given,
        json_schema_input_type=str | record | list[str | record],  # type: ignore[valid-type]
    )


def _parse_size(size: Any) -> Any:
    if not isinstance(size, str):
        return size
    if not (match := re.fullmatch(r"\s*(\d{1,9})\s*[xX\u00d7]\s*(\d{1,9})\s*", size)):
        raise ValueError(f"write it as WIDTHxHEIGHT, such as 1024x768, not {size[:40]!r}.")
    return match.groups()


class Settings(Record):
    """The `settings` of a story file, which flags and arguments override."""

    model: Location | None = None
    """A hub id, a diffusers folder, a .safetensors file, or `builtin`."""
    method: str | None = Field(None, examples=list(PRESETS))
    """One of the names that `storyloom methods` lists."""
    set: dict[str, Any] = Field(default_factory=dict)
    """Changes to the method, such as `svr: off` or `ipca.weight: 3`."""
    seed: int | None = Field(None, ge=RANDOM_SEED, lt=2**63)
    """-1 is a random one, which a project then keeps."""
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
    sampler: Annotated[str, AfterValidator(sampler_named)] | None = Field(
        None, examples=list(SAMPLERS)
    )
    freeu: bool | None = None
    lora: Annotated[tuple[Lora, ...], _one_or_more(Lora)] | None = None
    embedding: Annotated[tuple[Embedding, ...], _one_or_more(Embedding)] | None = None
    vae: Location | None = None
    preset: Annotated[str, _Lower] | None = Field(
        None, examples=["turbo", "lightning", "lcm", "none"]
    )
    """How to sample a distilled model, where its name and config do not say."""
    prediction: Annotated[Literal["epsilon", "v", "v-zsnr"], _Lower] | None = None
    config: Location | None = None
    """For a single file: a diffusers folder of its family, which needs no weights."""
    revision: Line | None = None
    ip_adapter: Location | None = None
    controlnet: Location | None = None
    memory: Annotated[Literal["auto", "full", "tiled", "offload", "sequential"], _Lower] | None = (
        None
    )
    compile: bool | None = None
    """Use torch.compile and CUDA graphs: a slow start, meant to speed up a GPU."""
    draft: bool | None = None
    """Rough pictures, in a sixth of the steps."""

    @property
    def model_name(self) -> str:
        return self.model or DEFAULT_MODEL

    @property
    def model_at_revision(self) -> str:
        return f"{self.model_name}@{self.revision}" if self.revision else self.model_name

    @field_validator("method")
    @classmethod
    def _known_method(cls, name: str | None, info: ValidationInfo) -> str | None:
        if name is not None and not is_stored(info):
            Method.named(name)
        return name and name.lower()

    @field_validator("set")
    @classmethod
    def _known_fields(cls, changes: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        checked = checked_changes(changes, lambda name: is_stored(info) or is_installed(name))
        for key, value in checked.items():
            if key in FIELDS and key not in STEPS:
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
        changes = checked_changes(given.pop("set", {}), lambda _: True)
        if given.get("model", self.model) != self.model:
            given = dict.fromkeys(_OF_THE_MODEL if self.model else ()) | given
        settings = self.parse(dict(self) | given | {"set": self.set | changes}, stored=True)
        if "method" not in given and not changes:
            return settings
        switches = {key: value for key, value in settings.set.items() if "." not in key}
        method = preset_or_plugin(settings.method or DEFAULT_METHOD).set(switches)
        tuned = (key for key in self.set if "." in key and key not in changes)
        idle = [key for key in tuned if not method.uses(key.partition(".")[0])]
        if idle:
            warn(f"The story's {listed(idle)} is not used: that step is now off.")
        kept = {key: value for key, value in settings.set.items() if key not in idle}
        return settings.model_copy(update={"set": kept})

    def with_flags(self, flags: "Settings") -> Self:
        return self.overridden(**dict(flags))

    def with_absolute_paths(self, base: Path) -> Self:
        """These settings with all that is on disk named from the root."""
        single = {
            n: getattr(self, n) for n in ("model", "vae", "config", "ip_adapter", "controlnet")
        }
        lists = {n: getattr(self, n) for n in ("lora", "embedding")}
        found: dict[str, Any] = {
            n: absolute_location(own, base)
            for n, own in single.items()
            if own not in (None, "builtin")
        }
        found |= {
            n: tuple(each.with_absolute_paths(base) for each in own)
            for n, own in lists.items()
            if own
        }
        return self.model_copy(update=found)

    def with_random_seed(self, seed: int) -> Self:
        """These settings with `seed`, if they ask for a random one."""
        return self.model_copy(update={"seed": seed}) if self.seed == RANDOM_SEED else self

    def chosen_method(self) -> Method:
        return preset_or_plugin(self.method or DEFAULT_METHOD).set(self.set)
