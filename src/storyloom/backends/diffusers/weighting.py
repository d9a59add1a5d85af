"""Applies a prompt's weights to its encoded rows."""

from collections.abc import Iterable

from torch import Tensor


def weighted(rows: Tensor, empty: Tensor, weights: Iterable[tuple[slice, float]]) -> Tensor:
    """Each weighted row z becomes e + w (z - e), where e is the empty prompt's row in that place.

    Unlike w z, this turns the row, so it still has an effect in a model that normalises its rows.
    """
    result = rows.clone()
    for span, weight in weights:
        z = rows[span].float()
        e = empty[span].float()
        result[span] = e + weight * (z - e)
    return result
