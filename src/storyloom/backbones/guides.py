"""Reference pictures through IP-Adapter, and control pictures through ControlNet."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from storyloom.attention.regions import region_mask
from storyloom.backbones.hub_files import Finder
from storyloom.backbones.weights import check_whole, load_whole
from storyloom.conditioning.guiding import image_encoder_of
from storyloom.conditioning.shot import Guide
from storyloom.errors import StoryloomError
from storyloom.pictures import padded
from storyloom.story.locations import is_one_file, on_hub
from storyloom.story.regions import WHOLE


def load_ip_adapter(pipe: Any, location: str, finder: Finder) -> None:
    from diffusers.models import ImageProjection
    from transformers import CLIPImageProcessorPil, CLIPVisionModelWithProjection

    file = finder.file(location)
    encoder = image_encoder_of(file)
    if (remote := on_hub(location)) is not None:
        beside = image_encoder_of(PurePosixPath(remote[1] or file.name))
        encoder = finder.folder(location, [f"{beside}/*.json", f"{beside}/*.safetensors"]) / beside
    if not encoder.is_dir():
        raise StoryloomError("it needs its image_encoder folder beside it")
    model = load_whole(
        CLIPVisionModelWithProjection, encoder, "its image encoder", dtype=pipe.dtype
    )
    side = model.config.image_size
    processor = CLIPImageProcessorPil(size=side, crop_size=side)
    pipe.register_modules(
        image_encoder=model, feature_extractor=pipe.feature_extractor or processor
    )
    pipe.load_ip_adapter(
        file.parent, subfolder="", weight_name=file.name, image_encoder_folder=None
    )
    [projection] = pipe.unet.encoder_hid_proj.image_projection_layers
    first = next(part for part in projection.modules() if isinstance(part, torch.nn.Linear))
    pooled = isinstance(projection, ImageProjection)
    if first.weight.shape[1] != (
        model.config.projection_dim if pooled else model.config.hidden_size
    ):
        raise StoryloomError(f"it was made for another image encoder than {encoder}")
    for layer in _ip_adapters(pipe):
        if layer.to_k_ip[0].weight.shape != (layer.hidden_size, layer.cross_attention_dim):
            raise StoryloomError("it is for another family of model")


@contextmanager
def referring(
    pipe: Any, guides: Sequence[Guide], pictures: Sequence[Image.Image], grid: tuple[int, int]
) -> Iterator[dict[str, Any]]:
    """The pipeline's arguments for these references. With none, a loaded IP-Adapter is silenced."""
    layers = _ip_adapters(pipe)
    if guides and not (layers and pipe.image_encoder):
        raise StoryloomError(
            "A reference picture needs IP-Adapter. Load one into the pipeline, "
            "or use StoryPipeline.for_story(story)."
        )
    if not layers:
        yield {}
        return
    if not pipe.image_encoder:
        raise StoryloomError(
            "This pipeline's IP-Adapter has no image_encoder. Load or unload both."
        )
    scales, blank = [layer.scale for layer in layers], Image.new("RGB", (8, 8))
    others = len(scales[0]) - 1
    # The encoder would crop to the middle, and so cut the head off a standing figure.
    squares = [padded(own, (side := min(max(own.size), 1024), side)) for own in pictures]
    given: dict[str, Any] = {"ip_adapter_image": [squares or blank, *[blank] * others]}
    scale: object = guides[0].weight if guides else 0.0
    if any(guide.region != WHOLE for guide in guides):
        masks = torch.cat([region_mask(guide.region, grid) for guide in guides])[None]
        given["cross_attention_kwargs"] = {"ip_adapter_masks": [masks, *[None] * others]}
        scale = [guide.weight for guide in guides]
    try:
        for layer in layers:
            layer.scale = [scale, *[0.0] * others]
        yield given
    finally:
        for layer, own in zip(layers, scales, strict=True):
            layer.scale = own


def load_controlnet(pipe: Any, location: str, finder: Finder) -> Any:
    from diffusers import ControlNetModel

    dtype = pipe.unet.dtype
    if is_one_file(location):
        with TemporaryDirectory() as made:
            file = finder.file(location)
            config = (
                file.parent if (file.parent / "config.json").is_file() else _config_like(pipe, made)
            )
            model = ControlNetModel.from_single_file(str(file), config=str(config), dtype=dtype)
    else:
        folder = finder.folder(location, ["config.json", "diffusion_pytorch_model.safetensors"])
        if not any(folder.glob("diffusion_pytorch_model.*")):
            folder = finder.folder(
                location, ["diffusion_pytorch_model.fp16.safetensors", "*_model.bin"]
            )
        whole = any(folder.glob("diffusion_pytorch_model.[sb]*"))
        model = ControlNetModel.from_pretrained(
            folder, dtype=dtype, variant=None if whole else "fp16"
        )
    if model.config.cross_attention_dim != pipe.unet.config.cross_attention_dim:
        raise StoryloomError("it is for another family of model")
    return check_whole(model, "it")


@contextmanager
def controlled(pipe: Any, controlnet: Any, picture: Image.Image, weight: float) -> Iterator[None]:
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


def _ip_adapters(pipe: Any) -> list[Any]:
    modules = pipe.unet.modules() if hasattr(pipe, "unet") else ()
    return [module for module in modules if hasattr(module, "to_k_ip")]
