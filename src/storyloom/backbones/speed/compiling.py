"""Implements `--compile` on the modules that no method patches, so that no method recompiles."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from storyloom.backbones.speed.patch import patch
from storyloom.errors import StoryloomError, first_line

# Each block width and input size is compiled separately, and torch's default limit is 8.
_MAX_SHAPES = 256


@contextmanager
def compiled(denoiser: Any, vae: Any) -> Iterator[None]:
    from diffusers.models.attention import BasicTransformerBlock
    from diffusers.models.resnet import ResnetBlock2D

    joint = ("transformer_blocks", "single_transformer_blocks")
    with ExitStack() as undo:
        undo.enter_context(torch._dynamo.config.patch(cache_size_limit=_MAX_SHAPES))
        for part in (*denoiser.modules(), *vae.decoder.modules()):
            if type(part) is BasicTransformerBlock and part.norm_type == "layer_norm":
                patch(part, partial(_transformer_block, part), undo)
            elif type(part) is ResnetBlock2D:
                patch(part, partial(_compiled(ResnetBlock2D.forward), part), undo)
        for block in (block for name in joint for block in getattr(denoiser, name, ())):
            patch(block, partial(_compiled(type(block).forward), block), undo)
        try:
            yield
        except torch._dynamo.exc.TorchDynamoException as error:
            raise StoryloomError(
                "--compile failed. It needs a C++ compiler, and Triton on a GPU: install them, or "
                f"draw with --no-compile. torch said: {first_line(error)}."
            ) from error


def _transformer_block(
    block: Any,
    tokens: Tensor,
    attention_mask: Tensor | None = None,
    encoder_hidden_states: Any = None,
    encoder_attention_mask: Tensor | None = None,
    cross_attention_kwargs: dict[str, Any] | None = None,
    **_: object,
) -> Any:
    """Runs a BasicTransformerBlock compiled, except attention, whose kernels are already fused."""
    kwargs = cross_attention_kwargs or {}
    attn1_out = block.attn1(_compiled(_norm)(block.norm1, tokens), None, attention_mask, **kwargs)
    tokens, normed = _compiled(_add_and_norm)(block.norm2, tokens, attn1_out)
    attn2_out = block.attn2(normed, encoder_hidden_states, encoder_attention_mask, **kwargs)
    return _compiled(_add_and_feed_forward)(block.norm3, block.ff, tokens, attn2_out)


def _norm(norm: Any, tokens: Tensor) -> Any:
    return norm(tokens)


def _add_and_norm(norm: Any, tokens: Tensor, residual: Tensor) -> tuple[Tensor, Tensor]:
    tokens = tokens + residual
    return tokens, norm(tokens)


def _add_and_feed_forward(norm: Any, feed: Any, tokens: Tensor, residual: Tensor) -> Any:
    tokens = tokens + residual
    return tokens + feed(norm(tokens))


@cache
def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    return torch.compile(function, dynamic=False)
