"""Converts a region of a picture to a mask on a grid."""

import torch
from torch import Tensor


def region_mask(box: tuple[float, float, float, float], grid: tuple[int, int]) -> Tensor:
    """Returns a mask of shape (1, height, width) that covers `box`, and at least one cell."""
    left, top, right, bottom = box
    mask = torch.zeros(1, *grid)

    def cells(start: float, stop: float, count: int) -> slice:
        first = min(round(start * count), count - 1)
        return slice(first, max(round(stop * count), first + 1))

    mask[0, cells(top, bottom, grid[0]), cells(left, right, grid[1])] = 1
    return mask
