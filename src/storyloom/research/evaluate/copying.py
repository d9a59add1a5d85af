"""Measures whether one picture's subject was pasted into another, moved, resized or mirrored."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter
from scipy.signal import correlate

from storyloom.research.evaluate.pictures import Frame

_SIDE = 96
_SCALES = 2 ** (np.arange(-6, 7) / 12)
_LATER_PICTURES = 3

Array = np.typing.NDArray[np.floating]


def reduced(image: Image.Image) -> Image.Image:
    scale = _SIDE / (image.width * image.height) ** 0.5
    return image.convert("L").resize(_scaled_size(image, scale), Image.Resampling.LANCZOS)


def nearby_pairs(frames: Sequence[Frame]) -> Iterator[tuple[int, int]]:
    """Pairs each picture with the next few that have its cast."""
    by_cast = defaultdict[frozenset[str], list[int]](list)
    for index, frame in enumerate(frames):
        if frame.cast:
            by_cast[frozenset(frame.cast)].append(index)
    for group in by_cast.values():
        for place, first in enumerate(group, 1):
            for later in group[place : place + _LATER_PICTURES]:
                yield first, later


def copying(source: Image.Image, mask: Image.Image, other: Image.Image) -> float | None:
    """The greatest normalised correlation of the subject's edges with any part of `other`.

    All three are `reduced`. It is near 1 for a copy, and None if the mask is empty.
    """
    box = mask.point(lambda value: 255 if value > 127 else 0).getbbox()
    if not box:
        return None
    target = _edges(other)
    best = 0.0
    for scale in _SCALES:
        size = _scaled_size(source, scale)
        left, top, right, bottom = (round(edge * scale) for edge in box)
        part = np.s_[top : max(bottom, top + 1), left : max(right, left + 1)]
        inside = np.asarray(mask.resize(size))[part] > 127
        subject = _edges(source.resize(size, Image.Resampling.LANCZOS))[part] * inside
        if not subject.any():
            continue
        for flip in (1, -1):
            products = correlate(target, subject[:, ::flip], "same", "fft")
            energies = correlate(target**2, inside[:, ::flip].astype(float), "same", "fft")
            best = max(best, (products / np.sqrt((energies + 1) * (subject**2).sum())).max())
    return float(best)


def _scaled_size(image: Image.Image, scale: float) -> tuple[int, int]:
    return max(1, round(image.width * scale)), max(1, round(image.height * scale))


def _edges(image: Image.Image) -> Array:
    """A difference of Gaussians, so that having the same colours is not taken for copying."""
    pixels = np.asarray(image, float)
    edges: Array = gaussian_filter(pixels, 0.8) - gaussian_filter(pixels, 2)
    return edges
