"""Cross-attention reads the same text at every step, so some of its work is done only once."""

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
    """Keep the text's keys and values from step to step."""
    with ExitStack() as undo:
        for layer in attention_layers(unet, cross=True):
            for projection in (layer.module.to_k, layer.module.to_v):
                patch(projection, _remembering(projection.forward), undo)
        yield


def skipped_zero_negative(unet: Any) -> AbstractContextManager[None]:
    """For a negative of zeros. Its values are zero, so its attention is zero whatever the query."""

    def positive(
        layer: AttentionLayer, attend: Attend, own: Tensor, text: Any, bias: Any
    ) -> Tensor:
        if not isinstance(text, Tensor):  # an IP-Adapter adds rows of its own
            return attend(own, text, bias)
        output = attend(own[1:], last_branch(text), None if bias is None else bias[1:])
        return torch.cat([nothing[layer.name].expand_as(output), output])

    layers, last_branch = attention_layers(unet, cross=True), _remembering(lambda text: text[1:])
    nothing = {layer.name: layer.module.to_out[0].bias for layer in layers}
    return hooked_attention(layers, positive, steady=True)


def _remembering(function: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    """Of its first argument only, since a CUDA graph goes on reading that result."""
    first: list[Tensor] = []

    def remembered(given: Tensor) -> Tensor:
        if not first:
            first.extend((given, function(given)))
        return first[1] if given is first[0] else function(given)

    return remembered
