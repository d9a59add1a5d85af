"""Blurs latents of shape (channels, height, width), and masks of shape (1, height, width)."""

from torch import Tensor
from torch.nn.functional import avg_pool2d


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
