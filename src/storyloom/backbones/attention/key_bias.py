"""Adds a bias to the cross-attention logits of chosen text rows."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from torch import Tensor

from storyloom.backbones.attention.hooks import (
    Attend,
    AttentionLayer,
    attention_layers,
    hooked_attention,
)


def biased_keys(
    unet: Any,
    bias: Tensor | Callable[[AttentionLayer], Tensor] | None,
    when: Callable[[], bool] = lambda: True,
) -> AbstractContextManager[None]:
    """Adds `bias` (per key, or per query and key) to the positive branch's attention logits."""
    if bias is None:
        return nullcontext()

    def biased(
        layer: AttentionLayer, attend: Attend, states: Tensor, text: Any, mask: Tensor | None
    ) -> Tensor:
        values = bias(layer) if callable(bias) else bias[None]
        added = states.new_zeros(len(states), *values.shape)
        added[-1] = values  # With guidance, the negative branch comes first.
        return attend(states, text, added if mask is None else added + mask)

    return hooked_attention(attention_layers(unet, cross=True), biased, when, graph_safe=True)
