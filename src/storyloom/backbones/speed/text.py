"""Avoids repeating the cross-attention work on the text, which is the same at every step."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor

from storyloom.backbones.attention.hooks import AttentionCall, attention_layers, hooked_attention
from storyloom.backbones.speed.patch import patch


@contextmanager
def cached_text_projections(unet: Any) -> Iterator[None]:
    """Caches the text's keys and values from step to step."""
    with ExitStack() as undo:
        for layer in attention_layers(unet, cross=True):
            for projection in (layer.module.to_k, layer.module.to_v):
                patch(projection, _cache_first_call(projection.forward), undo)
        yield


def skipped_zero_negative(unet: Any) -> AbstractContextManager[None]:
    """Skips cross-attention for an all-zero negative, whose output is just the bias of to_out."""

    def positive_only(call: AttentionCall) -> Tensor:
        layer, hidden_states, text, bias, attend = call
        if not isinstance(text, Tensor):  # An IP-Adapter adds image rows, which are not zero.
            return attend(hidden_states, text, bias)
        output = attend(hidden_states[1:], last_branch(text), None if bias is None else bias[1:])
        return torch.cat([layer.module.to_out[0].bias.expand_as(output), output])

    last_branch = _cache_first_call(lambda text: text[1:])
    return hooked_attention(attention_layers(unet, cross=True), positive_only)


def _cache_first_call(function: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    """Reuses the first call's result whenever the same tensor is passed again."""
    first: list[Tensor] = []

    def cached(tensor: Tensor) -> Tensor:
        if not first:
            first.extend((tensor, function(tensor)))
        return first[1] if tensor is first[0] else function(tensor)

    return cached
