"""Identifies a checkpoint file from its safetensors header alone."""

import re
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from storyloom.errors import StoryloomError

_DENOISER = re.compile(r"model\.diffusion_model\.|double_blocks\.|joint_blocks\.")


@dataclass(frozen=True)
class Header:
    tensors: dict[str, Tensor]
    """Meta tensors, which have shapes but no values."""
    metadata: dict[str, str]

    @property
    def is_lora(self) -> bool:
        return any("lora" in key for key in self.tensors)

    def has(self, prefix: str) -> bool:
        return any(key.startswith(prefix) for key in self.tensors)


def read_header(file: Path) -> Header:
    try:
        with safe_open(file, "pt") as opened:
            shapes = {key: opened.get_slice(key).get_shape() for key in opened.keys()}  # noqa: SIM118
            tensors = {key: torch.empty(shape, device="meta") for key, shape in shapes.items()}
            return Header(tensors, opened.metadata() or {})
    except SafetensorError:
        raise StoryloomError(
            "it is not a whole .safetensors file. Download it again, or convert it to one"
        ) from None


def checkpoint_header(file: Path) -> Header:
    header = read_header(file)
    if header.is_lora:
        raise StoryloomError("it is a LoRA. Give it to --lora, with the model that it was made for")
    if not any(map(_DENOISER.match, header.tensors)):
        raise StoryloomError("it is not a checkpoint. It may be for --vae or --embedding")
    return header


def config_repo(header: Header, name: str) -> str:
    """Returns the repository whose configs and tokenizers fit the checkpoint."""
    from diffusers.loaders.single_file_utils import fetch_diffusers_config

    repo = str(fetch_diffusers_config(header.tensors)["pretrained_model_name_or_path"])
    # Kontext's weights have the same shapes as dev's.
    return repo.replace("FLUX.1-dev", "FLUX.1-Kontext-dev") if "kontext" in name.lower() else repo


def predicts_v(header: Header, name: str) -> bool:
    stated = header.metadata.get("modelspec.prediction_type") == "v"
    return stated or "v_pred" in header.tensors or bool(re.search(r"v[-_ ]?pred", name, re.I))
