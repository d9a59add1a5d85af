"""`--compile`: torch.compile on the parts that no method touches, so that none recompiles them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from storyloom.backbones.speed.patch import patch
from storyloom.errors import StoryloomError, first_line

# Each width and size of block is compiled on its own. torch gives up after 8.
_MOST_SHAPES = 256


@contextmanager
def compiled(denoiser: Any, vae: Any) -> Iterator[None]:
    from diffusers.models.attention import BasicTransformerBlock
    from diffusers.models.resnet import ResnetBlock2D

    joint = ("transformer_blocks", "single_transformer_blocks")
    with ExitStack() as undo:
        undo.enter_context(torch._dynamo.config.patch(cache_size_limit=_MOST_SHAPES))
        for part in (*denoiser.modules(), *vae.decoder.modules()):
            if type(part) is BasicTransformerBlock and part.norm_type == "layer_norm":
                patch(part, partial(_transformer_block, part), undo)
            elif type(part) is ResnetBlock2D:
                patch(part, partial(_compiled(ResnetBlock2D.forward), part), undo)
        for block in (own for name in joint for own in getattr(denoiser, name, ())):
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
    """A UNet's block. Attention is left out of what is compiled: it is already fused kernels."""
    extra = cross_attention_kwargs or {}
    seen = block.attn1(_compiled(_normed)(block.norm1, tokens), None, attention_mask, **extra)
    tokens, normed = _compiled(_added_and_normed)(block.norm2, tokens, seen)
    read = block.attn2(normed, encoder_hidden_states, encoder_attention_mask, **extra)
    return _compiled(_fed_forward)(block.norm3, block.ff, tokens, read)


def _normed(norm: Any, tokens: Tensor) -> Any:
    return norm(tokens)


def _added_and_normed(norm: Any, tokens: Tensor, change: Tensor) -> tuple[Tensor, Tensor]:
    tokens = tokens + change
    return tokens, norm(tokens)


def _fed_forward(norm: Any, feed: Any, tokens: Tensor, change: Tensor) -> Any:
    tokens = tokens + change
    return tokens + feed(norm(tokens))


@cache
def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    return torch.compile(function, dynamic=False)
