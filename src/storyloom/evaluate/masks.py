"""Find a picture's subject from DINOv2's patch features, with no model trained for the purpose."""

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import interpolate, normalize

from storyloom.methods.otsu import above_otsu


def subject_mask(patches: Tensor, attention: Tensor, size: tuple[int, int]) -> Image.Image:
    """The subject is what the class token attends to, and what the picture's border is unlike.

    `patches` is a square grid of features, flattened, and `attention` has a weight for each.
    Two estimates must agree: one tends to take in scenery, and the other stray objects.
    """
    side = round(len(patches) ** 0.5)
    border = torch.ones(side, side, dtype=torch.bool)
    border[1:-1, 1:-1] = False
    unit, border = normalize(patches, dim=-1), border.flatten()
    score = torch.minimum(_by_means(unit, attention, border), _by_nearest(unit, attention, border))
    smooth = interpolate(score.view(1, 1, side, side), size[::-1], mode="bilinear")
    return Image.fromarray((smooth[0, 0] > 0).numpy())


def _by_means(patches: Tensor, attention: Tensor, border: Tensor) -> Tensor:
    subject = _strongest(attention.masked_fill(border, 0), 0.15)
    ground = border
    for _ in range(3):
        towards = normalize(patches[subject].sum(0), dim=0) - normalize(
            patches[ground].sum(0), dim=0
        )
        score = above_otsu(patches @ towards)
        subject, ground = score > 0, score <= 0
    return score


def _by_nearest(patches: Tensor, attention: Tensor, border: Tensor) -> Tensor:
    strange = -(patches @ patches[border].T).topk(3).values.mean(1)
    # A few patches soak up attention whatever they show, so cap it.
    seeds = _strongest(
        attention.clamp(max=attention.quantile(0.9)) * (strange - strange.min()), 0.12
    )
    return above_otsu((patches @ patches[seeds].T).topk(5).values.mean(1) + strange)


def _strongest(values: Tensor, share: float) -> Tensor:
    return values >= values.quantile(1 - share)
