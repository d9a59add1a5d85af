"""Loads an IP-Adapter, and passes it the pictures that a shot has for it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Any

import torch
from PIL import Image

from storyloom.backends.diffusers.attention.regions import region_mask
from storyloom.backends.diffusers.loading.resolver import FileResolver
from storyloom.backends.diffusers.loading.weights import load_complete
from storyloom.backends.diffusers.shot_adapters import image_encoder_of
from storyloom.errors import StoryloomError
from storyloom.files.pictures import padded
from storyloom.planning.shot import AdapterInput
from storyloom.story.locations import on_hub
from storyloom.story.regions import WHOLE


def load_ip_adapter(pipe: Any, location: str, resolver: FileResolver) -> None:
    from diffusers.models import ImageProjection
    from transformers import CLIPImageProcessorPil, CLIPVisionModelWithProjection

    file = resolver.file(location)
    encoder = image_encoder_of(file)
    remote = on_hub(location)
    if remote is not None:
        subfolder = image_encoder_of(PurePosixPath(remote[1] or file.name))
        patterns = [f"{subfolder}/*.json", f"{subfolder}/*.safetensors"]
        encoder = resolver.folder(location, patterns) / subfolder
    if not encoder.is_dir():
        raise StoryloomError("it needs its image_encoder folder beside it")
    model = load_complete(
        CLIPVisionModelWithProjection, encoder, "its image encoder", dtype=pipe.dtype
    )
    side = model.config.image_size
    processor = pipe.feature_extractor or CLIPImageProcessorPil(size=side, crop_size=side)
    pipe.register_modules(image_encoder=model, feature_extractor=processor)
    pipe.load_ip_adapter(
        file.parent, subfolder="", weight_name=file.name, image_encoder_folder=None
    )
    [projection] = pipe.unet.encoder_hid_proj.image_projection_layers
    first = next(part for part in projection.modules() if isinstance(part, torch.nn.Linear))
    pooled = isinstance(projection, ImageProjection)
    width = model.config.projection_dim if pooled else model.config.hidden_size
    if first.weight.shape[1] != width:
        raise StoryloomError(f"it was made for another image encoder than {encoder}")
    for layer in _ip_adapters(pipe):
        if layer.to_k_ip[0].weight.shape != (layer.hidden_size, layer.cross_attention_dim):
            raise StoryloomError("it is for another family of model")


@contextmanager
def ip_adapter_inputs(
    pipe: Any, guides: Sequence[AdapterInput], pictures: list[Image.Image], grid: tuple[int, int]
) -> Iterator[dict[str, Any]]:
    """Yields the pipeline's arguments for `pictures`. With none, the IP-Adapter's scale is 0."""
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
    scales = [layer.scale for layer in layers]
    others = len(scales[0]) - 1  # The pipeline's owner may have loaded more adapters.
    blank = Image.new("RGB", (8, 8))
    squares = [_as_square(picture) for picture in pictures]
    kwargs: dict[str, Any] = {"ip_adapter_image": [squares or blank, *[blank] * others]}
    scale: object = guides[0].weight if guides else 0.0
    if any(guide.region != WHOLE for guide in guides):
        masks = torch.cat([region_mask(guide.region, grid) for guide in guides])[None]
        kwargs["cross_attention_kwargs"] = {"ip_adapter_masks": [masks, *[None] * others]}
        scale = [guide.weight for guide in guides]
    try:
        for layer in layers:
            layer.scale = [scale, *[0.0] * others]
        yield kwargs
    finally:
        for layer, original in zip(layers, scales, strict=True):
            layer.scale = original


def _as_square(picture: Image.Image) -> Image.Image:
    """The encoder would crop to the middle, and so cut the head off a standing figure."""
    side = min(max(picture.size), 1024)
    return padded(picture, (side, side))


def _ip_adapters(pipe: Any) -> list[Any]:
    modules = pipe.unet.modules() if hasattr(pipe, "unet") else ()
    return [module for module in modules if hasattr(module, "to_k_ip")]
