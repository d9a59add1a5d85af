"""Where the maths is done: in float64 on the CPU, which every device's tensors can reach."""

import torch
from torch import Tensor


def to_float64(rows: Tensor) -> Tensor:
    """A copy of `rows` to work on."""
    # Two moves, because MPS has no float64.
    return rows.detach().cpu().to(torch.float64, copy=True)


def cast_like(result: Tensor, rows: Tensor) -> Tensor:
    """`result` in the type and on the device of `rows`."""
    return result.to(rows.dtype).to(rows.device)
