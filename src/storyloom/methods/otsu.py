"""Otsu's threshold."""

import torch
from torch import Tensor


def above_otsu(values: Tensor) -> Tensor:
    """Subtracts from `values` the threshold that splits them into the two most distinct groups."""
    ordered = values.flatten().sort().values
    if len(ordered) < 2:
        return torch.ones_like(values)
    low, sums = torch.arange(1, len(ordered)), ordered.cumsum(0)[:-1]
    high = len(ordered) - low
    split = int((low * high * (sums / low - (ordered.sum() - sums) / high) ** 2).argmax())
    return values - ordered[split : split + 2].mean()
