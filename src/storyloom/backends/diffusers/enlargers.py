"""Two ways to add detail while enlarging a picture: the story's own model, and an upscaler."""

import math
import re
from collections.abc import Callable
from functools import cached_property
from itertools import count
from pathlib import Path

import torch
from PIL import Image

from storyloom.backends.diffusers.backbone import Backbone
from storyloom.backends.diffusers.img2img import Img2Img
from storyloom.backends.diffusers.renderer import using_the_pipeline
from storyloom.backends.diffusers.tiles import Size, count_tiles, faithful_to, tiled
from storyloom.backends.diffusers.upscaler import Upscaler
from storyloom.methods import Method
from storyloom.planning.capabilities import Capabilities
from storyloom.planning.prompt import Prompt
from storyloom.planning.sampling import story_sampling
from storyloom.planning.shot import Shot, hashed_seed
from storyloom.story import Story

_MOST_IN_ONE_PASS = 4  # at low noise, a model cannot sharpen a greater blur
_UPSCALER_TILE = (256, 256)

OnTile = Callable[[], None]


class ModelEnlarger:
    """Resamples the picture, and redraws it at low noise in tiles of the model's own size."""

    strength: float | None

    def __init__(
        self, load: Callable[[], Backbone], model: Capabilities, story: Story, strength: float
    ) -> None:
        self.name = story.settings.public_model_name
        self.strength = strength
        self._load = load
        self._tile = model.size
        self._side_multiple = model.side_multiple
        # With the scene's own prompt, the model would put the character into every tile.
        prompt = Prompt(identity="", scenes=(re.sub(r"\s+of$", "", story.style) or "a picture",))
        sampling = story_sampling(story, model)
        self._shot = Shot(prompt=prompt, method=Method(), sampling=sampling).at_full_steps

    def count_tiles(self, size: Size, target: Size) -> int:
        return sum(count_tiles(step, self._tile) for step in self._passes(size, target))

    def __call__(self, image: Image.Image, target: Size, on_tile: OnTile) -> Image.Image:
        img2img = self._img2img
        numbers = count()

        def redrawn(tile: Image.Image) -> Image.Image:
            seed = hashed_seed(self._shot.sampling.seed, f"tile {next(numbers)}")
            changes = {"seed": seed, "width": tile.width, "height": tile.height}
            sampling = self._shot.sampling.model_copy(update=changes)
            with using_the_pipeline():
                result = img2img(
                    tile, self._shot.model_copy(update={"sampling": sampling}), self.strength or 0
                )
            on_tile()
            return result

        for size in self._passes(image.size, target):
            resampled = image.resize(size, Image.Resampling.LANCZOS)
            image = faithful_to(image, tiled(resampled, self._tile, redrawn))
        return image.resize(target, Image.Resampling.LANCZOS)

    def _passes(self, size: Size, target: Size) -> list[Size]:
        """The picture's size after each pass, with sides that the model can take."""
        factor = target[0] / size[0]
        step = self._side_multiple
        passes = max(1, math.ceil(math.log(factor, _MOST_IN_ONE_PASS)))
        scales = (factor ** (number / passes - 1) for number in range(1, passes + 1))
        return [
            (math.ceil(target[0] * s / step) * step, math.ceil(target[1] * s / step) * step)
            for s in scales
        ]

    @cached_property
    def _img2img(self) -> Img2Img:
        backbone = self._load()
        with using_the_pipeline():
            return Img2Img(backbone)


class FileEnlarger:
    """Applies an upscaler as often as it takes to reach the size."""

    strength: float | None = None

    def __init__(self, file: Path, device: torch.device) -> None:
        self.name = file.name
        self._upscaler = Upscaler(file, device)

    def count_tiles(self, size: Size, target: Size) -> int:
        return sum(count_tiles(step, _UPSCALER_TILE) for step in self._inputs(size, target))

    def __call__(self, image: Image.Image, target: Size, on_tile: OnTile) -> Image.Image:
        def upscaled(tile: Image.Image) -> Image.Image:
            with using_the_pipeline():
                result = self._upscaler(tile)
            on_tile()
            return result

        for size in self._inputs(image.size, target):
            reduced = image.resize(size, Image.Resampling.LANCZOS)
            image = tiled(reduced, _UPSCALER_TILE, upscaled, self._upscaler.scale)
        return image.resize(target, Image.Resampling.LANCZOS)

    def _inputs(self, size: Size, target: Size) -> list[Size]:
        """The size before each pass. After the first, none is larger than the target needs."""
        scale = self._upscaler.scale
        sizes = [size]
        enough = (math.ceil(target[0] / scale), math.ceil(target[1] / scale))
        while sizes[-1][0] < enough[0]:
            sizes.append(min((sizes[-1][0] * scale, sizes[-1][1] * scale), enough))
        return sizes
