"""Saves a UNet's attention layers from reading their processor's signature at every call."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from storyloom.backbones.attention.hooks import attention_layers
from storyloom.backbones.speed.patch import patch

_KNOWN_TO_EVERY_PROCESSOR = frozenset({"encoder_hidden_states", "attention_mask"})


@contextmanager
def direct_processor_calls(unet: Any) -> Iterator[None]:
    """diffusers reads the signature only to filter extra arguments, and most calls have none."""
    with ExitStack() as undo:
        for cross in (False, True):
            for layer in attention_layers(unet, cross=cross):
                patch(layer.module, _direct_forward(layer.module), undo)
        yield


def _direct_forward(attn: Any) -> Callable[..., Any]:
    stock = attn.forward

    def forward(*args: Any, **kwargs: Any) -> Any:
        if len(args) == 1 and kwargs.keys() == _KNOWN_TO_EVERY_PROCESSOR:
            return attn.processor(attn, *args, **kwargs)
        return stock(*args, **kwargs)

    return forward
