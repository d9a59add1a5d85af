"""Naive prompt reweighting, the baseline of One-Prompt-One-Story."""

from collections.abc import Sequence

from torch import Tensor

from storyloom.methods.steps import Npr

__all__ = ["Npr", "rescale"]


def rescale(rows: Tensor, scenes: Sequence[slice], target: int, step: Npr = Npr()) -> Tensor:
    """Scale the rows of scene `target` up, and those of the other scenes down."""
    c = rows.clone()
    for k, span in enumerate(scenes):
        factor = step.own if k == target else step.others
        c[span] *= factor
    return c
