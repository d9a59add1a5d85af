"""Loads the weights of a located model and its add-ons, and fits them into memory."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any

import torch

from storyloom.backends.diffusers.hardware import read_hardware
from storyloom.backends.diffusers.ip_adapter import load_ip_adapter
from storyloom.backends.diffusers.loading import addons, hub, klein_file
from storyloom.backends.diffusers.loading.adapters import RequiredAdapters
from storyloom.backends.diffusers.loading.budget import OFFLOADING_MODES, Budget, Sizes
from storyloom.backends.diffusers.loading.downloads import Download, missing_weights
from storyloom.backends.diffusers.loading.hub import load_errors
from storyloom.backends.diffusers.loading.int8 import quantise
from storyloom.backends.diffusers.loading.memory import move_to_device, use_tiles, weights_of
from storyloom.backends.diffusers.loading.shortages import check_computer
from storyloom.backends.diffusers.loading.single_file import check_unscaled, load_bare_unet
from storyloom.backends.diffusers.loading.source import Checkpoint, ModelSource, read_json
from storyloom.backends.diffusers.loading.spare_encoder import SpareEncoder, spare_encoder_of
from storyloom.backends.diffusers.loading.weights import check_complete, load_complete
from storyloom.backends.diffusers.quiet import quiet
from storyloom.backends.diffusers.speed.weights import optimise_weights
from storyloom.backends.problems import ModelProblem
from storyloom.builtin import MODEL_FOLDERS
from storyloom.errors import Listener, StoryloomError, at_setting
from storyloom.story.locations import is_one_file, on_hub
from storyloom.story.sizes import in_pixels

_CONTROLNET_SHARE = 0.5
_COMPONENT_FILES = ("*.json", "*model{}.safetensors", "*model{}-*.safetensors")


@dataclass(frozen=True)
class LoadedPipeline:
    pipe: Any
    """The stock diffusers pipeline."""
    budget: Budget
    """How it was fitted into memory."""
    spare_encoder: SpareEncoder | None


def load(
    source: ModelSource,
    device: torch.device,
    dtype: torch.dtype,
    adapters: RequiredAdapters,
    note: Listener,
    keeps_encoder: bool = False,
) -> LoadedPipeline:
    """`note` hears of a download. `keeps_encoder` is for a pipeline that a program will hold."""
    settings = source.settings
    if settings.memory in OFFLOADING_MODES and device.type == "cpu":
        sentence = f"The memory mode {settings.memory} needs a GPU."
        raise StoryloomError(sentence, ModelProblem.OFFLOAD_NEEDS_GPU, at_setting("memory"))
    hardware = read_hardware(device)

    def budget_of(components: Mapping[str, Any]) -> Budget:
        sizes = sizes_of(source, components, dtype, adapters)
        if keeps_encoder:
            sizes = replace(sizes, spare_encoder=None)
        return Budget(sizes, hardware, settings.memory)

    the_model = f"the model {settings.model_name}"
    with quiet():
        if settings.model_name not in MODEL_FOLDERS:
            with load_errors(the_model, ModelProblem.CANNOT_LOAD_MODEL):
                expected = budget_of(empty_components(source))
                download = _download_of(source, dtype)
            check_computer(expected, will_download=download is not None)
            if download:
                note(download.notice())
        pipe = _load_pipeline(source, dtype)
        _add_addons(pipe, source, adapters)
        if settings.compile:
            optimise_weights(pipe, device)
        budget = budget_of(pipe.components)  # which now include an IP-Adapter's
        with load_errors(f"{the_model} on {device}", ModelProblem.CANNOT_LOAD_MODEL):
            if settings.memory == "int8":
                quantise(pipe.components)
            if budget.needs_tiles:
                use_tiles(pipe, budget.whole_pixels or 0)
            move_to_device(pipe, device, budget.mode)
    name = budget.dropped_encoder
    if name is None:
        return LoadedPipeline(pipe, budget, None)
    load_again = partial(_load_encoder_again, source, name, dtype)
    return LoadedPipeline(pipe, budget, SpareEncoder(pipe, name, device, load_again))


def _download_of(source: ModelSource, dtype: torch.dtype) -> Download | None:
    """What must be fetched of the model: all its components, or those that its one file lacks."""
    checkpoint = source.checkpoint
    remote = on_hub(checkpoint.configs if checkpoint else source.settings.model_name)
    if remote is None:
        return None
    repo = remote[0]
    folder = source.folder
    listing = hub.listing(repo, folder.name)
    variant = _pick_variant(folder / source.family.denoiser, listing, dtype)
    if checkpoint:
        components = _lacking_names(source, checkpoint)
    else:
        components = list(read_json(folder / "model_index.json"))
    if source.settings.vae and "vae" in components:
        components.remove("vae")
    return missing_weights(repo, folder, components, variant)


def _load_encoder_again(source: ModelSource, name: str, dtype: torch.dtype) -> Any:
    what = f"the model {source.settings.model_name}"
    with quiet(), load_errors(what, ModelProblem.CANNOT_LOAD_MODEL):
        if source.checkpoint:
            encoder = _lacking_component(source, source.checkpoint, name, dtype)
        else:
            variant = _pick_variant(source.folder / source.family.denoiser, [], dtype)
            encoder = _load_component(source.folder, name, dtype, variant)
        if source.settings.memory == "int8":
            quantise({name: encoder})
    return encoder


def _load_pipeline(source: ModelSource, dtype: torch.dtype) -> Any:
    import diffusers

    settings = source.settings
    parts: dict[str, Any] = {"scheduler": source.scheduler}
    if "add_watermarker" in signature(getattr(diffusers, source.family.pipeline)).parameters:
        parts["add_watermarker"] = False  # By default it depends on what else is installed.
    if settings.vae:
        with load_errors(f"the VAE {settings.vae}", ModelProblem.CANNOT_LOAD_VAE):
            path = _find_vae(source, settings.vae)
            parts["vae"] = addons.load_vae(path, source.family, source.folder, dtype)
    with load_errors(f"the model {settings.model_name}", ModelProblem.CANNOT_LOAD_MODEL):
        if source.checkpoint is None:
            pipe = _from_folder(source, dtype, parts)
        elif source.checkpoint.klein_width:
            pipe = _from_klein_file(source, source.checkpoint, dtype, parts)
        else:
            pipe = _from_file(source, source.checkpoint, dtype, parts)
    if source.preset:
        pipe.register_to_config(**source.family.presets[source.preset].pipeline)
    return pipe


def _add_addons(pipe: Any, source: ModelSource, adapters: RequiredAdapters) -> None:
    suffixes = [encoder.suffix for encoder in source.family.encoders]
    for inversion in source.inversions:
        addons.add_inversion(pipe, inversion, suffixes)
    for file, weight in source.loras:
        with load_errors(f"the LoRA {file.name}", ModelProblem.CANNOT_LOAD_LORA):
            addons.merge_lora(pipe, source.family, file, weight)
    location = adapters.ip_adapter
    if location:
        with load_errors(f"the IP-Adapter {location}", ModelProblem.CANNOT_LOAD_IP_ADAPTER):
            load_ip_adapter(pipe, location, source.resolver)


def sizes_of(
    source: ModelSource,
    components: Mapping[str, Any],
    dtype: torch.dtype,
    adapters: RequiredAdapters,
) -> Sizes:
    family = source.family
    weights = weights_of(components, dtype)
    width, height = in_pixels(source.settings.size, source.spec.capabilities.size)
    if adapters.has_control:
        weights["controlnet"] = int(_CONTROLNET_SHARE * weights["unet"])
    if family.denoiser == "unet":
        return Sizes(weights, width * height, dtype)
    references = None
    if family.max_references:
        references = family.max_references if adapters.references is None else adapters.references
    return Sizes(
        weights,
        width * height,
        dtype,
        int8_weights=weights_of(components, dtype, int8=True),
        channels=components["transformer"].inner_dim,
        references=references,
        spare_encoder=spare_encoder_of(source),
    )


def empty_components(source: ModelSource) -> dict[str, Any]:
    """Builds the components from their configs alone, with weights that take no memory."""
    import diffusers
    import transformers

    folder = source.folder
    index = read_json(folder / "model_index.json")
    modules = {}
    with quiet(), torch.device("meta"):
        for name in (source.family.denoiser, "vae"):
            kind = getattr(diffusers, index[name][1])
            modules[name] = kind.from_config(kind.load_config(folder / name))
        for name in _encoder_names(index):
            kind = getattr(transformers, index[name][1])
            modules[name] = kind(kind.config_class.from_pretrained(folder / name))
    return modules


def _from_folder(source: ModelSource, dtype: torch.dtype, parts: dict[str, Any]) -> Any:
    import diffusers

    kind = getattr(diffusers, source.family.pipeline)
    folder = source.folder
    variant = _pick_variant(folder / source.family.denoiser, [], dtype)
    remote = on_hub(source.settings.model_name)
    if remote:
        variant = _download_weights(source, remote[0], dtype, parts, variant)
    names = _encoder_names(read_json(folder / "model_index.json"))
    for name in (source.family.denoiser, *names):
        check_unscaled(folder / name)
    encoders = {name: _load_component(folder, name, dtype, variant) for name in names}
    return kind.from_pretrained(folder, dtype=dtype, variant=variant, **encoders, **parts)


def _download_weights(
    source: ModelSource, repo: str, dtype: torch.dtype, parts: dict[str, Any], cached: str | None
) -> str | None:
    """Returns the variant to load. Without the hub, the `cached` one does as well as the best."""
    import diffusers

    commit = source.folder.name
    kind = getattr(diffusers, source.family.pipeline)
    listing = hub.listing(repo, commit)
    best = _pick_variant(source.folder / source.family.denoiser, listing, dtype)
    download = partial(kind.download, repo, revision=commit, **parts)
    with suppress(FileNotFoundError):
        download(variant=best, local_files_only=True)
        return best
    try:
        with hub.download_bars():
            download(variant=best)
    except Exception as error:  # diffusers wraps only some of the hub's errors.
        if not hub.is_offline(error):
            raise
        download(variant=cached, local_files_only=True)
        return cached
    return best


def _from_file(
    source: ModelSource, checkpoint: Checkpoint, dtype: torch.dtype, parts: dict[str, Any]
) -> Any:
    import diffusers

    folder = source.folder
    family = source.family
    index = read_json(folder / "model_index.json")
    names = _encoder_names(index)
    encoders = [encoder for encoder in family.encoders if encoder.component in names]
    _add_lacking(source, checkpoint, dtype, parts)
    if checkpoint.header.is_bare_unet:
        parts["unet"] = load_bare_unet(checkpoint.file, folder, dtype)
    kind = getattr(diffusers, family.pipeline)
    if "feature_extractor" in index:  # Only the safety checker uses it, and single files have none.
        parts["feature_extractor"] = None
    pipe = kind.from_single_file(str(checkpoint.file), config=str(folder), dtype=dtype, **parts)
    for encoder in encoders:
        encoder.after_single_file(getattr(pipe, encoder.component))
    for name in (*names, "vae", family.denoiser):
        check_complete(getattr(pipe, name).eval(), f"its {name}")  # diffusers can leave dropout on.
    return pipe


def _from_klein_file(
    source: ModelSource, checkpoint: Checkpoint, dtype: torch.dtype, parts: dict[str, Any]
) -> Any:
    from diffusers import Flux2KleinPipeline

    parts["transformer"] = klein_file.load_transformer(checkpoint.file, source.folder, dtype)
    _add_lacking(source, checkpoint, dtype, parts)
    return Flux2KleinPipeline.from_pretrained(source.folder, dtype=dtype, **parts)


def _lacking_names(source: ModelSource, checkpoint: Checkpoint) -> list[str]:
    """The components that are not read from a single file."""
    if checkpoint.klein_width:
        return ["text_encoder", "vae"]
    names = _encoder_names(read_json(source.folder / "model_index.json"))
    encoders = [encoder for encoder in source.family.encoders if encoder.component in names]
    prefixes = {encoder.component: encoder.checkpoint_prefix for encoder in encoders}
    prefixes["vae"] = source.family.vae_prefix
    return [name for name, prefix in prefixes.items() if not checkpoint.header.has(prefix)]


def _add_lacking(
    source: ModelSource, checkpoint: Checkpoint, dtype: torch.dtype, parts: dict[str, Any]
) -> None:
    for name in _lacking_names(source, checkpoint):
        if name not in parts:
            parts[name] = _lacking_component(source, checkpoint, name, dtype)


def _lacking_component(
    source: ModelSource, checkpoint: Checkpoint, name: str, dtype: torch.dtype
) -> Any:
    what = f"the {name} that {checkpoint.file.name} lacks"
    with load_errors(what, ModelProblem.CANNOT_LOAD_COMPONENT):
        remote = on_hub(checkpoint.configs)
        listing = hub.listing(remote[0], None) if remote else []
        has_fp16 = any(file.startswith(f"{name}/") and ".fp16." in file for file in listing)
        variant = ".fp16" if has_fp16 and dtype != torch.float32 else ""
        files = [f"{name}/{pattern.format(variant)}" for pattern in _COMPONENT_FILES]
        fallback = source.resolver.folder(checkpoint.configs, files)
        return _load_component(fallback, name, dtype, "fp16")


def _encoder_names(index: dict[str, Any]) -> list[str]:
    return [name for name, kind in index.items() if name.startswith("text_encoder") and kind[0]]


def _load_component(folder: Path, name: str, dtype: torch.dtype, variant: str | None) -> Any:
    import diffusers
    import transformers

    library, kind = read_json(folder / "model_index.json")[name]
    files = (folder / name).glob(f"*.{variant}*")
    if all(file.suffix == ".json" for file in files):
        variant = None
    options = {"dtype": dtype, "variant": variant}
    if library == "diffusers":
        return getattr(diffusers, kind).from_pretrained(folder / name, **options)
    return load_complete(getattr(transformers, kind), folder / name, f"its {name}", **options)


def _pick_variant(denoiser: Path, listing: list[str], dtype: torch.dtype) -> str | None:
    """Chooses the smaller fp16 files for half precision, or when they are the only ones."""
    part = denoiser.name
    files = [*listing, *(f"{part}/{file.name}" for file in denoiser.iterdir())]
    pattern = rf"{part}/diffusion_pytorch_model(\.fp16)?(?:-\d+-of-\d+)?\.(?:safetensors|bin)"
    weights = [file for file in files if re.fullmatch(pattern, file)]
    has_fp16 = any(".fp16" in file for file in weights)
    has_full = any(".fp16" not in file for file in weights)
    if has_fp16 and (dtype != torch.float32 or not has_full):
        return "fp16"
    return None


def _find_vae(source: ModelSource, location: str) -> Path:
    if is_one_file(location):
        return source.resolver.file(location)
    files = ["config.json", "diffusion_pytorch_model.safetensors"]
    return source.resolver.folder(location, [*files, *(f"vae/{file}" for file in files)])
