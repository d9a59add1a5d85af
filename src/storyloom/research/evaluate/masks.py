"""Finds a picture's subject from DINOv2's patch features, with no segmentation model."""

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import interpolate, normalize

from storyloom.methods.otsu import above_otsu


def subject_mask(patches: Tensor, attention: Tensor, size: tuple[int, int]) -> Image.Image:
    """Masks the patches that the class token attends to and that differ from the border.

    `patches` is a square grid of features, flattened, and `attention` has a weight for each.
    Two estimates must agree, because one tends to include scenery and the other stray objects.
    """
    side = round(len(patches) ** 0.5)
    border = torch.ones(side, side, dtype=torch.bool)
    border[1:-1, 1:-1] = False
    border = border.flatten()
    unit = normalize(patches, dim=-1)
    score = torch.minimum(_by_means(unit, attention, border), _by_nearest(unit, attention, border))
    smooth = interpolate(score.view(1, 1, side, side), size[::-1], mode="bilinear")
    return Image.fromarray((smooth[0, 0] > 0).numpy())


def _by_means(patches: Tensor, attention: Tensor, border: Tensor) -> Tensor:
    subject = _top_share(attention.masked_fill(border, 0), 0.15)
    background = border
    for _ in range(3):
        inside = normalize(patches[subject].sum(0), dim=0)
        outside = normalize(patches[background].sum(0), dim=0)
        score = above_otsu(patches @ (inside - outside))
        subject = score > 0
        background = score <= 0
    return score


def _by_nearest(patches: Tensor, attention: Tensor, border: Tensor) -> Tensor:
    novelty = -(patches @ patches[border].T).topk(3).values.mean(1)
    # A few patches get high attention whatever they show, so it is capped.
    capped = attention.clamp(max=attention.quantile(0.9))
    seeds = _top_share(capped * (novelty - novelty.min()), 0.12)
    return above_otsu((patches @ patches[seeds].T).topk(5).values.mean(1) + novelty)


def _top_share(values: Tensor, share: float) -> Tensor:
    return values >= values.quantile(1 - share)
