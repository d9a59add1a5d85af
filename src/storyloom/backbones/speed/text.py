"""Avoids repeating the cross-attention work on the text, which is the same at every step."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor

from storyloom.backbones.attention.hooks import (
    Attend,
    AttentionLayer,
    attention_layers,
    hooked_attention,
)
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

    def positive_only(
        layer: AttentionLayer, attend: Attend, hidden_states: Tensor, text: Any, bias: Any
    ) -> Tensor:
        if not isinstance(text, Tensor):  # An IP-Adapter adds image rows, which are not zero.
            return attend(hidden_states, text, bias)
        output = attend(hidden_states[1:], last_branch(text), None if bias is None else bias[1:])
        return torch.cat([biases[layer.name].expand_as(output), output])

    layers = attention_layers(unet, cross=True)
    last_branch = _cache_first_call(lambda text: text[1:])
    biases = {layer.name: layer.module.to_out[0].bias for layer in layers}
    return hooked_attention(layers, positive_only, graph_safe=True)


def _cache_first_call(function: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    """Caches only the first call's result, and never replaces it, since a CUDA graph reads it."""
    first: list[Tensor] = []

    def cached(tensor: Tensor) -> Tensor:
        if not first:
            first.extend((tensor, function(tensor)))
        return first[1] if tensor is first[0] else function(tensor)

    return cached
