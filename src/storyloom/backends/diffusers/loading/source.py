"""Locates a model and its add-ons, and reads their configs without loading the model's weights."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from storyloom.backends.diffusers import presets
from storyloom.backends.diffusers.families import Family, family_of
from storyloom.backends.diffusers.families.family import Parts
from storyloom.backends.diffusers.families.klein import Klein
from storyloom.backends.diffusers.loading import addons, klein_file
from storyloom.backends.diffusers.loading.hub import load_errors
from storyloom.backends.diffusers.loading.int8 import check_int8
from storyloom.backends.diffusers.loading.resolver import FileResolver
from storyloom.backends.diffusers.loading.single_file import (
    Header,
    checkpoint_header,
    config_repo,
    predicts_v,
)
from storyloom.backends.diffusers.presets import Preset
from storyloom.backends.diffusers.quiet import quiet
from storyloom.backends.diffusers.read_spec import read_spec
from storyloom.backends.diffusers.schedulers import scheduler_with
from storyloom.backends.diffusers.spec import Feature, ModelSpec
from storyloom.builtin import MODEL_FOLDERS
from storyloom.errors import StoryloomError, listed, warn
from storyloom.files.digests import Digests
from storyloom.story import Settings
from storyloom.story.locations import is_one_file, on_hub

CHOOSE_ANOTHER = "Choose another with --model: a hub id, a folder, a .safetensors file, or builtin."
_SMALL_FILES = (
    "model_index.json",
    "tokenizer*/*.*",
    "scheduler/*.json",
    *(f"{part}/config.json" for part in ("unet", "transformer", "vae", "text_encoder*")),
)
# diffusers imports any module that model_index.json names, so only these are allowed.
_LIBRARIES = (None, "diffusers", "transformers", "stable_diffusion")


@dataclass(frozen=True)
class Checkpoint:
    file: Path
    header: Header
    configs: str
    """The location of its configs, and of any components that the file lacks."""
    klein_width: int | None = None
    """In a file of FLUX.2 klein, the width of the text rows that it reads."""


@dataclass(frozen=True)
class ModelSource:
    settings: Settings
    resolver: FileResolver
    folder: Path
    """The folder that holds the configs and tokenizers."""
    checkpoint: Checkpoint | None
    family: Family
    preset: str | None
    scheduler: Any
    spec: ModelSpec
    loras: tuple[tuple[Path, float], ...]
    inversions: tuple[addons.Inversion, ...]

    @property
    def detected_settings(self) -> str:
        """The preset, prediction type and trigger words in effect, whether set or detected."""
        config, words = self.scheduler.config, [inversion.word for inversion in self.inversions]
        zero_snr = config.get("rescale_betas_zero_snr") and "zsnr"
        labels = (self.preset, config.get("prediction_type"), zero_snr, *words)
        return " ".join(filter(None, labels)) or "plain"

    @property
    def preset_as_before(self) -> str | None:
        return presets.detect_as_before(self.family.presets, *_short_names(self.settings))


def locate(settings: Settings, digests: Digests | None = None) -> ModelSource:
    """Reads only the model's small files, so that bad input is reported before a long download."""
    resolver, name = FileResolver(digests or Digests()), settings.model_name
    with quiet():
        with load_errors(f"the model {name}", CHOOSE_ANOTHER):
            folder, checkpoint = _find_model(settings, resolver)
            family, parts = _read_parts(folder)
            if checkpoint:
                _check_configs_fit(checkpoint, family, parts)
        if settings.memory == "int8":
            check_int8(family)
        asked = settings.lora or ()
        loras = tuple((_find_lora(lora.source, resolver), lora.weight) for lora in asked)
        inversions = _read_inversions(settings, resolver, family, folder, parts)
        if settings.vae:
            with load_errors(f"the VAE {settings.vae}"):
                resolver.folder(settings.vae, ["config.json", "vae/config.json"])
        chosen, preset = _choose_preset(settings, family, parts, checkpoint)
        if preset:
            parts = replace(parts, pipeline={**parts.pipeline, **preset.pipeline})
        if settings.prediction and Feature.PREDICTION_TYPE not in family.features:
            raise StoryloomError(f"--prediction has no meaning for {family.name}.")
        scheduler = _make_scheduler(settings, parts, preset, checkpoint)
        with load_errors(f"the model {name}", CHOOSE_ANOTHER):
            spec = read_spec(family, replace(parts, scheduler=scheduler), preset)
    return ModelSource(
        settings, resolver, folder, checkpoint, family, chosen, scheduler, spec, loras, inversions
    )


def read_json(file: Path) -> dict[str, Any]:
    return dict(json.loads(file.read_bytes()))


def _find_model(settings: Settings, resolver: FileResolver) -> tuple[Path, Checkpoint | None]:
    name = settings.model_name
    if settings.revision and not on_hub(name):
        raise StoryloomError("--revision is only for a model on the hub")
    if not is_one_file(name):
        if settings.config:
            raise StoryloomError("--config is only for a model that is a single file")
        if name in MODEL_FOLDERS:
            return MODEL_FOLDERS[name], None
        return resolver.folder(name, _SMALL_FILES, settings.revision), None
    file = resolver.file(name, settings.revision)
    header = checkpoint_header(file)
    if stray := header.lora_keys:
        warn(f"{file.name} also holds {len(stray)} of a LoRA's weights, which are not used.")
    if width := klein_file.text_width(header.tensors):
        klein_file.check_klein(header.tensors, _short_name(name))
        configs = settings.config or klein_file.klein_repo(width, _short_name(name))
    else:
        configs = settings.config or config_repo(header, file.name)
    advice = "Offline, give --config a diffusers folder of the same family; it needs no weights."
    with load_errors(f"the configs for {file.name} from {configs}", advice):
        return resolver.folder(configs, _SMALL_FILES), Checkpoint(file, header, configs, width)


