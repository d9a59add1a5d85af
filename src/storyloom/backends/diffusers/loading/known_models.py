"""The sizes of SDXL and of klein 4B, so that `doctor` can give them without a download."""

import torch

from storyloom.backends.diffusers.families.klein import Klein
from storyloom.backends.diffusers.families.unet import Sdxl
from storyloom.backends.diffusers.loading.budget import Sizes
from storyloom.story.settings import DEFAULT_MODEL, KLEIN

_SDXL = {"unet": 2567e6, "text_encoder": 123e6, "text_encoder_2": 695e6, "vae": 84e6}
_KLEIN = {"transformer": 3876e6, "text_encoder": 4022e6, "vae": 84e6}
_KLEIN_LINEAR = {"transformer": 3876e6, "text_encoder": 3633e6, "vae": 0}


def _in_bytes(counts: dict[str, float], dtype: torch.dtype) -> dict[str, int]:
    return {part: int(count * dtype.itemsize) for part, count in counts.items()}


def _sdxl(pixels: int, dtype: torch.dtype) -> Sizes:
    return Sizes(_in_bytes(_SDXL, dtype), pixels, dtype)


def _klein(pixels: int, dtype: torch.dtype) -> Sizes:
    weights = _in_bytes(_KLEIN, dtype)
    int8_weights = {}
    for part, count in _KLEIN_LINEAR.items():
        saved = count * (dtype.itemsize - 1)
        int8_weights[part] = int(weights[part] - saved)
    return Sizes(
        weights,
        pixels,
        dtype,
        int8_weights,
        channels=3072,
        references=Klein.max_references,
        spare_encoder="text_encoder",
    )


KNOWN_MODELS = {DEFAULT_MODEL: (Sdxl(), _sdxl), KLEIN: (Klein(), _klein)}
