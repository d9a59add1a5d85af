"""Loads a ControlNet, and adds its residuals to the UNet of a stock pipeline."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import torch
from PIL.Image import Image
from torch import Tensor

from storyloom.backends.diffusers.loading import hub
from storyloom.backends.diffusers.loading.resolver import FileResolver
from storyloom.backends.diffusers.loading.single_file import check_unscaled
from storyloom.backends.diffusers.loading.weights import check_complete
from storyloom.errors import StoryloomError
from storyloom.story.locations import is_one_file, on_hub

_WEIGHTS = tuple(
    f"diffusion_pytorch_model.{ending}" for ending in ("safetensors", "fp16.safetensors", "bin")
)


def load_controlnet(pipe: Any, location: str, resolver: FileResolver) -> Any:
    from diffusers import ControlNetModel

    dtype = pipe.unet.dtype
    if is_one_file(location):
        with TemporaryDirectory() as temporary:
            file = resolver.file(location)
            check_unscaled(file)
            has_config = (file.parent / "config.json").is_file()
            config = file.parent if has_config else _derive_config(pipe, temporary)
            model = ControlNetModel.from_single_file(str(file), config=str(config), dtype=dtype)
    else:
        folder, name = _find_weights(location, resolver, dtype)
        check_unscaled(folder / name)
        variant = "fp16" if ".fp16." in name else None
        model = ControlNetModel.from_pretrained(folder, dtype=dtype, variant=variant)
    if model.config.cross_attention_dim != pipe.unet.config.cross_attention_dim:
        raise StoryloomError("it is for another family of model")
    return check_complete(model, "it")


@contextmanager
def applying_controlnet(pipe: Any, model: Any, picture: Image, weight: float) -> Iterator[None]:
    """Adds residuals as stock ControlNet pipelines do, but by a hook, so any method can use it."""
    pixels = pipe.image_processor.numpy_to_pt(pipe.image_processor.pil_to_numpy(picture))

    def add_residuals(_: object, args: tuple[Tensor, ...], kwargs: dict[str, Any]) -> Any:
        down, mid = model(
            *args[:2],
            encoder_hidden_states=kwargs["encoder_hidden_states"],
            added_cond_kwargs=kwargs.get("added_cond_kwargs"),
            controlnet_cond=pixels.to(args[0]).repeat(len(args[0]), 1, 1, 1),
            conditioning_scale=weight,
            return_dict=False,
        )
        residuals = {"down_block_additional_residuals": down, "mid_block_additional_residual": mid}
        return args, kwargs | residuals

    with pipe.unet.register_forward_pre_hook(add_residuals, with_kwargs=True):
        yield


def _find_weights(location: str, resolver: FileResolver, dtype: torch.dtype) -> tuple[Path, str]:
    """Returns the folder and its file of weights. One that is already there is not fetched anew."""
    folder = resolver.folder(location, ["config.json"])
    for name in _WEIGHTS:
        if (folder / name).is_file():
            return folder, name
    names = _WEIGHTS if dtype == torch.float32 else (_WEIGHTS[1], *_WEIGHTS)
    remote = on_hub(location)
    listing = hub.listing(remote[0], folder.name) if remote else []
    name = next((name for name in names if name in listing), names[0])
    if not (resolver.folder(location, [name]) / name).is_file():
        raise StoryloomError("it has no diffusion_pytorch_model.safetensors. Name its one file")
    return folder, name


def _derive_config(pipe: Any, folder: str) -> Path:
    """Saves a ControlNet config derived from the UNet's, so diffusers need not ask the hub."""
    from diffusers import ControlNetModel
    from diffusers.configuration_utils import FrozenDict

    widths = (16, 32, 96, 256)[: len(pipe.vae.config.block_out_channels)]
    # An IP-Adapter sets encoder_hid_dim_type, which the ControlNet must not inherit.
    unet = SimpleNamespace(config=FrozenDict({**pipe.unet.config, "encoder_hid_dim_type": None}))
    with torch.device("meta"):
        controlnet = ControlNetModel.from_unet(
            unet, conditioning_embedding_out_channels=widths, load_weights_from_unet=False
        )
    controlnet.save_config(folder)
    return Path(folder)
