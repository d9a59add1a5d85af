"""Tracing, which blends a portrait's subject into the place where a scene is forming one.

Pictures are latents of shape (channels, height, width), and masks are (1, height, width).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, pad

_MIN_INSIDE = 0.9


@dataclass(frozen=True)
class Cutout:
    latent: Tensor
    mask: Tensor

    def to(self, device: torch.device) -> "Cutout":
        return Cutout(self.latent.to(device), self.mask.to(device))

    def shifted(self, down: int, right: int) -> "Cutout":
        def shift(picture: Tensor) -> Tensor:
            height, width = picture.shape[1:]
            rolled = pad(picture, (0, width, 0, height)).roll((down, right), (1, 2))
            return rolled[:, :height, :width]

        return Cutout(shift(self.latent), shift(self.mask))


def correlations(picture: Tensor, cutout: Cutout) -> Tensor:
    """Returns the masked normalised cross-correlation for every shift, modulo twice the size."""
    mask, area = cutout.mask, cutout.mask.sum()
    template = (cutout.latent - (cutout.latent * mask).sum((1, 2), keepdim=True) / area) * mask
    sums, squares = _cross_correlate(picture, mask), _cross_correlate(picture**2, mask)
    energy, products = (squares - sums**2 / area).sum(0), _cross_correlate(picture, template).sum(0)
    return products / (energy * template.square().sum()).clamp(1e-6).sqrt()


def align_cutout(picture: Tensor, cutouts: Sequence[Cutout], region: Tensor) -> Cutout:
    """Returns the cutout that best matches the picture, shifted to its best place in `region`."""
    scores = []
    for cutout in cutouts:
        inside = _cross_correlate(region, cutout.mask)[0]
        scores.append(correlations(picture, cutout).where(inside >= _MIN_INSIDE * inside.max(), -2))
    stacked = torch.stack(scores)
    which, down, right = map(int, torch.unravel_index(stacked.argmax().cpu(), stacked.shape))
    best = cutouts[which].shifted(down, right)
    return Cutout(best.latent, best.mask * region)


def blend_cutouts(
    pictures: Tensor, cutouts: Sequence[Cutout], margin: int, amount: float
) -> Tensor:
    """Blends a batch of pictures towards the cutouts, and a margin round them towards the scenery.

    The margin removes anything that the portrait does not have, such as a hat.
    """
    near = (box_blur(torch.stack([c.mask for c in cutouts]).amax(0).round(), margin) > 0).float()
    target = scenery_behind(pictures, near, margin)
    for cutout in cutouts:
        target = target.lerp(cutout.latent, cutout.mask)
    return pictures.lerp(target, amount)


def scenery_behind(pictures: Tensor, mask: Tensor, reach: int) -> Tensor:
    """Fills a mask of zeros and ones with a blur of what is round it."""

    def blurred(picture: Tensor) -> Tensor:
        half = max(1, reach // 2)
        return box_blur(box_blur(picture, reach + half), half)

    support = blurred(1 - mask)
    scenery = blurred(pictures * (1 - mask)) / support.clamp(1e-4)
    return pictures.lerp(scenery, mask * (support > 1e-4))


def box_blur(picture: Tensor, radius: int) -> Tensor:
    """Averages over a square window in two one-dimensional passes, which is far quicker."""
    side = 2 * radius + 1
    return avg_pool2d(avg_pool2d(picture, (side, 1), 1, (radius, 0)), (1, side), 1, (0, radius))


def _cross_correlate(picture: Tensor, template: Tensor) -> Tensor:
    size = (2 * picture.shape[1], 2 * picture.shape[2])
    spectrum = torch.fft.rfft2(picture, size) * torch.fft.rfft2(template, size).conj()
    products: Tensor = torch.fft.irfft2(spectrum, size)
    return products
