"""Singular-value reweighting (One-Prompt-One-Story; DeCorStory, eq. 7 to 12)."""

from collections.abc import Sequence

import torch
from torch import Tensor

from storyloom.methods.precision import cast_like, to_float64
from storyloom.methods.steps import Svr

__all__ = ["Svr", "reweight"]


def reweight(
    rows: Tensor, scenes: Sequence[slice], end: slice, target: int, step: Svr = Svr()
) -> Tensor:
    """Enhance scene `target` and weaken the others.

    `rows` is one encoder's output, and `end` spans its end-of-text row and all padding.
    """
    c = to_float64(rows)
    enhance = [(scenes[target], step.alpha, step.beta)]
    others = [span for k, span in enumerate(scenes) if k != target]
    weaken = [(span, -step.alpha_weaken, step.beta_weaken) for span in others]
    numbers = torch.arange(len(c))
    edits = weaken + enhance if step.order == "weaken-first" else enhance + weaken
    for span, alpha, beta in edits:
        if step.end_rows == "stack":
            stack = torch.cat([numbers[span], numbers[end]])
            c[stack] = _rescale_spectrum(c[stack], alpha, beta)
        else:
            c[span] = _rescale_spectrum(c[span], alpha, beta)
            c[end] *= step.end_scale
    return cast_like(c, rows)


def _rescale_spectrum(x: Tensor, alpha: float, beta: float) -> Tensor:
    """Eq. 9 and 10; with a negative alpha, eq. 11."""
    u, sigma, vt = torch.linalg.svd(x, full_matrices=False)
    result: Tensor = u * (beta * torch.exp(alpha * sigma) * sigma) @ vt
    return result
