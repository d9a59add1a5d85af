"""Loads LoRAs, textual inversions and a replacement VAE into a pipeline."""

import re
from dataclasses import dataclass
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import ParameterDict

from storyloom.backends.addon_problems import AddonProblem
from storyloom.backends.diffusers.families import Family
from storyloom.backends.diffusers.loading import klein_file, lycoris
from storyloom.backends.diffusers.loading.single_file import check_unscaled, read_header
from storyloom.backends.diffusers.loading.weights import check_complete
from storyloom.backends.diffusers.text.vocabulary import Vocabulary
from storyloom.errors import StoryloomError, excerpt

_UP_WEIGHT = r"(.+)\.(?:lora[._]up|lora_B)\.weight"
_ADAPTER = "merging"
_NO_FIT = "none of its weights fit. It is for another family, or in a form that cannot be read"
_FLUX2_VAE = "AutoencoderKLFlux2"


def merge_lora(pipe: Any, family: Family, file: Path, weight: float) -> None:
    """Fuses a LoRA into the weights, so that it costs no time and every later patch sees it."""
    weights = _read(file)
    tensors = (value for value in weights.values() if isinstance(value, Tensor))
    if not all(tensor.float().isfinite().all() for tensor in tensors):
        raise StoryloomError("some of its weights are NaN or infinite")
    if lycoris.is_lycoris(weights):
        used, in_file = lycoris.merge(pipe, weights, weight)
        if not used:
            raise StoryloomError(_NO_FIT)
    else:
        used, in_file = _merge_plain(pipe, family, file, weights, weight)
    if used < in_file:
        raise StoryloomError(
            f"only {used} of its {in_file} layers fit this model", AddonProblem.LORA_NOT_READ_WHOLE
        )


def _merge_plain(
    pipe: Any, family: Family, file: Path, weights: dict[str, Tensor], weight: float
) -> tuple[int, int]:
    """Returns how many of the file's layers change the model, and how many the file has."""
    is_safetensors = file.suffix == ".safetensors"
    # diffusers loses an alpha that differs from layer to layer, so alphas are applied here.
    has_metadata = is_safetensors and "lora_adapter_metadata" in read_header(file).metadata
    if has_metadata:
        pipe.load_lora_weights(file.parent, weight_name=file.name, adapter_name=_ADAPTER)
    else:
        readable = family.readable_lora(_with_alphas_applied(weights))
        pipe.load_lora_weights(readable, adapter_name=_ADAPTER)
    parts = [name for name, loaded in pipe.get_list_adapters().items() if _ADAPTER in loaded]
    if not parts:  # diffusers only logs this failure.
        raise StoryloomError(_NO_FIT)
    layers = []
    for part in parts:
        layers += [module for module in getattr(pipe, part).modules() if hasattr(module, "lora_A")]
    if not has_metadata:
        for layer in layers:
            layer.scaling[_ADAPTER] = 1.0
    in_file = [key for key, up in weights.items() if up.any() and re.fullmatch(_UP_WEIGHT, key)]
    used = [layer for layer in layers if layer.lora_B[_ADAPTER].weight.any()]
    if len(used) < len(in_file) and not has_metadata:
        # diffusers drops layers of some files without a word. They may still fit by their names.
        pipe.unload_lora_weights()
        by_name, _ = lycoris.merge(pipe, weights, weight)
        return by_name, len(in_file)
    for layer in layers:
        # Some checkpoints have NaN in CLIP's last layer, which SDXL does not use.
        if not layer.get_base_layer().weight.isfinite().all():
            layer.delete_adapter(_ADAPTER)
    if any("lora_magnitude_vector" in key for key in weights):
        _fuse_dora(pipe, parts, layers, weight)
    else:
        pipe.fuse_lora(components=parts, lora_scale=weight, safe_fusing=True)
    pipe.unload_lora_weights()
    return len(used), len(in_file)


def _fuse_dora(pipe: Any, parts: list[str], layers: list[Any], weight: float) -> None:
    """peft would give the magnitudes in full at any weight, even at 0."""
    originals = [layer.get_base_layer().weight.detach().clone() for layer in layers]
    pipe.fuse_lora(components=parts, safe_fusing=True)
    for layer, original in zip(layers, originals, strict=True):
        fused = layer.get_base_layer().weight
        fused.data = original.lerp(fused.data, weight)


