"""Finds a portrait's subject in a forming scene, and blends in its head but not its limbs.

Pictures are (channels, height, width), and masks are (1, height, width). A position is (x, y), and
positions and lengths are shares of the picture's shorter side.
"""

import math
from dataclasses import dataclass
from itertools import product

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, grid_sample, max_pool2d, pad

from storyloom.backends.diffusers.sharing.blur import box_blur, scenery_behind

_ANGLES = (0, -22, 22, -45, 45, -85, 85)
_SCALES = tuple(1.15**power for power in range(-6, 3))
# The head is taken to be the subject's upper part. It fades out between these shares
# of the subject's height, measured from its top.
_NECK = (0.55, 0.7)
# Between these shares, the masks narrow to leave room for a raised arm beside the head.
_BROW = (0.2, 0.3)
_HAIRLINE = (0.1, 0.2)
_ABOVE_HEAD, _BESIDE_HEAD = 1 / 8, 1 / 16
_SEARCH_CELLS = 32
_POINTS = 96
_COLOUR_VARIANCE = 0.1
_UNMATCHED = 0.05
_MIN_INSIDE = 0.8
_MIN_SCORE = 0.3


@dataclass(frozen=True)
class Placement:
    """Where the portrait's subject is in a scene."""

    matrix: Tensor
    """Takes an offset from the subject's centre in the portrait to one in the scene."""
    source: Tensor
    """The subject's centre in the portrait."""
    target: Tensor
    """The subject's centre in the scene."""

    def applied_to(self, picture: Tensor, outside: str = "zeros") -> Tensor:
        """Returns the picture mirrored, turned, scaled and moved, as the subject is."""
        height, width = picture.shape[1:]
        sources = (positions(height, width) - self.target) @ self.matrix.inverse().T + self.source
        grid = 2 * sources * min(height, width) / torch.tensor([width, height]) - 1
        return grid_sample(picture[None], grid[None], "bilinear", outside, align_corners=False)[0]


def positions(height: int, width: int) -> Tensor:
    """Returns the position of the centre of each cell, as (height, width, 2)."""
    x, y = torch.meshgrid(torch.arange(width), torch.arange(height), indexing="xy")
    return (torch.stack([x, y], dim=-1) + 0.5) / min(height, width)


def head_masks(subject: Tensor) -> tuple[Tensor, Tensor]:
    """Returns masks of the subject's head, and of the area above it where a hat could be."""
    y = positions(*subject.shape[1:])[..., 1]
    middle = (subject * y).sum() / subject.sum()
    # The height comes from the variance, so that stray specks count for little.
    height = (12 * (subject * (y - middle) ** 2).sum() / subject.sum()).sqrt().clamp(1e-3)
    from_top = (y - middle) / height + 0.5

    def higher_than(start: float, stop: float) -> Tensor:
        return ((stop - from_top) / (stop - start)).clamp(0, 1)

    reach = max(1, round(_ABOVE_HEAD * min(subject.shape[1:])))
    taller = max_pool2d(
        subject.round(), (2 * reach + 1, reach // 2 * 2 + 1), 1, (reach, reach // 2)
    )
    trim = max(1, round(_BESIDE_HEAD * min(subject.shape[1:])))
    narrower = 1 - max_pool2d(1 - subject, (1, 2 * trim + 1), 1, (0, trim))
    head = subject * higher_than(*_NECK)
    return head.minimum(narrower).lerp(head, higher_than(*_BROW)), taller * higher_than(*_HAIRLINE)


def find_subject(
    scene: Tensor, portrait: Tensor, subject: Tensor, region: Tensor
) -> Placement | None:
    """Returns the placement at which the subject's colours best match the scene's, if any is good.

    `scene` and `portrait` are in RGB. A point of the subject scores the log of the ratio between
    its colour's likeness to the scene where it lands, and its mean likeness to the whole scene.
    So a colour that fills the scenery counts for nothing.
    """
    size = [round(side * _SEARCH_CELLS / min(scene.shape[1:])) for side in scene.shape[1:]]
    grid = (size[0], size[1])
    radius = max(1, min(subject.shape[1:]) // 16)
    # The mask's edge holds scenery, and limbs move, so the inside and the head count the most.
    weights = box_blur(subject, radius) ** 2 * (subject / 2 + head_masks(subject)[0])
    if not weights.sum() > 0:
        return None
    scene, portrait, weights, region = (
        adaptive_avg_pool2d(picture, grid) for picture in (scene, portrait, weights, region)
    )
    cells = _weighted_sample(weights.flatten(), _POINTS)
    everywhere = positions(*grid).flatten(0, 1)
    centre = everywhere[cells].mean(0)
    distances = torch.cdist(portrait.flatten(1).T[cells], scene.flatten(1).T)
    likeness = (-(distances**2) / _COLOUR_VARIANCE).exp() + _UNMATCHED
    ratios = (likeness / likeness.mean(1, keepdim=True)).log().view(-1, *grid)

    matrices = _matrices()
    offsets = ((everywhere[cells] - centre) @ matrices.mT * _SEARCH_CELLS).round().long()
    scores = _mean_at_offsets(ratios, offsets)
    inside = _mean_at_offsets(region.expand_as(ratios), offsets)
    # Without the factor of size, a tiny copy inside one patch of the right colour would win.
    sizes = matrices.det().abs().sqrt().view(-1, 1, 1)
    ranks = (scores * sizes.sqrt()).where(inside >= _MIN_INSIDE, -math.inf)
    which, cell = divmod(int(ranks.argmax()), len(everywhere))
    if ranks.max().isinf() or scores[which].flatten()[cell] < _MIN_SCORE:
        return None
    return Placement(matrices[which], centre, everywhere[cell])


def blend_head(estimates: Tensor, latent: Tensor, masks: Tensor, amount: float) -> Tensor:
    """Blends a batch of estimates towards a placed portrait's head, and clears what is above it.

    `masks` holds the placed masks of the subject, of its head, and of the area above its head.
    """
    subject, head, above = masks[:, None]
    margin = max(1, min(latent.shape[1:]) // 16)
    near = (box_blur(subject.maximum(above).round(), margin) > 0).float()
    cleared = estimates.lerp(scenery_behind(estimates, near, 2 * margin), above)
    return estimates.lerp(cleared.lerp(latent, head), amount)


def _matrices() -> Tensor:
    """Returns every mirroring, turn and scaling that is tried, as (count, 2, 2)."""

    def matrix(degrees: float, mirror: int, scale: float) -> list[list[float]]:
        cos, sin = scale * math.cos(math.radians(degrees)), scale * math.sin(math.radians(degrees))
        return [[mirror * cos, -sin], [mirror * sin, cos]]

    return torch.tensor([matrix(*values) for values in product(_ANGLES, (1, -1), _SCALES)])


def _weighted_sample(weights: Tensor, count: int) -> Tensor:
    """Returns `count` indices, evenly spread, with each as frequent as its weight."""
    quantiles = (torch.arange(count) + 0.5) / count
    return torch.searchsorted(weights.cumsum(0), quantiles * weights.sum())


def _mean_at_offsets(maps: Tensor, offsets: Tensor) -> Tensor:
    """Returns `out[k, y, x]`: the mean over points `p` of `maps[p]` at (x, y) + `offsets[k, p]`."""
    reach, (count, height, width) = int(offsets.abs().max()), maps.shape
    windows = pad(maps, (reach,) * 4).unfold(1, height, 1).unfold(2, width, 1)
    points = torch.arange(count)
    return torch.stack([windows[points, y + reach, x + reach].mean(0) for x, y in offsets.mT])
