"""Loads the weights of a located model and its add-ons, and fits them into memory."""

import re
from pathlib import Path
from typing import Any

import torch

from storyloom.backbones.ip_adapter import load_ip_adapter
from storyloom.backbones.loading import addons, hub
from storyloom.backbones.loading.adapters import RequiredAdapters
from storyloom.backbones.loading.hub import load_errors
from storyloom.backbones.loading.memory import choose_memory, free_bytes, move_to_device, weights_of
from storyloom.backbones.loading.source import CHOOSE_ANOTHER, Checkpoint, ModelSource, read_json
from storyloom.backbones.loading.weights import check_complete, load_complete
from storyloom.backbones.quiet import quiet
from storyloom.backbones.speed.weights import optimise_weights
from storyloom.errors import StoryloomError
from storyloom.story.locations import is_one_file, on_hub

_CONTROLNET_SHARE = 0.5
_COMPONENT_FILES = ("*.json", "*model.safetensors", "*model-*.safetensors")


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
                parts["vae"] = addons.load_vae(path, source.folder, dtype)
        with load_errors(f"the model {settings.model_name}", CHOOSE_ANOTHER):
            if source.checkpoint:
                pipe = _from_file(source, source.checkpoint, dtype, parts)
            else:
                pipe = _from_folder(source, dtype, parts)
        for inversion in source.inversions:
            addons.add_inversion(pipe, inversion, [e.suffix for e in source.family.encoders])
        for file, weight in source.loras:
            with load_errors(f"the LoRA {file.name}", "Check that it was made for this model."):
                addons.merge_lora(pipe, file, weight)
        if location := adapters.ip_adapter:
            with load_errors(f"the IP-Adapter {location}", "Choose another with --ip-adapter."):
                load_ip_adapter(pipe, location, source.resolver)
        if settings.compile:
            optimise_weights(pipe, device)
        weights = weights_of(pipe.components, dtype)
        memory = memory_for(source, weights, device, dtype, free, adapters)
        with load_errors(f"the model {settings.model_name} on {device}"):
            move_to_device(pipe, device, memory)
    return pipe, memory


def memory_for(
    source: ModelSource,
    weights: dict[str, int],
    device: torch.device,
    dtype: torch.dtype,
    free: int,
    adapters: RequiredAdapters,
) -> str:
    if source.settings.memory not in (None, "auto"):
        return str(source.settings.memory)
    width, height = source.settings.size or source.spec.defaults.size
    if adapters.has_control:
        weights = weights | {"controlnet": int(_CONTROLNET_SHARE * weights["unet"])}
    return choose_memory(weights, width * height, dtype, device, free)


def planned_weights(source: ModelSource, dtype: torch.dtype) -> dict[str, int]:
    """Returns the bytes that each component's weights will take, from its config alone."""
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
    return weights_of(modules, dtype)


def _from_folder(source: ModelSource, dtype: torch.dtype, parts: dict[str, Any]) -> Any:
    import diffusers

    kind, folder = getattr(diffusers, source.family.pipeline), source.folder
    remote = on_hub(source.settings.model_name)
    listing = hub.remote_files(remote[0], folder.name) if remote else []
    variant = _pick_variant(folder / source.family.denoiser, listing, dtype)
    if remote:
        with hub.download_bars():  # A snapshot's folder is named after its commit.
            folder = Path(kind.download(remote[0], revision=folder.name, variant=variant, **parts))
    names = _encoder_names(read_json(folder / "model_index.json"))
    encoders = {name: _load_component(folder, name, dtype, variant) for name in names}
    return kind.from_pretrained(folder, dtype=dtype, variant=variant, **encoders, **parts)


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
            advice = "Give --config a folder that has it."
            with load_errors(f"the {name} that {checkpoint.file.name} lacks", advice):
                files = [f"{name}/{f}" for f in _COMPONENT_FILES]
                fallback = source.resolver.folder(checkpoint.configs, files)
                parts[name] = _load_component(fallback, name, dtype, "fp16")
    kind = getattr(diffusers, family.pipeline)
    if "feature_extractor" in index:  # Only the safety checker uses it, and single files have none.
        parts["feature_extractor"] = None
    pipe = kind.from_single_file(str(checkpoint.file), config=str(folder), dtype=dtype, **parts)
    for encoder in encoders:
        encoder.after_single_file(getattr(pipe, encoder.component))
    for name in (*prefixes, family.denoiser):
        check_complete(getattr(pipe, name).eval(), f"its {name}")  # diffusers can leave dropout on.
    return pipe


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
