"""Loads the weights of a located model and its add-ons, and fits them into memory."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import torch

from storyloom.backends.diffusers.ip_adapter import load_ip_adapter
from storyloom.backends.diffusers.loading import addons, hub, klein_file
from storyloom.backends.diffusers.loading.adapters import RequiredAdapters
from storyloom.backends.diffusers.loading.hub import load_errors
from storyloom.backends.diffusers.loading.int8 import quantise
from storyloom.backends.diffusers.loading.memory import (
    Sizes,
    free_bytes,
    mode_name,
    move_to_device,
    weights_of,
)
from storyloom.backends.diffusers.loading.single_file import check_unscaled, load_bare_unet
from storyloom.backends.diffusers.loading.source import (
    CHOOSE_ANOTHER,
    Checkpoint,
    ModelSource,
    read_json,
)
from storyloom.backends.diffusers.loading.weights import check_complete, load_complete
from storyloom.backends.diffusers.quiet import quiet
from storyloom.backends.diffusers.speed.weights import optimise_weights
from storyloom.errors import StoryloomError, warn
from storyloom.story.locations import is_one_file, on_hub
from storyloom.story.sizes import in_pixels

_CONTROLNET_SHARE = 0.5
_COMPONENT_FILES = ("*.json", "*model{}.safetensors", "*model{}-*.safetensors")


def load(
    source: ModelSource, device: torch.device, dtype: torch.dtype, adapters: RequiredAdapters
) -> tuple[Any, str]:
    """Returns the stock diffusers pipeline and the memory mode that was applied to it."""
    settings = source.settings
    if settings.memory in ("offload", "sequential") and device.type == "cpu":
        raise StoryloomError(f"--memory {settings.memory} needs a GPU. On the CPU, try tiled.")
    free = free_bytes(device)
    with quiet():
        parts = {"scheduler": source.scheduler}
        if settings.vae:
            with load_errors(f"the VAE {settings.vae}"):
                path = _find_vae(source, settings.vae)
                parts["vae"] = addons.load_vae(path, source.family, source.folder, dtype)
        with load_errors(f"the model {settings.model_name}", CHOOSE_ANOTHER):
            if source.checkpoint is None:
                pipe = _from_folder(source, dtype, parts)
            elif source.checkpoint.klein_width:
                pipe = _from_klein_file(source, source.checkpoint, dtype, parts)
            else:
                pipe = _from_file(source, source.checkpoint, dtype, parts)
        if source.preset:
            pipe.register_to_config(**source.family.presets[source.preset].pipeline)
        for inversion in source.inversions:
            addons.add_inversion(pipe, inversion, [e.suffix for e in source.family.encoders])
        for file, weight in source.loras:
            with load_errors(f"the LoRA {file.name}", "Check that it was made for this model."):
                addons.merge_lora(pipe, source.family, file, weight)
        if location := adapters.ip_adapter:
            with load_errors(f"the IP-Adapter {location}", "Choose another with --ip-adapter."):
                load_ip_adapter(pipe, location, source.resolver)
        if settings.compile:
            optimise_weights(pipe, device)
        sizes = sizes_of(source, pipe.components, dtype, adapters)
        memory = sizes.mode(settings.memory, device, free)
        if advice := sizes.advice(settings.memory, device, free):
            warn(advice)
        with load_errors(f"the model {settings.model_name} on {device}"):
            if settings.memory == "int8":
                quantise(pipe.components)
            move_to_device(pipe, device, memory, tiled=sizes.needs_tiles(memory, free))
    return pipe, mode_name(settings.memory, memory)


def sizes_of(
    source: ModelSource,
    components: Mapping[str, Any],
    dtype: torch.dtype,
    adapters: RequiredAdapters,
) -> Sizes:
    family, weights = source.family, weights_of(components, dtype)
    width, height = in_pixels(source.settings.size, source.spec.defaults.size)
    if adapters.has_control:
        weights["controlnet"] = int(_CONTROLNET_SHARE * weights["unet"])
    if family.denoiser == "unet":
        return Sizes(weights, width * height, dtype)
    in_int8, channels = (
        weights_of(components, dtype, int8=True),
        components["transformer"].inner_dim,
    )
    return Sizes(weights, width * height, dtype, in_int8, family.max_references, channels)


def empty_components(source: ModelSource) -> dict[str, Any]:
    """Builds the components from their configs alone, with weights that take no memory."""
    import diffusers
    import transformers

    index, folder, modules = read_json(source.folder / "model_index.json"), source.folder, {}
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

    kind, folder = getattr(diffusers, source.family.pipeline), source.folder
    variant = _pick_variant(folder / source.family.denoiser, [], dtype)
    if remote := on_hub(source.settings.model_name):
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

    commit, kind = source.folder.name, getattr(diffusers, source.family.pipeline)
    listing = source.resolver.listing(repo, commit)
    best = _pick_variant(source.folder / source.family.denoiser, listing, dtype)
    download = partial(kind.download, repo, revision=commit, **parts)
    if hub.cached_files(repo, commit):  # Only with that list can a missing file be noticed.
        with suppress(FileNotFoundError):
            download(variant=best, local_files_only=True)
            return best
    if source.resolver.can_reach(repo, commit):
        with hub.download_bars():
            download(variant=best)
        return best
    download(variant=cached, local_files_only=True)
    return cached


def _from_file(
    source: ModelSource, checkpoint: Checkpoint, dtype: torch.dtype, parts: dict[str, Any]
) -> Any:
    import diffusers

    folder, family = source.folder, source.family
    index = read_json(folder / "model_index.json")
    encoders = [e for e in family.encoders if e.component in _encoder_names(index)]
    prefixes = {e.component: e.checkpoint_prefix for e in encoders} | {"vae": family.vae_prefix}
    for name, prefix in prefixes.items():
        if name not in parts and not checkpoint.header.has(prefix):
            parts[name] = _lacking_component(source, checkpoint, name, dtype)
    if checkpoint.header.is_bare_unet:
        parts["unet"] = load_bare_unet(checkpoint.file, folder, dtype)
    kind = getattr(diffusers, family.pipeline)
    if "feature_extractor" in index:  # Only the safety checker uses it, and single files have none.
        parts["feature_extractor"] = None
    pipe = kind.from_single_file(str(checkpoint.file), config=str(folder), dtype=dtype, **parts)
    for encoder in encoders:
        encoder.after_single_file(getattr(pipe, encoder.component))
    for name in (*prefixes, family.denoiser):
        check_complete(getattr(pipe, name).eval(), f"its {name}")  # diffusers can leave dropout on.
    return pipe


def _from_klein_file(
    source: ModelSource, checkpoint: Checkpoint, dtype: torch.dtype, parts: dict[str, Any]
) -> Any:
    from diffusers import Flux2KleinPipeline

    parts["transformer"] = klein_file.load_transformer(checkpoint.file, source.folder, dtype)
    for name in ("text_encoder", "vae"):
        if name not in parts:
            parts[name] = _lacking_component(source, checkpoint, name, dtype)
    return Flux2KleinPipeline.from_pretrained(source.folder, dtype=dtype, **parts)


def _lacking_component(
    source: ModelSource, checkpoint: Checkpoint, name: str, dtype: torch.dtype
) -> Any:
    advice = "Give --config a folder that has it."
    with load_errors(f"the {name} that {checkpoint.file.name} lacks", advice):
        remote = on_hub(checkpoint.configs)
        listing = source.resolver.listing(remote[0], None) if remote else []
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
    variant = variant if any(file.suffix != ".json" for file in files) else None
    options = {"dtype": dtype, "variant": variant}
    if library == "diffusers":
        return getattr(diffusers, kind).from_pretrained(folder / name, **options)
    return load_complete(getattr(transformers, kind), folder / name, f"its {name}", **options)


def _pick_variant(denoiser: Path, listing: list[str], dtype: torch.dtype) -> str | None:
    """Chooses the smaller fp16 files for half precision, or when they are the only ones."""
    part = denoiser.name
    files = [*listing, *(f"{part}/{file.name}" for file in denoiser.iterdir())]
    pattern = rf"{part}/diffusion_pytorch_model(\.fp16)?(?:-\d+-of-\d+)?\.(?:safetensors|bin)"
    kinds = {match[1] for file in files if (match := re.fullmatch(pattern, file))}
    prefers_fp16 = dtype != torch.float32 or None not in kinds
    return "fp16" if ".fp16" in kinds and prefers_fp16 else None


def _find_vae(source: ModelSource, location: str) -> Path:
    if is_one_file(location):
        return source.resolver.file(location)
    files = ["config.json", "diffusion_pytorch_model.safetensors"]
    return source.resolver.folder(location, [*files, *(f"vae/{file}" for file in files)])
