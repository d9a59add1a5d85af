"""Gram-Schmidt decorrelation of scenes (DeCorStory, eq. 4 to 6)."""

from collections.abc import Sequence

import torch
from torch import Tensor

from storyloom.methods.precision import cast_like, to_float64
from storyloom.methods.steps import GramSchmidt

__all__ = ["GramSchmidt", "decorrelate"]

# A residual shorter than this fraction of the scene's mean is treated as rounding error.
_ROUNDING = 1e-6


def decorrelate(rows: Tensor, scenes: Sequence[slice], step: GramSchmidt = GramSchmidt()) -> Tensor:
    """Shift each scene's rows so that the scenes' means are orthogonal, at their old lengths.

    `rows` is one encoder's output, tokens by channels, and `scenes` are spans of it.
    """
    c = to_float64(rows)
    basis: list[Tensor] = []
    for span in scenes:
        m = c[span].mean(0)
        length = torch.linalg.norm(m)
        residual = m
        for q in basis:
            residual = residual - (residual @ q) * q
        remaining = torch.linalg.norm(residual)
        moved = c[span]
        if remaining > 0 and remaining >= max(step.min_residual, _ROUNDING) * length:
            basis.append(residual / remaining)
            moved = moved + length * basis[-1] - m
        if step.unit_length and length > 0:
            moved = moved / length
        c[span] = c[span].lerp(moved, step.strength)
    return cast_like(c, rows)
