"""The papers' metrics as functions of embeddings and masks."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from statistics import fmean

import numpy as np
from PIL import Image
from torch import Tensor
from torch.nn.functional import normalize

from storyloom.research.evaluate.pictures import Frame

CLIP_T_SCALE = 2.5
CLIP_T_OPENING = "A photo depicts "


def mean(values: Iterable[float | None]) -> float | None:
    """Averages the values that are not None, and returns None if there are none."""
    present = [value for value in values if value is not None]
    return fmean(present) if present else None


def all_pairs(frames: Sequence[Frame]) -> Iterator[tuple[int, int]]:
    return combinations(range(len(frames)), 2)


def same_cast_pairs(frames: Sequence[Frame]) -> Iterator[tuple[int, int]]:
    casts = [set(frame.cast) for frame in frames]
    return ((a, b) for a, b in all_pairs(frames) if casts[a] and casts[a] == casts[b])


def mean_cosine(embeddings: Tensor, pairs: Iterable[tuple[int, int]]) -> float | None:
    unit = normalize(embeddings.double(), dim=-1)
    cosines = (unit @ unit.T).clamp(-1, 1).tolist()
    return mean(cosines[a][b] for a, b in pairs)


def text_cosine(pictures: Tensor, texts: Tensor) -> float:
    """Returns the mean cosine between each picture and its prompt."""
    products = normalize(pictures.double(), dim=-1) * normalize(texts.double(), dim=-1)
    return float(products.sum(-1).mean())


def subject_and_background(
    image: Image.Image, mask: Image.Image, seed: int
) -> tuple[Image.Image, Image.Image]:
    """Returns the subject and the background, each with the rest replaced by uniform noise.

    The noise is seeded by the pixels, so different pictures share none and copies stay copies.
    """
    digest = int.from_bytes(hashlib.sha256(image.tobytes()).digest())
    shape = (image.height, image.width, 3)
    noise = Image.fromarray(np.random.default_rng([seed, digest]).integers(0, 256, shape, np.uint8))
    return Image.composite(image, noise, mask), Image.composite(noise, image, mask)