def _check_configs_fit(checkpoint: Checkpoint, family: Family, parts: Parts) -> None:
    width = parts.denoiser["joint_attention_dim"] if isinstance(family, Klein) else None
    if width != checkpoint.klein_width:
        raise StoryloomError(
            f"the configs in {checkpoint.configs} are for another family or size. Change --config"
        )


def _read_parts(folder: Path) -> tuple[Family, Parts]:
    import diffusers
    import transformers

    index = read_json(_require(folder, "model_index.json"))
    for part, kind in index.items():
        if isinstance(kind, list) and (part == "_class_name" or kind[0] not in _LIBRARIES):
            raise StoryloomError(f"its {part} needs code of its own, which storyloom never runs")
    class_name = index.get("_class_name", "a model that names no pipeline")
    # An LCM pipeline has SD 1.5's components, and SD 1.5's pipeline can embed guidance too.
    family = family_of(class_name.replace("LatentConsistencyModel", "StableDiffusion"))
    tokenizers = {
        encoder: getattr(transformers, encoder.tokenizer_class).from_pretrained(
            _require(folder, f"tokenizer{encoder.suffix}")
        )
        for encoder in family.encoders
        if not encoder.optional or index.get(encoder.component, [None])[0]
    }
    denoiser = read_json(_require(folder, family.denoiser) / "config.json")
    vae = read_json(_require(folder, "vae") / "config.json")
    scheduler_class = getattr(diffusers, index["scheduler"][1])
    scheduler = scheduler_class.from_pretrained(_require(folder, "scheduler"))
    return family, Parts(tokenizers, index, denoiser, vae, scheduler)


def _choose_preset(
    settings: Settings, family: Family, parts: Parts, checkpoint: Checkpoint | None
) -> tuple[str | None, Preset | None]:
    (model, loras), scheduler = _short_names(settings), type(parts.scheduler).__name__
    name = settings.preset or presets.detect_preset(family.presets, model, loras, scheduler)
    if not name and checkpoint and checkpoint.klein_width and klein_file.is_base(model):
        name = "base"  # --config may be the distilled model's folder
    if not name and (likely := presets.detect_as_before(family.presets, model, [])):
        warn(f"If {model} is a {likely} model, give --preset {likely}. If not, give --preset none.")
    if name in (None, "none"):
        return None, None
    if name not in family.presets:
        choices = listed([*family.presets, "none"])
        raise StoryloomError(f"{family.name} has no preset {name}. --preset can be: {choices}.")
    preset = family.presets[name]
    for lora in settings.lora or ():
        is_own = presets.is_lora_of(preset, _short_name(lora.source))
        if is_own and preset.lora_weight and lora.weight > 2 * preset.lora_weight:
            usual = f"{_short_name(lora.source)}:{preset.lora_weight}"
            warn(f"The makers use this LoRA at a lower weight than {lora.weight:g}: {usual}")
    return name, presets.adjust_preset(preset, [model, *loras])


def _make_scheduler(
    settings: Settings, parts: Parts, preset: Preset | None, checkpoint: Checkpoint | None
) -> Any:
    options = dict(preset.options) if preset else {}
    header = checkpoint.header if checkpoint else Header({}, {})
    if settings.prediction == "epsilon":
        options["prediction_type"] = "epsilon"
    elif settings.prediction or (checkpoint and predicts_v(header, checkpoint.file.name)):
        options["prediction_type"] = "v_prediction"
        if settings.prediction == "v-zsnr" or "ztsnr" in header.tensors:
            options |= {"rescale_betas_zero_snr": True, "timestep_spacing": "trailing"}
    kind = preset.scheduler if preset else None
    if kind == presets.PLAYGROUND.scheduler and not parts.vae.get("latents_std"):
        raise StoryloomError(
            "These are not Playground v2.5's configs. Change --config, or use --preset none."
        )
    return scheduler_with(parts.scheduler, kind, options)


def _find_lora(location: str, resolver: FileResolver) -> Path:
    with load_errors(f"the LoRA {location}"):
        addons.check_lora(file := resolver.file(location))
        return file


def _read_inversions(
    settings: Settings, resolver: FileResolver, family: Family, folder: Path, parts: Parts
) -> tuple[addons.Inversion, ...]:
    inversions = []
    for embedding in settings.embedding or ():
        with load_errors(f"the embedding {embedding.source}"):
            if Feature.TEXTUAL_INVERSION not in family.features:
                raise StoryloomError(f"storyloom has no textual inversion for {family.name}")
            configs = (read_json(folder / e.component / "config.json") for e in family.encoders)
            widths = [config["hidden_size"] for config in configs]
            file = resolver.file(embedding.source)
            inversions.append(addons.read_inversion(file, embedding.word, widths))
            for tokenizer in parts.tokenizers.values():
                addons.add_word(tokenizer, inversions[-1])
    return tuple(inversions)


def _require(folder: Path, name: str) -> Path:
    if not (folder / name).exists():
        raise StoryloomError(f"it has no {name}, so it is not a whole diffusers pipeline")
    return folder / name


def _short_names(settings: Settings) -> tuple[str, list[str]]:
    loras = [_short_name(lora.source) for lora in settings.lora or () if lora.weight]
    return _short_name(settings.model_name), loras


def _short_name(location: str) -> str:
    """Drops a local path's parent folders, whose names could match a preset by accident."""
    return location if on_hub(location) else Path(location).name
