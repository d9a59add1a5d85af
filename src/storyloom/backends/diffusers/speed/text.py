"""Avoids repeating the cross-attention work on the text, which is the same at every step."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from torch import Tensor

from storyloom.backends.diffusers.attention.hooks import attention_layers
from storyloom.backends.diffusers.speed.patch import patch


@contextmanager
def cached_text_projections(unet: Any) -> Iterator[None]:
    """Caches the text's keys and values from step to step."""
    with ExitStack() as undo:
        for layer in attention_layers(unet, cross=True):
            for projection in (layer.module.to_k, layer.module.to_v):
                patch(projection, _cache_first_call(projection.forward), undo)
        yield


def _cache_first_call(function: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    """Reuses the first call's result whenever the same tensor is passed again."""
    first_call: tuple[Tensor, Tensor] | None = None

    def cached(tensor: Tensor) -> Tensor:
        nonlocal first_call
        if first_call is None:
            first_call = (tensor, function(tensor))
        argument, result = first_call
        return result if tensor is argument else function(tensor)

    return cached
