"""Identifies a checkpoint file from its safetensors header, and reads one that is only a UNet."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import SafetensorError, safe_open

from storyloom.backends.diffusers.quiet import quiet
from storyloom.backends.problems import ModelProblem
from storyloom.errors import StoryloomError

if TYPE_CHECKING:
    import torch

_PREFIX = "model.diffusion_model."
_DENOISER = re.compile(r"model\.diffusion_model\.|double_blocks\.|joint_blocks\.")
_UNET_DECODER = re.compile(r"output_blocks\.|up_blocks\.")  # A ControlNet has only the encoder.
_ADAPTER = re.compile(r"lora|\.(?:hada_|lokr_|alpha$|diff(?:_b)?$)")
_SCALE = re.compile(r"(?:^|\.)(scaled_fp8|scale_weight|weight_scale|comfy_quant|quant_state)")


@dataclass(frozen=True)
class Header:
    shapes: dict[str, list[int]]
    """The shape of each tensor."""
    metadata: dict[str, str]

    @property
    def is_lora(self) -> bool:
        """A checkpoint is not a LoRA, even if a merge has left some of a LoRA's keys in it."""
        return bool(self.lora_keys) and not (self.has_denoiser or self.is_bare_unet)

    @property
    def lora_keys(self) -> list[str]:
        return [key for key in self.shapes if is_lora_key(key)]

    @property
    def has_denoiser(self) -> bool:
        return any(_DENOISER.match(key) and not is_lora_key(key) for key in self.shapes)

    @property
    def is_bare_unet(self) -> bool:
        """Whether it is a UNet with no prefix to its keys, in diffusers' layout or the original."""
        return any(_UNET_DECODER.match(key) and not is_lora_key(key) for key in self.shapes)

    def has(self, prefix: str) -> bool:
        return any(key.startswith(prefix) for key in self.shapes)


def is_lora_key(key: str) -> bool:
    return bool(_ADAPTER.search(key))


def read_header(file: Path) -> Header:
    try:
        with safe_open(file, "numpy") as opened:
            shapes = {key: opened.get_slice(key).get_shape() for key in opened.keys()}  # noqa: SIM118
            return Header(shapes, opened.metadata() or {})
    except SafetensorError:
        raise StoryloomError(
            "it is not a whole .safetensors file. Download it again, or convert it to one"
        ) from None


def check_unscaled(path: Path) -> None:
    """Refuses a file, or a folder's files, whose weights mean nothing without their scales."""
    files = list(path.glob("*.safetensors")) if path.is_dir() else [path]
    for file in files:
        if file.suffix != ".safetensors":
            continue
        for key in read_header(file).shapes:
            scale = _SCALE.search(key)
            if scale:
                raise StoryloomError(
                    f"it is quantised with scales ({scale[1]}), as ComfyUI's scaled fp8 files are, "
                    "and diffusers would drop them. Use the fp16 or bf16 file"
                )


def checkpoint_header(file: Path) -> Header:
    header = read_header(file)
    if header.is_lora:
        raise StoryloomError("it is a LoRA", ModelProblem.MODEL_IS_A_LORA)
    check_unscaled(file)
    if not (header.has_denoiser or header.is_bare_unet):
        raise StoryloomError("it is not a checkpoint", ModelProblem.NOT_A_CHECKPOINT)
    return header


def load_bare_unet(file: Path, configs: Path, dtype: "torch.dtype") -> Any:
    import torch
    from diffusers import UNet2DConditionModel
    from safetensors.torch import load_file

    weights = {key: value for key, value in load_file(file).items() if not is_lora_key(key)}
    options = {"config": str(configs), "subfolder": "unet", "dtype": dtype}
    if any(key.startswith("output_blocks.") for key in weights):
        weights = {_PREFIX + key: value for key, value in weights.items()}
    else:  # diffusers takes any other set of keys for the original layout.
        with torch.device("meta"):
            config = UNet2DConditionModel.load_config(configs / "unet")
            names = UNet2DConditionModel.from_config(config).state_dict().keys()
        missing = names - weights.keys()
        if missing:
            raise StoryloomError(f"its unet lacks {len(missing)} of its weights")
        weights = {name: weights[name] for name in names}
    return UNet2DConditionModel.from_single_file(weights, **options)


def config_repo(header: Header, name: str) -> str:
    """Returns the repository whose configs and tokenizers fit the checkpoint."""
    with quiet():
        import torch
        from diffusers.loaders.single_file_utils import CHECKPOINT_KEY_NAMES, fetch_diffusers_config

    shapes = header.shapes
    tensors = {key: torch.empty(shape, device="meta") for key, shape in shapes.items()}
    widths = {shape[-1] for key, shape in shapes.items() if key.endswith("attn2.to_k.weight")}
    if widths == {2048}:  # diffusers knows SDXL only by a text encoder, which the file may lack.
        tensors[CHECKPOINT_KEY_NAMES["xl_base"]] = torch.empty(0)
    repo = str(fetch_diffusers_config(tensors)["pretrained_model_name_or_path"])
    if "kontext" in name.lower():  # Kontext's weights have the same shapes as dev's.
        return repo.replace("FLUX.1-dev", "FLUX.1-Kontext-dev")
    return repo


def predicts_v(header: Header, name: str) -> bool:
    stated = header.metadata.get("modelspec.prediction_type") == "v"
    return stated or "v_pred" in header.shapes or bool(re.search(r"v[-_ ]?pred", name, re.I))
