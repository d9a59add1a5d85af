"""Otsu's threshold."""

import torch
from torch import Tensor


def above_otsu(values: Tensor) -> Tensor:
    """Subtracts from `values` the threshold that splits them into the two most distinct groups."""
    ordered = values.flatten().sort().values
    if len(ordered) < 2:
        return torch.ones_like(values)
    # Each entry describes one way to split the values into a low and a high group.
    low_counts = torch.arange(1, len(ordered))
    high_counts = len(ordered) - low_counts
    low_sums = ordered.cumsum(0)[:-1]
    low_means = low_sums / low_counts
    high_means = (ordered.sum() - low_sums) / high_counts
    variances_between = low_counts * high_counts * (low_means - high_means) ** 2
    split = int(variances_between.argmax())
    return values - ordered[split : split + 2].mean()
