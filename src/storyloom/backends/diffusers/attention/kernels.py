"""Keeps torch away from the kernels that take many times the memory, on cards and on Macs."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from torch.overrides import TorchFunctionMode

from storyloom.backends.diffusers.hardware import lacks_bfloat16

SLICE_BYTES = 2**28
"""The size of the attention scores that a Mac computes at once."""


def frugal_kernels(device: torch.device, dtype: torch.dtype) -> AbstractContextManager[object]:
    """The context in which to run a model that has this dtype. It changes no weights."""
    if device.type == "mps":
        return SlicedAttention()
    if dtype == torch.bfloat16 and lacks_bfloat16(device):
        return Float32Kernels()
    return nullcontext()


class Float32Kernels(TorchFunctionMode):
    """Runs bfloat16 attention and convolutions in float32, and rounds their results back.

    Before Ampere, neither the memory-efficient attention nor cuDNN takes bfloat16. torch would
    then build every attention score, and nine copies of a convolution's input. Both also take
    float16, but a model that was trained in bfloat16 can overflow in that.
    """

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func not in (scaled_dot_product_attention, torch.conv2d):
            return func(*args, **kwargs)
        if not any(_is_bfloat16(value) for value in (*args, *kwargs.values())):
            return func(*args, **kwargs)
        args = [_widened(value) for value in args]
        kwargs = {name: _widened(value) for name, value in kwargs.items()}
        return func(*args, **kwargs).to(torch.bfloat16)


def _is_bfloat16(value: object) -> bool:
    return isinstance(value, Tensor) and value.dtype == torch.bfloat16


def _widened(value: Any) -> Any:
    return value.float() if _is_bfloat16(value) else value


class SlicedAttention(TorchFunctionMode):
    """Attends with a few queries at a time, since torch on a Mac may build all scores at once."""

    def __init__(self, slice_bytes: int = SLICE_BYTES) -> None:
        self._slice_bytes = slice_bytes

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func is scaled_dot_product_attention:
            return self._attend(*args, **kwargs)
        return func(*args, **kwargs)

    def _attend(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        attn_mask: Tensor | None = None,
        dropout_p: float = 0.0,
        is_causal: bool = False,
        **options: Any,
    ) -> Tensor:
        bytes_per_query = query.shape[:-2].numel() * key.shape[-2] * torch.float32.itemsize
        step = max(1, self._slice_bytes // bytes_per_query)
        queries = query.shape[-2]
        if is_causal or step >= queries:  # a causal mask counts from the first query it is given
            return scaled_dot_product_attention(
                query, key, value, attn_mask, dropout_p, is_causal, **options
            )
        parts = []
        for start in range(0, queries, step):
            rows = slice(start, start + step)
            mask = attn_mask
            if mask is not None and mask.shape[-2] > 1:
                mask = mask[..., rows, :]
            part = scaled_dot_product_attention(
                query[..., rows, :], key, value, mask, dropout_p, **options
            )
            parts.append(part)
        return torch.cat(parts, dim=-2)
