"""Adds a bias to the cross-attention logits of chosen text rows."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from torch import Tensor

from storyloom.backends.diffusers.attention.hooks import (
    AttentionCall,
    attention_layers,
    hooked_attention,
)


def biased_keys(
    unet: Any,
    bias: Tensor | Callable[[AttentionCall], Tensor] | None,
    when: Callable[[], bool] = lambda: True,
) -> AbstractContextManager[None]:
    """Adds `bias` (per key, or per query and key) to the positive branch's attention logits."""
    if bias is None:
        return nullcontext()

    def biased(call: AttentionCall) -> Tensor:
        values = bias(call) if callable(bias) else bias[None]
        added = call.hidden_states.new_zeros(len(call.hidden_states), *values.shape)
        added[-1] = values  # With guidance, the negative branch comes first.
        total = added if call.bias is None else added + call.bias
        return call.attend(call.hidden_states, call.context, total)

    return hooked_attention(attention_layers(unet, cross=True), biased, when)
