"""Recognises what a picture of the stage shows, with a small trained classifier."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL.Image import Image
from safetensors.torch import load_file
from torch import Tensor, nn

from storyloom.builtin.stage import READER_WEIGHTS, world
from storyloom.builtin.stage.world import Look
from storyloom.errors import StoryloomError

CLASSES: dict[str, tuple[Any, ...]] = {
    "figures": (0, 1, 2),
    "place": tuple(world.PLACES),
    "prop": (None, *world.PROPS),
    "species": world.SPECIES,
    "coat": tuple(world.COATS),
    "shirt": tuple(world.SHIRTS),
    "hat": (None, *world.HATS),
    "action": tuple(world.ACTIONS),
}
FIGURE_FACTS = ("species", "coat", "shirt", "hat", "action")
_LAYERS = ((24, 2), (48, 1), (48, 2), (96, 1), (96, 2), (128, 1))
"""The width and stride of each convolution."""


class _Guess(NamedTuple):
    value: Any
    probability: float


@dataclass(frozen=True)
class Reading:
    place: str
    prop: str | None
    figures: tuple[tuple[Look, str], ...]
    """The look and the action of each figure, from left to right."""
    confidence: float
    """The lowest probability that the classifier gave to any of these facts."""


def read(image: Image) -> Reading:
    """Reads a picture. Two figures are read one at a time, with the other half left blank."""
    if image.size != (world.SIZE, world.SIZE):
        raise StoryloomError(
            f"The reader takes pictures of {world.SIZE}x{world.SIZE}, "
            f"not {image.width}x{image.height}."
        )
    pixels = torch.from_numpy(np.array(image.convert("RGB"))).permute(2, 0, 1) / 127.5 - 1
    whole, *halves = _classify(
        [pixels, keep_half(pixels, left=True), keep_half(pixels, left=False)]
    )
    views_by_count = {0: [], 1: [whole], 2: halves}
    used = [whole["figures"], whole["place"], whole["prop"]]
    figures = []
    for view in views_by_count[whole["figures"].value]:
        guesses = [view[name] for name in FIGURE_FACTS]
        *traits, action = (guess.value for guess in guesses)
        figures.append((Look(*traits), action))
        used += guesses
    confidence = min(guess.probability for guess in used)
    return Reading(whole["place"].value, whole["prop"].value, tuple(figures), confidence)


def keep_half(pixels: Tensor, left: bool) -> Tensor:
    """Returns a picture with its right half grey if `left` is set, and otherwise its left half."""
    left_columns = torch.arange(world.SIZE) < world.SIZE // 2
    kept = left_columns if left else ~left_columns
    return pixels * kept


def build_network() -> nn.Sequential:
    """Builds the classifier. Its outputs are the logits of every entry of `CLASSES`, in order."""
    layers: list[nn.Module] = []
    channels = 3
    for width, stride in _LAYERS:
        layers += [nn.Conv2d(channels, width, 3, stride, 1), nn.GroupNorm(8, width), nn.SiLU()]
        channels = width
    outputs = sum(map(len, CLASSES.values()))
    return nn.Sequential(
        *layers, nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(channels, outputs)
    )


def split_logits(outputs: Tensor) -> dict[str, Tensor]:
    parts = torch.split(outputs, [len(values) for values in CLASSES.values()], dim=-1)
    return dict(zip(CLASSES, parts, strict=True))


@torch.no_grad()
def _classify(views: Sequence[Tensor]) -> list[dict[str, _Guess]]:
    """Returns the likeliest value of each fact in each view."""
    results = []
    for outputs in _network()(torch.stack(list(views))):
        guesses = {}
        for name, logits in split_logits(outputs).items():
            value = CLASSES[name][int(logits.argmax())]
            guesses[name] = _Guess(value, float(logits.softmax(0).max()))
        results.append(guesses)
    return results


@cache
def _network() -> nn.Module:
    network = build_network().eval()
    network.load_state_dict(load_file(READER_WEIGHTS))
    return network