def _with_alphas_applied(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    applied = dict(weights)
    for key, up in weights.items():
        match = re.fullmatch(_UP_WEIGHT, key)
        if not match:
            continue
        alpha = f"{match[1]}.alpha"
        if alpha in weights:
            applied[key] = up.float() * float(weights[alpha]) / up.shape[1]
            applied[alpha] = torch.tensor(float(up.shape[1]))
    return applied


def _read(file: Path) -> Any:
    if file.suffix == ".safetensors":
        return load_file(file)
    try:
        with torch.serialization.safe_globals([ParameterDict]):  # Early embeddings hold one.
            return torch.load(file, "cpu", weights_only=True)
    except (UnpicklingError, EOFError, RuntimeError):
        raise StoryloomError(
            "it is damaged, or holds more than weights and so could run code. "
            "Use a .safetensors copy of it"
        ) from None


@dataclass(frozen=True)
class Inversion:
    word: str
    """The trigger word, in lower case because diffusers otherwise uses only its first vector."""
    vectors: tuple[Tensor, ...]
    """One tensor for each CLIP encoder, with a row for each of the word's tokens."""

    @property
    def tokens(self) -> list[str]:
        """The word's tokens, named as diffusers names them."""
        return [self.word, *(f"{self.word}_{k}" for k in range(1, len(self.vectors[0])))]


def read_inversion(file: Path, word: str | None, widths: list[int]) -> Inversion:
    """Reads a textual inversion saved in the layout of diffusers, A1111 or kohya."""
    data = _read(file)
    if not isinstance(data, dict):
        data = {"": data}
    data = data.get("string_to_param", data)
    if isinstance(data, ParameterDict):  # One saved by an older torch cannot list its own keys.
        data = data._parameters
    values = [data[key] for key in ("clip_l", "clip_g") if key in data] or list(data.values())
    tensors = (value for value in values if isinstance(value, Tensor) and value.ndim)
    vectors = tuple(tensor.detach().reshape(-1, tensor.shape[-1]) for tensor in tensors)
    if [rows.shape[1:] for rows in vectors] != [(width,) for width in widths]:
        raise StoryloomError("it is not a textual inversion for this family of model")
    trained = next((key for key in data if key.startswith("<")), file.stem.replace(" ", "_"))
    return Inversion((word or trained).lower(), vectors)


def add_word(vocabulary: Vocabulary, inversion: Inversion) -> None:
    tokenizer = vocabulary.backend
    if {inversion.word, f"{inversion.word}</w>"} & tokenizer.get_vocab().keys():
        raise StoryloomError(
            f"{excerpt(inversion.word)} is already a word. Give it another, as in FILE:<my-word>"
        )
    tokenizer.add_tokens(inversion.tokens)


def add_inversion(pipe: Any, inversion: Inversion, suffixes: list[str]) -> None:
    for suffix, vectors in zip(suffixes, inversion.vectors, strict=True):
        tokenizer = getattr(pipe, f"tokenizer{suffix}")
        encoder = getattr(pipe, f"text_encoder{suffix}")
        pipe.load_textual_inversion(
            {inversion.word: vectors}, tokenizer=tokenizer, text_encoder=encoder
        )
        # With SDXL's config, CLIP takes the highest id for the end token, but a new word has it.
        text_model = getattr(encoder, "text_model", encoder)
        text_model.eos_token_id = tokenizer.eos_token_id


def load_vae(path: Path, family: Family, configs: Path, dtype: torch.dtype) -> Any:
    """Loads a VAE from a folder, or from a single file with the config of the model's VAE."""
    import diffusers

    kind = getattr(diffusers, family.vae_class)
    is_flux2 = family.vae_class == _FLUX2_VAE
    folder = path / "vae" if (path / "vae").is_dir() else path
    check_unscaled(folder)
    if path.is_file() and is_flux2:
        return klein_file.load_vae(path, configs, dtype)
    if path.is_file():
        options = {"config": str(configs), "subfolder": "vae"}
        vae = kind.from_single_file(str(path), dtype=dtype, **options)
    else:
        if (kind.load_config(folder).get("_class_name") == _FLUX2_VAE) != is_flux2:
            raise StoryloomError("it is for another family of model")
        vae = kind.from_pretrained(folder, dtype=dtype)
    original = kind.load_config(configs / "vae")
    factor = vae.config.get("scaling_factor", 1)
    original_factor = original.get("scaling_factor", factor)
    # Playground uses SDXL's VAE with different latent scaling, so its factor may differ.
    mismatched = abs(factor - original_factor) > 1e-3 and not original.get("latents_std")
    if mismatched or vae.config.latent_channels != original["latent_channels"]:
        raise StoryloomError("it is for another family of model")
    scaling = ("scaling_factor", "shift_factor", "latents_mean", "latents_std")
    vae.register_to_config(**{name: original[name] for name in scaling if name in original})
    return check_complete(vae, "it")
