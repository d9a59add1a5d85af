"""Locates a model and its add-ons, and reads their configs without loading the model's weights.

It imports torch only for a setting that needs it, such as an embedding.
"""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from storyloom.backends.diffusers import presets
from storyloom.backends.diffusers.families import Family, family_of
from storyloom.backends.diffusers.families.family import Parts
from storyloom.backends.diffusers.families.klein import Klein
from storyloom.backends.diffusers.loading import klein_file
from storyloom.backends.diffusers.loading.downloads import print_download
from storyloom.backends.diffusers.loading.hub import load_errors
from storyloom.backends.diffusers.loading.loras import find_loras
from storyloom.backends.diffusers.loading.resolver import FileResolver
from storyloom.backends.diffusers.loading.single_file import (
    Header,
    checkpoint_header,
    config_repo,
    predicts_v,
)
from storyloom.backends.diffusers.presets import Preset, short_name
from storyloom.backends.diffusers.quiet import quiet, quiet_hub
from storyloom.backends.diffusers.read_spec import read_spec
from storyloom.backends.diffusers.schedulers import SchedulerConfig
from storyloom.backends.diffusers.spec import Feature, ModelSpec
from storyloom.backends.problems import ModelProblem
from storyloom.builtin import MODEL_FOLDERS
from storyloom.errors import Listener, StoryloomError, at_setting, listed, warn
from storyloom.files.digests import Digests
from storyloom.story import Settings
from storyloom.story.locations import is_one_file, on_hub

if TYPE_CHECKING:
    from storyloom.backends.diffusers.loading.addons import Inversion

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
    """The name of its preset."""
    scheduler_config: SchedulerConfig
    spec: ModelSpec
    loras: tuple[tuple[Path, float], ...]
    inversions: tuple["Inversion", ...]

    @cached_property
    def scheduler(self) -> Any:
        return self.scheduler_config.build()

    @property
    def detected_settings(self) -> str:
        """The preset, prediction type and trigger words in effect, whether set or detected."""
        labels = [self.preset, self.scheduler_config.prediction_type]
        if self.scheduler_config.starts_from_pure_noise:
            labels.append("zsnr")
        labels += [inversion.word for inversion in self.inversions]
        return " ".join(label for label in labels if label) or "plain"


def locate(
    settings: Settings, digests: Digests | None = None, note: Listener = print_download
) -> ModelSource:
    """Reads only the model's small files, so that bad input is reported before a long download."""
    resolver = FileResolver(digests or Digests(), note)
    the_model = f"the model {settings.model_name}"
    with quiet_hub():
        with load_errors(the_model, ModelProblem.CANNOT_LOAD_MODEL):
            folder, checkpoint = _find_model(settings, resolver)
            family, parts = _read_parts(folder, the_model)
            if checkpoint:
                _check_configs_fit(checkpoint, family, parts)
        if settings.memory == "int8":
            from storyloom.backends.diffusers.loading.int8 import check_int8

            check_int8(family)
        loras = find_loras(settings, family, resolver)
        inversions = _read_inversions(settings, resolver, family, folder, parts)
        if settings.vae:
            with load_errors(f"the VAE {settings.vae}", ModelProblem.CANNOT_LOAD_VAE):
                resolver.folder(settings.vae, ["config.json", "vae/config.json"])
        preset_name = _choose_preset(settings, family, parts, checkpoint)
        preset = None
        if preset_name:
            model, lora_names = _short_names(settings)
            preset = presets.adjust_preset(family.presets[preset_name], [model, *lora_names])
            parts = replace(parts, pipeline={**parts.pipeline, **preset.pipeline})
        if settings.prediction and Feature.PREDICTION_TYPE not in family.features:
            raise _not_for_model(
                "prediction", f"A prediction type has no meaning for {family.name}."
            )
        scheduler = _make_scheduler(settings, parts, preset, checkpoint)
        with load_errors(the_model, ModelProblem.CANNOT_LOAD_MODEL):
            spec = read_spec(family, replace(parts, scheduler=scheduler), preset)
    return ModelSource(
        settings=settings,
        resolver=resolver,
        folder=folder,
        checkpoint=checkpoint,
        family=family,
        preset=preset_name,
        scheduler_config=scheduler,
        spec=spec,
        loras=loras,
        inversions=inversions,
    )


def _not_for_model(setting: str, sentence: str) -> StoryloomError:
    kind = ModelProblem.SETTING_NOT_FOR_MODEL
    return StoryloomError(sentence, kind, at_setting(setting), option=setting)


def read_json(file: Path) -> dict[str, Any]:
    return dict(json.loads(file.read_bytes()))


def _find_model(settings: Settings, resolver: FileResolver) -> tuple[Path, Checkpoint | None]:
    name = settings.model_name
    if settings.revision and not on_hub(name):
        raise _not_for_model("revision", "a revision is only for a model on the hub")
    if not is_one_file(name):
        if settings.config:
            raise _not_for_model("config", "a config is only for a model that is a single file")
        if name in MODEL_FOLDERS:
            return MODEL_FOLDERS[name], None
        return resolver.folder(name, _SMALL_FILES, settings.revision), None
    file = resolver.file(name, settings.revision)
    header = checkpoint_header(file)
    stray = header.lora_keys
    if stray:
        warn(f"{file.name} also holds {len(stray)} of a LoRA's weights, which are not used.")
    width = klein_file.text_width(header.shapes)
    if width:
        klein_file.check_klein(width, short_name(name))
        configs = settings.config or klein_file.klein_repo(width, short_name(name))
    else:
        configs = settings.config or config_repo(header, file.name)
    what = f"the configs for {file.name} from {configs}"
    with load_errors(what, ModelProblem.CANNOT_LOAD_CONFIGS):
        folder = resolver.folder(configs, _SMALL_FILES)
    return folder, Checkpoint(file, header, configs, width)


