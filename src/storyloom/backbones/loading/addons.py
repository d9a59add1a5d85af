"""Put LoRAs, textual inversions and another VAE into a pipeline."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from storyloom.backbones.loading.single_file import read_header
from storyloom.backbones.loading.weights import check_complete
from storyloom.errors import StoryloomError, excerpt, warn

_UP = r"(.+)\.(?:lora[._]up|lora_B)\.weight"


def check_lora(file: Path) -> None:
    if file.suffix != ".safetensors":
        return
    header = read_header(file)
    if not header.is_lora or any(".hada_" in key or ".lokr_" in key for key in header.tensors):
        raise StoryloomError(
            "it is not a plain LoRA. It may be a checkpoint, an embedding or a LyCORIS"
        )
    if any("dora_scale" in key for key in header.tensors):
        warn(f"{file.name} is a DoRA. diffusers reads it as a plain LoRA, so its look will differ.")


def merge_lora(pipe: Any, file: Path, weight: float) -> None:
    """Into the weights, so that drawing costs no more and every later edit sees it."""
    weights = _read(file)
    # diffusers loses an alpha that differs from layer to layer, so alphas are applied here.
    stated = file.suffix == ".safetensors" and "lora_adapter_metadata" in read_header(file).metadata
    if stated:
        pipe.load_lora_weights(file.parent, weight_name=file.name, adapter_name="own")
    else:
        pipe.load_lora_weights(_with_alphas_applied(weights), adapter_name="own")
    parts = [name for name, loaded in pipe.get_list_adapters().items() if "own" in loaded]
    if not parts:  # diffusers only logs this
        raise StoryloomError(
            "none of its weights fit. It is for another family, or diffusers cannot read its form"
        )
    layers = [m for part in parts for m in getattr(pipe, part).modules() if hasattr(m, "lora_A")]
    for layer in () if stated else layers:
        layer.scaling["own"] = 1.0
    offered = sum(bool(re.fullmatch(_UP, key)) for key, up in weights.items() if up.any())
    if (used := sum(bool(layer.lora_B["own"].weight.any()) for layer in layers)) < offered:
        warn(f"Only {used} of the {offered} layers of {file.name} change this model.")
    pipe.fuse_lora(components=parts, lora_scale=weight, safe_fusing=True)
    pipe.unload_lora_weights()


def _with_alphas_applied(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    applied = dict(weights)
    for key, up in weights.items():
        match = re.fullmatch(_UP, key)
        if match and (alpha := f"{match[1]}.alpha") in weights:
            applied[key] = up.float() * float(weights[alpha]) / up.shape[1]
            applied[alpha] = torch.tensor(float(up.shape[1]))
    return applied


def _read(file: Path) -> Any:
    if file.suffix == ".safetensors":
        return load_file(file)
    return torch.load(file, "cpu", weights_only=True)


@dataclass(frozen=True)
class Inversion:
    word: str
    """In lower case, or diffusers would use only its first vector."""
    vectors: tuple[Tensor, ...]
    """For each CLIP, a row for each of the word's tokens."""

    @property
    def tokens(self) -> list[str]:
        """As diffusers names them."""
        return [self.word, *(f"{self.word}_{k}" for k in range(1, len(self.vectors[0])))]


def read_inversion(file: Path, word: str | None, widths: list[int]) -> Inversion:
    """In the layout of diffusers, A1111 or kohya."""
    data = _read(file)
    data = data.get("string_to_param", data)
    found = [data[key] for key in ("clip_l", "clip_g") if key in data] or list(data.values())
    vectors = tuple(
        own.detach().reshape(-1, own.shape[-1])
        for own in found
        if isinstance(own, Tensor) and own.ndim
    )
    if [own.shape[1:] for own in vectors] != [(width,) for width in widths]:
        raise StoryloomError("it is not a textual inversion for this family of model")
    trained = next((key for key in data if key.startswith("<")), file.stem.replace(" ", "_"))
    return Inversion((word or trained).lower(), vectors)


def add_word(tokenizer: Any, inversion: Inversion) -> None:
    if {inversion.word, f"{inversion.word}</w>"} & tokenizer.get_vocab().keys():
        raise StoryloomError(
            f"{excerpt(inversion.word)} is already a word. Give it another, as in FILE:<my-word>"
        )
    tokenizer.add_tokens(inversion.tokens)


def add_inversion(pipe: Any, inversion: Inversion, suffixes: list[str]) -> None:
    for suffix, vectors in zip(suffixes, inversion.vectors, strict=True):
        parts = {part: getattr(pipe, part + suffix) for part in ("tokenizer", "text_encoder")}
        pipe.load_textual_inversion({inversion.word: vectors}, **parts)
        # With SDXL's config, CLIP takes the highest id for the end token, and that is now ours.
        encoder = getattr(parts["text_encoder"], "text_model", parts["text_encoder"])
        encoder.eos_token_id = parts["tokenizer"].eos_token_id


def load_vae(found: Path, configs: Path, dtype: torch.dtype) -> Any:
    """A file is read with the config of the model's own VAE."""
    from diffusers import AutoencoderKL

    if found.is_file():
        vae = AutoencoderKL.from_single_file(
            str(found), config=str(configs), subfolder="vae", dtype=dtype
        )
    else:
        vae = AutoencoderKL.from_pretrained(
            found / "vae" if (found / "vae").is_dir() else found, dtype=dtype
        )
    own = AutoencoderKL.load_config(configs / "vae")
    scales = (vae.config.scaling_factor, own.get("scaling_factor", vae.config.scaling_factor))
    # Playground has SDXL's VAE, and scales its latents in a way of its own.
    foreign = abs(scales[0] - scales[1]) > 1e-3 and not own.get("latents_std")
    if foreign or vae.config.latent_channels != own["latent_channels"]:
        raise StoryloomError("it is for another family of model")
    scaling = ("scaling_factor", "shift_factor", "latents_mean", "latents_std")
    vae.register_to_config(**{name: own[name] for name in scaling if name in own})
    return check_complete(vae, "it")
