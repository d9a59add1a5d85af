"""Add a bias to the cross-attention logits of chosen text rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor, nn


@contextmanager
def biased_keys(unet: nn.Module, bias: Tensor | None) -> Iterator[None]:
    """While open, the positive branch of every cross-attention adds `bias` to its logits."""
    layers: list[Any] = [m for m in unet.modules() if getattr(m, "is_cross_attention", False)]
    installed = [layer.processor for layer in layers]
    try:
        if bias is not None:
            for layer in layers:
                layer.set_processor(_KeyBias(layer.processor, bias))
        yield
    finally:
        for layer, processor in zip(layers, installed, strict=True):
            layer.set_processor(processor)


class _KeyBias(nn.Module):
    """A module, so that a wrapped processor's weights stay in the UNet and move with it."""

    def __init__(self, inner: Any, bias: Tensor) -> None:
        super().__init__()
        self.inner, self.key_bias = inner, bias

    # diffusers passes on only the arguments that it finds in the signature of `__call__`.
    def __call__(
        self,
        attn: nn.Module,
        hidden_states: Tensor,
        encoder_hidden_states: Any = None,
        attention_mask: Tensor | None = None,
        ip_adapter_masks: Any = None,
    ) -> Any:
        mask = hidden_states.new_zeros(len(hidden_states), 1, len(self.key_bias))
        mask[-1] = self.key_bias  # with guidance, the negative branch comes first
        if attention_mask is not None:
            mask = mask + attention_mask
        extra = {} if ip_adapter_masks is None else {"ip_adapter_masks": ip_adapter_masks}
        return self.inner(
            attn,
            hidden_states,
            encoder_hidden_states=encoder_hidden_states,
            attention_mask=mask,
            **extra,
        )
