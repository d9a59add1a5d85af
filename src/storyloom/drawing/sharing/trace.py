"""Tracing: lay a portrait's subject over the place where a scene is forming one.

Pictures are latents of shape (channels, height, width), and masks are (1, height, width).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, pad

_INSIDE = 0.9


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
    """The normalised cross-correlation under the mask, for every shift, modulo twice the size."""
    mask, area = cutout.mask, cutout.mask.sum()
    template = (cutout.latent - (cutout.latent * mask).sum((1, 2), keepdim=True) / area) * mask
    energy = (_slid(picture**2, mask) - _slid(picture, mask) ** 2 / area).sum(0)
    return _slid(picture, template).sum(0) / (energy * template.square().sum()).clamp(1e-6).sqrt()


def placed(picture: Tensor, cutouts: Sequence[Cutout], region: Tensor) -> Cutout:
    """The cutout, at the shift within `region`, that the picture most resembles."""
    scores = []
    for cutout in cutouts:
        inside = _slid(region, cutout.mask)[0]
        scores.append(correlations(picture, cutout).where(inside >= _INSIDE * inside.max(), -2))
    stacked = torch.stack(scores)
    which, down, right = map(int, torch.unravel_index(stacked.argmax().cpu(), stacked.shape))
    found = cutouts[which].shifted(down, right)
    return Cutout(found.latent, found.mask * region)


def traced(pictures: Tensor, cutouts: Sequence[Cutout], margin: int, amount: float) -> Tensor:
    """Move a batch of pictures towards the cutouts, and a margin round them towards the scenery.

    The margin is what removes a hat that the portrait does not have.
    """
    near = (_box(torch.stack([c.mask for c in cutouts]).amax(0).round(), margin) > 0).float()

    def blurred(picture: Tensor) -> Tensor:
        half = max(1, margin // 2)
        return _box(_box(picture, margin + half), half)

    support = blurred(1 - near)
    scenery = blurred(pictures * (1 - near)) / support.clamp(1e-4)
    target = pictures.lerp(scenery, near * (support > 1e-4))
    for cutout in cutouts:
        target = target.lerp(cutout.latent, cutout.mask)
    return pictures.lerp(target, amount)


def _box(picture: Tensor, reach: int) -> Tensor:
    """The mean over a square, taken along one side and then the other, which is far quicker."""
    side = 2 * reach + 1
    return avg_pool2d(avg_pool2d(picture, (side, 1), 1, (reach, 0)), (1, side), 1, (0, reach))


def _slid(picture: Tensor, template: Tensor) -> Tensor:
    size = (2 * picture.shape[1], 2 * picture.shape[2])
    spectrum = torch.fft.rfft2(picture, size) * torch.fft.rfft2(template, size).conj()
    products: Tensor = torch.fft.irfft2(spectrum, size)
    return products
