"""Reads FLUX.2 klein's transformer and VAE from single files, which diffusers does only in part."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from storyloom.backends.diffusers.loading.single_file import is_lora_key
from storyloom.backends.diffusers.loading.weights import check_complete
from storyloom.backends.problems import ModelProblem
from storyloom.errors import StoryloomError, warn

if TYPE_CHECKING:
    import torch

_PREFIX = "model.diffusion_model."
# Each size of FLUX.2 has a text encoder of another width.
_KLEIN_SIZES = {7680: "4B", 12288: "9B"}
_DEV_WIDTH = 15360


def text_width(shapes: dict[str, list[int]]) -> int | None:
    """The width of the text rows that a FLUX.2 checkpoint reads, or None for any other file."""
    shapes = _without_prefix(shapes)
    is_flux2 = {"single_stream_modulation.lin.weight", "txt_in.weight"} <= shapes.keys()
    return shapes["txt_in.weight"][1] if is_flux2 else None


def check_klein(width: int, name: str) -> None:
    """Refuses the FLUX.2 checkpoints that klein's pipeline would draw wrongly with."""
    if width == _DEV_WIDTH:
        raise StoryloomError("it is FLUX.2 dev. Of FLUX.2, storyloom draws only with klein")
    if _has_word(name, "kv"):
        raise StoryloomError("by its name it is klein KV, which needs a pipeline of its own")


def is_base(name: str) -> bool:
    """Only its name tells a base model's file from a distilled one's."""
    return _has_word(name, "base")


def klein_repo(width: int, name: str) -> str:
    if width not in _KLEIN_SIZES:
        raise StoryloomError("it is neither klein 4B nor 9B", ModelProblem.UNKNOWN_KLEIN_SIZE)
    size = _KLEIN_SIZES[width]
    if is_base(name):
        return f"black-forest-labs/FLUX.2-klein-base-{size}"
    return f"black-forest-labs/FLUX.2-klein-{size}"


def load_transformer(file: Path, configs: Path, dtype: "torch.dtype") -> Any:
    from diffusers import Flux2Transformer2DModel
    from safetensors.torch import load_file

    weights = _without_prefix(load_file(file))  # diffusers cannot read FLUX.2 with the prefix
    weights = {key: value for key, value in weights.items() if not is_lora_key(key)}
    if any(key.startswith(("text_encoders.", "vae.")) for key in weights):
        warn(f"Only the transformer of {file.name} is used, and not its text encoder or VAE.")
    options = {"config": str(configs), "subfolder": "transformer", "dtype": dtype}
    model = Flux2Transformer2DModel.from_single_file(weights, **options)
    return check_complete(model, "its transformer")


def load_vae(file: Path, configs: Path, dtype: "torch.dtype") -> Any:
    """Reads a file that has diffusers' names for the weights, or the makers'."""
    from diffusers import AutoencoderKLFlux2
    from diffusers.loaders.single_file_utils import convert_ldm_vae_checkpoint
    from safetensors.torch import load_file

    vae = AutoencoderKLFlux2.from_config(AutoencoderKLFlux2.load_config(configs / "vae"))
    weights = {}
    for key, value in load_file(file).items():
        # The makers keep these two layers inside the encoder and the decoder.
        weights[re.sub(r"^\w+\.(?=\w*quant_conv)", "", key)] = value
    if "bn.running_mean" not in weights:
        raise StoryloomError("it is for another family of model")
    if "decoder.norm_out.weight" in weights:
        statistics = {key: value for key, value in weights.items() if key.startswith("bn.")}
        weights = convert_ldm_vae_checkpoint(weights, vae.config) | statistics
    missing = vae.load_state_dict(weights, strict=False).missing_keys
    if missing:
        raise StoryloomError(f"it lacks {len(missing)} of its weights")
    return vae.to(dtype).eval()


def _without_prefix(tensors: dict[str, Any]) -> dict[str, Any]:
    return {key.removeprefix(_PREFIX): value for key, value in tensors.items()}


def _has_word(name: str, word: str) -> bool:
    """A capital letter also starts a word, as in flux2KleinBase4B."""
    return word in map(str.lower, re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name))
