"""Loads a ControlNet, and adds its residuals to the UNet of a stock pipeline."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from storyloom.backbones.loading.resolver import FileResolver
from storyloom.backbones.loading.weights import check_complete
from storyloom.errors import StoryloomError
from storyloom.story.locations import is_one_file


def load_controlnet(pipe: Any, location: str, resolver: FileResolver) -> Any:
    from diffusers import ControlNetModel

    dtype = pipe.unet.dtype
    if is_one_file(location):
        with TemporaryDirectory() as made:
            file = resolver.file(location)
            config = (
                file.parent if (file.parent / "config.json").is_file() else _config_like(pipe, made)
            )
            model = ControlNetModel.from_single_file(str(file), config=str(config), dtype=dtype)
    else:
        folder = resolver.folder(location, ["config.json", "diffusion_pytorch_model.safetensors"])
        if not any(folder.glob("diffusion_pytorch_model.*")):
            folder = resolver.folder(
                location, ["diffusion_pytorch_model.fp16.safetensors", "*_model.bin"]
            )
        whole = any(folder.glob("diffusion_pytorch_model.[sb]*"))
        model = ControlNetModel.from_pretrained(
            folder, dtype=dtype, variant=None if whole else "fp16"
        )
    if model.config.cross_attention_dim != pipe.unet.config.cross_attention_dim:
        raise StoryloomError("it is for another family of model")
    return check_complete(model, "it")


@contextmanager
def applying_controlnet(
    pipe: Any, controlnet: Any, picture: Image.Image, weight: float
) -> Iterator[None]:
    """Feed the UNet as the stock ControlNet pipelines do, so that every method works as it is."""
    pixels = pipe.image_processor.numpy_to_pt(pipe.image_processor.pil_to_numpy(picture))

    def before(_: object, given: tuple[Tensor, ...], options: dict[str, Any]) -> Any:
        down, mid = controlnet(
            *given[:2],
            encoder_hidden_states=options["encoder_hidden_states"],
            added_cond_kwargs=options.get("added_cond_kwargs"),
            controlnet_cond=pixels.to(given[0]).repeat(len(given[0]), 1, 1, 1),
            conditioning_scale=weight,
            return_dict=False,
        )
        residuals = {"down_block_additional_residuals": down, "mid_block_additional_residual": mid}
        return given, options | residuals

    with pipe.unet.register_forward_pre_hook(before, with_kwargs=True):
        yield


def _config_like(pipe: Any, folder: str) -> Path:
    """A ControlNet is the first half of its UNet. diffusers would guess, and ask the hub."""
    from diffusers import ControlNetModel
    from diffusers.configuration_utils import FrozenDict

    widths = (16, 32, 96, 256)[: len(pipe.vae.config.block_out_channels)]
    # Without what an IP-Adapter has written into the UNet's config.
    unet = SimpleNamespace(config=FrozenDict({**pipe.unet.config, "encoder_hid_dim_type": None}))
    with torch.device("meta"):
        like = ControlNetModel.from_unet(
            unet, conditioning_embedding_out_channels=widths, load_weights_from_unet=False
        )
    like.save_config(folder)
    return Path(folder)
