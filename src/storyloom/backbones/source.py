"""Find a model and its add-ons, and read what they are without the model's weights."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from storyloom.backbones import addons, presets, single_file
from storyloom.backbones.card import Parts, read_card
from storyloom.backbones.families import Family, family_of
from storyloom.backbones.hub import explaining
from storyloom.backbones.hub_files import Finder
from storyloom.backbones.presets import Preset
from storyloom.backbones.quiet import quiet
from storyloom.backbones.schedulers import changed
from storyloom.backbones.single_file import Header
from storyloom.builtin import MODEL_FOLDER
from storyloom.conditioning.card import ModelCard
from storyloom.contents import Contents
from storyloom.errors import StoryloomError, listed
from storyloom.story import Settings
from storyloom.story.locations import is_one_file, on_hub

CHOOSE_ANOTHER = "Choose another with --model: a hub id, a folder, a .safetensors file, or builtin."
_SMALL_FILES = (
    "model_index.json",
    "tokenizer*/*.*",
    "scheduler/*.json",
    *(f"{part}/config.json" for part in ("unet", "transformer", "vae", "text_encoder*")),
)
# diffusers imports whatever module a model's index names, so allow only its own.
_LIBRARIES = (None, "diffusers", "transformers", "stable_diffusion")


@dataclass(frozen=True)
class Checkpoint:
    file: Path
    header: Header
    configs: str
    """The location of its configs, and of any parts that it lacks."""


@dataclass(frozen=True)
class ModelSource:
    settings: Settings
    finder: Finder
    folder: Path
    """Holds the configs and tokenizers."""
    checkpoint: Checkpoint | None
    family: Family
    preset: str | None
    scheduler: Any
    card: ModelCard
    loras: tuple[tuple[Path, float], ...]
    inversions: tuple[addons.Inversion, ...]

    @property
    def reading(self) -> str:
        """What was worked out for the settings that may be left out."""
        config, words = self.scheduler.config, [own.word for own in self.inversions]
        pure_noise = config.get("rescale_betas_zero_snr") and "zsnr"
        found = (self.preset, config.get("prediction_type"), pure_noise, *words)
        return " ".join(own for own in found if own) or "plain"


def locate(settings: Settings, contents: Contents | None = None) -> ModelSource:
    """Of the model only small files are read, so that bad input is told before a long download."""
    finder, name = Finder(contents or Contents()), settings.model_name
    with quiet():
        with explaining(f"the model {name}", CHOOSE_ANOTHER):
            folder, checkpoint = _found(settings, finder)
            family, parts = _parts(folder)
        loras = tuple((_lora(own.source, finder), own.weight) for own in settings.lora or ())
        inversions = _inversions(settings, finder, family, folder, parts)
        if settings.vae:
            with explaining(f"the VAE {settings.vae}"):
                finder.folder(settings.vae, ["config.json", "vae/config.json"])
        speeding = [_tail(own.source) for own in settings.lora or () if own.weight]
        preset_name, preset = _preset(settings, family, parts, speeding)
        scheduler = _scheduler(settings, family, parts, preset, checkpoint)
        with explaining(f"the model {name}", CHOOSE_ANOTHER):
            card = read_card(
                family, Parts(parts.tokenizers, parts.denoiser, parts.vae, scheduler), preset
            )
    return ModelSource(
        settings,
        finder,
        folder,
        checkpoint,
        family,
        preset_name,
        scheduler,
        card,
        loras,
        inversions,
    )


def read_json(file: Path) -> dict[str, Any]:
    return dict(json.loads(file.read_bytes()))


def _found(settings: Settings, finder: Finder) -> tuple[Path, Checkpoint | None]:
    name = settings.model_name
    if settings.revision and not on_hub(name):
        raise StoryloomError("--revision is only for a model on the hub")
    if not is_one_file(name):
        if settings.config:
            raise StoryloomError("--config is only for a model that is a single file")
        found = (
            MODEL_FOLDER
            if name == "builtin"
            else finder.folder(name, _SMALL_FILES, settings.revision)
        )
        return found, None
    file = finder.file(name, settings.revision)
    header = single_file.checkpoint_header(file)
    configs = settings.config or single_file.config_repo(header)
    advice = "Offline, give --config a diffusers folder of the same family; it needs no weights."
    with explaining(f"the configs for {file.name} from {configs}", advice):
        return finder.folder(configs, _SMALL_FILES), Checkpoint(file, header, configs)


def _parts(folder: Path) -> tuple[Family, Parts]:
    import diffusers
    from transformers import CLIPTokenizer, T5Tokenizer

    index = read_json(_part(folder, "model_index.json"))
    for part, kind in index.items():
        if isinstance(kind, list) and (part == "_class_name" or kind[0] not in _LIBRARIES):
            raise StoryloomError(f"its {part} needs code of its own, which storyloom never runs")
    named = index.get("_class_name", "a model that names no pipeline")
    # LCM's own pipeline has SD 1.5's parts, and SD 1.5's can embed guidance too.
    family = family_of(named.replace("LatentConsistencyModel", "StableDiffusion"))
    kinds = dict.fromkeys(family.clips, CLIPTokenizer)
    if family.t5 and (
        index.get(f"text_encoder{family.t5}", [None])[0] or not family.t5_is_optional
    ):
        kinds[family.t5] = T5Tokenizer
    tokenizers = {
        s: kind.from_pretrained(_part(folder, f"tokenizer{s}")) for s, kind in kinds.items()
    }
    denoiser, vae = (read_json(_part(folder, p) / "config.json") for p in (family.denoiser, "vae"))
    scheduler = getattr(diffusers, index["scheduler"][1]).from_pretrained(
        _part(folder, "scheduler")
    )
    return family, Parts(tokenizers, denoiser, vae, scheduler)


def _preset(
    settings: Settings, family: Family, parts: Parts, loras: list[str]
) -> tuple[str | None, Preset | None]:
    model, scheduler = _tail(settings.model_name), type(parts.scheduler).__name__
    name = settings.preset or presets.recognised(family.presets, model, loras, scheduler)
    if name in (None, "none"):
        return None, None
    if name not in family.presets:
        choices = listed([*family.presets, "none"])
        raise StoryloomError(f"{family.name} has no preset {name}. --preset can be: {choices}.")
    return name, presets.tuned(family.presets[name], [model, *loras])


def _scheduler(
    settings: Settings,
    family: Family,
    parts: Parts,
    preset: Preset | None,
    checkpoint: Checkpoint | None,
) -> Any:
    options = dict(preset.options) if preset else {}
    header = checkpoint.header if checkpoint else Header({}, {})
    if settings.prediction and family.denoiser != "unet":
        raise StoryloomError(f"--prediction has no meaning for {family.name}.")
    if settings.prediction == "epsilon":
        options["prediction_type"] = "epsilon"
    elif settings.prediction or (
        checkpoint and single_file.predicts_v(header, checkpoint.file.name)
    ):
        options["prediction_type"] = "v_prediction"
        if settings.prediction == "v-zsnr" or "ztsnr" in header.tensors:
            options |= {"rescale_betas_zero_snr": True, "timestep_spacing": "trailing"}
    kind = preset.scheduler if preset else None
    if kind == presets.PLAYGROUND.scheduler and not parts.vae.get("latents_std"):
        raise StoryloomError(
            "These are not Playground v2.5's configs. Change --config, or use --preset none."
        )
    return changed(parts.scheduler, kind, options)


def _lora(location: str, finder: Finder) -> Path:
    with explaining(f"the LoRA {location}"):
        addons.check_lora(file := finder.file(location))
        return file


def _inversions(
    settings: Settings, finder: Finder, family: Family, folder: Path, parts: Parts
) -> tuple[addons.Inversion, ...]:
    found = []
    for own in settings.embedding or ():
        with explaining(f"the embedding {own.source}"):
            if family.t5:
                raise StoryloomError(f"storyloom has no textual inversion for {family.name}")
            configs = (read_json(folder / f"text_encoder{s}/config.json") for s in family.clips)
            widths = [config["hidden_size"] for config in configs]
            found.append(addons.read_inversion(finder.file(own.source), own.word, widths))
            for tokenizer in parts.tokenizers.values():
                addons.add_word(tokenizer, found[-1])
    return tuple(found)


def _part(folder: Path, name: str) -> Path:
    if not (folder / name).exists():
        raise StoryloomError(f"it has no {name}, so it is not a whole diffusers pipeline")
    return folder / name


def _tail(location: str) -> str:
    """A name without the folders above it, which say nothing of what it is."""
    return location if on_hub(location) else Path(location).name
