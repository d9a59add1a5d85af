"""Moves tensors to float64 on the CPU for the maths, and back, so that any device works."""

import torch
from torch import Tensor


def to_float64(rows: Tensor) -> Tensor:
    """Returns a float64 copy of `rows` on the CPU."""
    # The move comes before the cast, because MPS has no float64.
    return rows.detach().cpu().to(torch.float64, copy=True)


def cast_like(result: Tensor, rows: Tensor) -> Tensor:
    """Returns `result` with the dtype and device of `rows`."""
    return result.to(rows.dtype).to(rows.device)
