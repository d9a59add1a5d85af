"""The settings for drawing a story. Any that is left out takes the model's default."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator

from storyloom.errors import listed, warn
from storyloom.files.record import Record, is_stored
from storyloom.methods import DEFAULT_METHOD, PRESETS, Method
from storyloom.methods.method import (
    PORTRAITS,
    check_values,
    checked_changes,
    is_installed,
    name_on_model,
    preset_or_plugin,
)
from storyloom.story.addons import Embedding, Lora
from storyloom.story.locations import (
    WORKFLOW_PREFIX,
    Location,
    absolute_location,
    public_name,
    workflow_file,
)
from storyloom.story.removed_fields import without_removed_fields
from storyloom.story.samplers import SAMPLERS, sampler_named
from storyloom.story.sizes import Size
from storyloom.story.text import Line, Lower

_BUILT_IN_MODELS = ("builtin", "builtin-stage")
DEFAULT_MODEL = "stabilityai/stable-diffusion-xl-base-1.0"
KLEIN = "black-forest-labs/FLUX.2-klein-4B"

Seed = Annotated[int, Field(ge=0, lt=2**63)]
RANDOM_SEED = -1
# These settings describe one model, so overriding the model resets them.
MODEL_SPECIFIC = ("config", "revision", "preset", "prediction")
_ADDON_LISTS = ("lora", "embedding")
LOAD_SETTINGS = (*_ADDON_LISTS, "vae", "preset", "prediction", "ip_adapter", "memory", "compile")
"""The settings that take effect when a model is loaded, rather than when it draws."""


def _one_or_more(record: type[Record]) -> BeforeValidator:
    return BeforeValidator(
        lambda value: [value] if isinstance(value, str | dict) else value,
        json_schema_input_type=str | record | list[str | record],  # type: ignore[valid-type]
    )


def scheme_of(model: str) -> str:
    """It is empty for a model that runs on this computer."""
    if model.startswith(WORKFLOW_PREFIX):  # its path may start with a slash
        return WORKFLOW_PREFIX.removesuffix(":")
    match = re.match(r"([a-z]{2,20}):(?![/ ])", model)
    return match[1] if match else ""


def _full_name(model: str) -> str:
    return KLEIN if model.lower() == "klein" else model


_Sampler = Annotated[str, AfterValidator(sampler_named)]
_Preset = Annotated[str, Lower]
_Memory = Annotated[Literal["auto", "full", "tiled", "offload", "sequential", "int8"], Lower]


class Settings(Record):
    """The `settings` of a story file, which flags and arguments override."""

    model: Annotated[Location, AfterValidator(_full_name)] | None = None
    """`klein`, `builtin`, a hub id, a path, `openrouter:NAME`, `openai:NAME` or `comfyui:FILE`."""
    method: str | None = Field(None, examples=[*PRESETS, PORTRAITS])
    """One of the names that `storyloom methods` lists."""
    set: dict[str, Any] = Field(default_factory=dict)
    """Changes to the method, such as `svr: off` or `ipca.weight: 3`."""
    seed: int | None = Field(None, ge=RANDOM_SEED, lt=2**63)
    """The seed of the starting noise. -1 chooses a random seed, which a project then reuses."""
    steps: int | None = Field(None, ge=1, le=999)
    guidance: float | None = Field(None, ge=0, le=100)
    size: Size | None = None
    """WIDTHxHEIGHT in pixels, a shape such as 16:9 for the model's nearest size, or `print`."""
    quality: Annotated[Line, Lower] | None = Field(None, examples=["low", "medium", "high"])
    """On a service, one of the model's levels of quality, which sets its price."""
    negative: Line | None = None
    sampler: _Sampler | None = Field(None, examples=list(SAMPLERS))
    freeu: bool | None = None
    lora: Annotated[tuple[Lora, ...], _one_or_more(Lora)] | None = None
    embedding: Annotated[tuple[Embedding, ...], _one_or_more(Embedding)] | None = None
    vae: Location | None = None
    preset: _Preset | None = Field(None, examples=["turbo", "lightning", "lcm", "none"])
    """The sampling preset for a distilled model, if its name and config do not reveal it."""
    prediction: Annotated[Literal["epsilon", "v", "v-zsnr"], Lower] | None = None
    config: Location | None = None
    """For a single-file model, a diffusers folder of the same family. It needs no weights."""
    revision: Line | None = None
    ip_adapter: Location | None = None
    controlnet: Location | None = None
    memory: _Memory | None = None
    compile: bool | None = None
    """Whether to use torch.compile, which starts slowly but may speed up a GPU."""
    draft: bool | None = None
    """Whether to draw rough pictures, in a sixth of the steps."""
    fast: bool | None = None
    """Whether to draw finished pictures for about a third of the work."""
    clip_skip: int | None = Field(None, ge=1, le=12)
    """Which of CLIP's layers to read, as in A1111: 2 is the last but one, and 1 changes nothing."""
    vision: Location | None = None
    """A model that looks at pictures: a hub id, a folder, `openrouter:NAME` or `openai:NAME`."""

    @property
    def model_name(self) -> str:
        return self.model or DEFAULT_MODEL

    @property
    def public_model_name(self) -> str:
        return public_name(self.model_name)

    @property
    def public_file_names(self) -> list[str]:
        """Those of the model, if one is named, and of what is loaded into it."""
        locations = self.model_locations if self.model else self.model_locations[1:]
        return [Path(location).name for location in locations]

    @property
    def model_locations(self) -> list[str]:
        """The model, and each file or hub id that is loaded into it."""
        addons = [lora.source for lora in self.lora or ()]
        addons += [embedding.source for embedding in self.embedding or ()]
        return [self.model_at_revision, *filter(None, (self.config, self.vae)), *addons]

    @property
    def scheme(self) -> str:
        """For a model written as `SCHEME:NAME`, the word that chooses its back end."""
        return scheme_of(self.model_name)

    @property
    def model_at_revision(self) -> str:
        """The path or name whose digest identifies the model. For a workflow, it is its file."""
        location = workflow_file(self.model_name) or self.model_name
        return f"{location}@{self.revision}" if self.revision else location

    @field_validator("method")
    @classmethod
    def _known_method(cls, name: str | None, info: ValidationInfo) -> str | None:
        if name is not None and name.lower() != PORTRAITS and not is_stored(info):
            Method.named(name)
        return name and name.lower()

    @field_validator("set")
    @classmethod
    def _known_fields(cls, changes: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        checked = checked_changes(
            without_removed_fields(changes), lambda name: is_stored(info) or is_installed(name)
        )
        check_values(checked)
        return checked

    def overridden(self, **values: Any) -> Self:
        """Returns a copy in which each of `values` that is not None replaces that setting."""
        updates = {name: value for name, value in values.items() if value is not None}
        changes = checked_changes(updates.pop("set", {}), lambda _: True)
        if self.model and updates.get("model", self.model) != self.model:
            updates = dict.fromkeys(MODEL_SPECIFIC) | updates
        settings = self.parse(dict(self) | updates | {"set": self.set | changes}, stored=True)
        if "method" not in updates and not changes:
            return settings
        switches = {key: value for key, value in settings.set.items() if "." not in key}
        method = preset_or_plugin(name_on_model(settings.method, DEFAULT_METHOD)).set(switches)
        tuned = (key for key in self.set if "." in key and key not in changes)
        unused = [key for key in tuned if not method.uses(key.partition(".")[0])]
        if unused:
            warn(f"The story's {listed(unused)} is not used: that step is now off.")
        remaining = {key: value for key, value in settings.set.items() if key not in unused}
        return settings.model_copy(update={"set": remaining})

    def with_flags(self, flags: "Settings") -> Self:
        return self.overridden(**dict(flags))

    def with_absolute_paths(self, base: Path) -> Self:
        """Returns a copy in which every local path is absolute, resolved against `base`."""
        updates: dict[str, Any] = {}
        for name in ("model", "vae", "config", "ip_adapter", "controlnet"):
            location = getattr(self, name)
            if location not in (None, *_BUILT_IN_MODELS):
                updates[name] = absolute_location(location, base)
        if self.vision and not scheme_of(self.vision):
            updates["vision"] = absolute_location(self.vision, base)
        workflow = workflow_file(self.model_name)
        if workflow:
            updates["model"] = WORKFLOW_PREFIX + absolute_location(workflow, base)
        elif self.scheme and not (base / self.model_name).exists():
            del updates["model"]
        for name in _ADDON_LISTS:
            addons = getattr(self, name)
            if addons:
                updates[name] = tuple(addon.with_absolute_paths(base) for addon in addons)
        return self.model_copy(update=updates)

    def with_random_seed(self, seed: int) -> Self:
        """Returns a copy with `seed` if these settings ask for a random one, or else themselves."""
        return self.model_copy(update={"seed": seed}) if self.seed == RANDOM_SEED else self

    def chosen_method(self, default: str = DEFAULT_METHOD) -> Method:
        """Returns the method with its changes. `default` is the model's default method."""
        return preset_or_plugin(name_on_model(self.method, default)).set(self.set)