def _check_configs_fit(checkpoint: Checkpoint, family: Family, parts: Parts) -> None:
    width = parts.denoiser["joint_attention_dim"] if isinstance(family, Klein) else None
    if width != checkpoint.klein_width:
        raise StoryloomError(
            f"the configs in {checkpoint.configs} are for another family or size",
            ModelProblem.WRONG_CONFIGS,
        )


def _read_parts(folder: Path, the_model: str) -> tuple[Family, Parts]:
    index = read_json(_require(folder, "model_index.json"))
    for part, kind in index.items():
        if isinstance(kind, list) and (part == "_class_name" or kind[0] not in _LIBRARIES):
            raise StoryloomError(f"its {part} needs code of its own, which storyloom never runs")
    class_name = index.get("_class_name", "a model that names no pipeline")
    # An LCM pipeline has SD 1.5's components, and SD 1.5's pipeline can embed guidance too.
    family = family_of(class_name.replace("LatentConsistencyModel", "StableDiffusion"))
    vocabularies = {}
    for encoder in family.encoders:
        library = index.get(encoder.component, [None])[0]
        if library or not encoder.optional:
            tokenizer_folder = _require(folder, f"tokenizer{encoder.suffix}")
            vocabularies[encoder] = encoder.read_vocabulary(tokenizer_folder)
    denoiser = read_json(_require(folder, family.denoiser) / "config.json")
    vae = read_json(_require(folder, "vae") / "config.json")
    scheduler = _read_scheduler(_require(folder, "scheduler"), index["scheduler"][1], the_model)
    return family, Parts(vocabularies, index, denoiser, vae, scheduler)


def _read_scheduler(folder: Path, kind: str, the_model: str) -> SchedulerConfig:
    values = read_json(folder / "scheduler_config.json")

    def build() -> Any:
        with quiet(), load_errors(the_model, ModelProblem.CANNOT_LOAD_MODEL):
            import diffusers

            return getattr(diffusers, kind).from_config(dict(values))

    return SchedulerConfig(kind, values, build)


def _choose_preset(
    settings: Settings, family: Family, parts: Parts, checkpoint: Checkpoint | None
) -> str | None:
    """Returns the name of the preset that was asked for, or else of the one that is detected."""
    if settings.preset == "none":
        return None
    if settings.preset:
        if settings.preset not in family.presets:
            choices = listed([*family.presets, "none"])
            sentence = f"{family.name} has no preset {settings.preset}. It has: {choices}."
            raise StoryloomError(sentence, ModelProblem.UNKNOWN_PRESET, at_setting("preset"))
        return settings.preset
    model, loras = _short_names(settings)
    detected = presets.detect_preset(family.presets, model, loras, parts.scheduler.kind)
    if detected:
        return detected
    if checkpoint and checkpoint.klein_width and klein_file.is_base(model):
        return "base"  # The configs may be the distilled model's.
    suggested = presets.suggested_preset(family.presets, model)
    if suggested:
        sentence = f"{model} may be a {suggested} model, but is drawn with no preset."
        warn(sentence, ModelProblem.PRESET_UNCLEAR, at_setting("preset"), preset=suggested)
    return None


def _make_scheduler(
    settings: Settings, parts: Parts, preset: Preset | None, checkpoint: Checkpoint | None
) -> SchedulerConfig:
    options = dict(preset.options) if preset else {}
    header = checkpoint.header if checkpoint else Header({}, {})
    if settings.prediction == "epsilon":
        options["prediction_type"] = "epsilon"
    elif settings.prediction or (checkpoint and predicts_v(header, checkpoint.file.name)):
        options["prediction_type"] = "v_prediction"
        if settings.prediction == "v-zsnr" or "ztsnr" in header.shapes:
            options |= {"rescale_betas_zero_snr": True, "timestep_spacing": "trailing"}
    kind = preset.scheduler if preset else None
    if kind == presets.PLAYGROUND.scheduler and not parts.vae.get("latents_std"):
        sentence = "These are not Playground v2.5's configs."
        raise StoryloomError(sentence, ModelProblem.NOT_PLAYGROUND, at_setting("config"))
    return parts.scheduler.changed(kind, options)


def _read_inversions(
    settings: Settings, resolver: FileResolver, family: Family, folder: Path, parts: Parts
) -> tuple["Inversion", ...]:
    if not settings.embedding:
        return ()
    from storyloom.backends.diffusers.loading import addons

    inversions = []
    for embedding in settings.embedding:
        with load_errors(f"the embedding {embedding.source}", ModelProblem.CANNOT_LOAD_EMBEDDING):
            if Feature.TEXTUAL_INVERSION not in family.features:
                raise StoryloomError(f"storyloom has no textual inversion for {family.name}")
            widths = [
                read_json(folder / encoder.component / "config.json")["hidden_size"]
                for encoder in family.encoders
            ]
            file = resolver.file(embedding.source)
            inversion = addons.read_inversion(file, embedding.word, widths)
            for vocabulary in parts.vocabularies.values():
                addons.add_word(vocabulary, inversion)
        inversions.append(inversion)
    return tuple(inversions)


def _require(folder: Path, name: str) -> Path:
    if not (folder / name).exists():
        raise StoryloomError(f"it has no {name}, so it is not a whole diffusers pipeline")
    return folder / name


def _short_names(settings: Settings) -> tuple[str, list[str]]:
    loras = [short_name(lora.source) for lora in settings.lora or () if lora.weight]
    return short_name(settings.model_name), loras
