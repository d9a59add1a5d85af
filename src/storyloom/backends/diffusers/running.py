"""A local model on its device: loads its weights when they are first needed, and draws."""

import gc
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

from PIL.Image import Image

from storyloom.backends.backend import Drawn, OnStep, Options
from storyloom.backends.diffusers.backbone import Backbone
from storyloom.backends.diffusers.hardware import (
    choose_device,
    choose_dtype,
    empty_cache,
    warn_if_slow,
)
from storyloom.backends.diffusers.loading.adapters import RequiredAdapters
from storyloom.backends.diffusers.loading.budget import Budget
from storyloom.backends.diffusers.loading.pipeline import load
from storyloom.backends.diffusers.loading.source import ModelSource
from storyloom.backends.diffusers.parameters import parameters
from storyloom.backends.diffusers.renderer import ShotRenderer
from storyloom.backends.diffusers.schedulers import sampler_name
from storyloom.backends.problems import ModelProblem
from storyloom.errors import Problem
from storyloom.planning.shot import Shot
from storyloom.story.locations import on_hub
from storyloom.story.settings import LOAD_SETTINGS

_VERSIONS = {name: version(name) for name in ("storyloom", "diffusers", "transformers", "torch")}


@dataclass(frozen=True)
class _Loaded:
    key: object
    """All that decided what was loaded."""
    renderer: ShotRenderer
    budget: Budget

    @property
    def memory(self) -> str:
        return self.budget.mode_name

    def has_room_for(self, references: int | None) -> bool:
        """Whether the memory mode that was chosen for an earlier story also suits this one."""
        allowed_for = self.budget.sizes.references
        if references is None or allowed_for is None or references <= allowed_for:
            return True
        return self.budget.with_references(references).mode == self.budget.mode


class RunningModel:
    def __init__(self, source: ModelSource, options: Options) -> None:
        self.source = source
        self.spec = source.spec
        self.settings = source.settings
        self.digests = source.resolver.digests
        self.options = options
        self.device = choose_device(options.device)
        self.dtype = choose_dtype(options.dtype, self.device, source.family.half_precision)
        self.adapters = RequiredAdapters()
        """Those to load with the model."""
        self._found: _Loaded | None = None

    @property
    def machine(self) -> dict[str, Any]:
        compiles = bool(self.settings.compile)
        return {"device": self.device.type, "dtype": self.dtype_name, "compile": compiles}

    def load(self) -> None:
        _ = self._loaded

    def start(self, shots: Sequence[Shot], later: Sequence[Shot]) -> None:
        warn_if_slow(shots, self.spec, self.device)
        self.renderer.encode_first([*shots, *later])

    def draw(self, shot: Shot, pictures: Mapping[str, Image], on_step: OnStep) -> Drawn:
        image = self.renderer.render(shot, pictures, on_step)
        sampler = sampler_name(self.backbone.pipe.scheduler, shot.sampling)
        details: dict[str, Any] = {
            "shot": shot.model_dump(mode="json", exclude_none=True),
            "sampler": sampler,
            **self.machine,
            "memory": self._loaded.memory,
            "versions": _VERSIONS,
            **self.renderer.findings(shot, image),
        }
        if shot.method.plugin:
            details["plugin"] = shot.method.plugin.info().model_dump()
        as_read = self.renderer.as_read(shot, pictures)
        text = parameters(as_read, sampler, self.settings.public_model_name, self._file_hash())
        return Drawn(image, details, text)

    @property
    def dtype_name(self) -> str:
        return str(self.dtype).removeprefix("torch.")

    @property
    def renderer(self) -> ShotRenderer:
        """Loads the weights, unless the cache holds them."""
        return self._loaded.renderer

    @property
    def backbone(self) -> Backbone:
        return self.renderer.backbone

    @property
    def _loaded(self) -> _Loaded:
        if self._found is None or not self._found.has_room_for(self.adapters.references):
            self._found = None  # so that it can be freed
            self._found = self._cached_or_loaded()
        return self._found

    def _cached_or_loaded(self) -> _Loaded:
        cache = self.options.cache
        key = self._load_key()
        if "model" in cache and not self._can_use(cache["model"], key):
            del cache["model"]  # there may be no room for two models
            gc.collect()
            empty_cache(self.device)
        if "model" not in cache:
            cache["model"] = self._load(key)
        loaded: _Loaded = cache["model"]
        loaded.renderer.backbone.resolver = self.source.resolver
        return loaded

    def _can_use(self, loaded: _Loaded, key: object) -> bool:
        return loaded.key == key and loaded.has_room_for(self.adapters.references)

    def _load_key(self) -> object:
        settings = self.settings
        digests = [self.digests.digest(location) for location in settings.model_locations]
        load_settings = settings.model_dump(include={*LOAD_SETTINGS, "size"})
        adapters = replace(self.adapters, references=None)
        return digests, self.source.detected_settings, adapters, load_settings

    def _load(self, key: object) -> _Loaded:
        sentence = f"Loading {self.settings.model_name} on {self.device} in {self.dtype_name}"
        self.options.note(Problem(sentence, ModelProblem.LOADING))
        loaded = load(self.source, self.device, self.dtype, self.adapters, self.options.note)
        budget = loaded.budget
        if budget.mode_name != "full":
            self.options.note(Problem(f"Saving memory with the memory mode {budget.mode_name}"))
        if budget.needs_tiles and self.settings.memory != "tiled":
            sentence = "Pictures are too large to decode whole, and tiles can show in flat colour."
            self.options.note(Problem(sentence))
        backbone = Backbone(
            loaded.pipe,
            self.spec,
            compile=bool(self.settings.compile),
            whole_pixels=budget.whole_pixels,
            spare_encoder=loaded.spare_encoder,
        )
        return _Loaded(key, ShotRenderer(backbone), budget)

    def _file_hash(self) -> str | None:
        """The hash by which Civitai knows a model that is one file on this computer."""
        model = self.settings.model_name
        if model.endswith(".safetensors") and not on_hub(model):
            return self.digests.digest(model)
        return None
