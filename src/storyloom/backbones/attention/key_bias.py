"""Add a bias to the cross-attention logits of chosen text rows."""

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
    """While open, the positive branch of every cross-attention adds `bias` to its logits.

    It has a value for each key, or for each query and key.
    """
    if bias is None:
        return nullcontext()

    def biased(
        layer: AttentionLayer, attend: Attend, own: Tensor, text: Any, given: Tensor | None
    ) -> Tensor:
        values = bias(layer) if callable(bias) else bias[None]
        mask = own.new_zeros(len(own), *values.shape)
        mask[-1] = values  # with guidance, the negative branch comes first
        return attend(own, text, mask if given is None else mask + given)

    return hooked_attention(attention_layers(unet, cross=True), biased, when, steady=True)
