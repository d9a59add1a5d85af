"""Where in a picture some words are attended to."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

from storyloom.backbones.attention.hooks import Attend, AttentionLayer, hooked_attention


@contextmanager
def attention_to(
    rows: Sequence[int], layers: Sequence[AttentionLayer], when: Callable[[], bool] = lambda: True
) -> Iterator[list[Tensor]]:
    """Collects each call's attention to `rows` of the text: positive branch, mean over heads."""
    maps: list[Tensor] = []

    def watch(
        layer: AttentionLayer, attend: Attend, own: Tensor, text: Any, bias: Tensor | None
    ) -> Tensor:
        attn, words = layer.module, text[0] if isinstance(text, tuple) else text
        query = attn.head_to_batch_dim(attn.to_q(own[-1:])).float()
        key = attn.head_to_batch_dim(attn.to_k(words[-1:])).float()
        weights = torch.softmax(attn.scale * query @ key.mT, dim=-1)
        maps.append(weights[..., list(rows)].sum(-1).mean(0).cpu())
        return attend(own, text, bias)

    with hooked_attention(layers, watch, when):
        yield maps


def on_grid(mask: Tensor, grid: tuple[int, int], least: float = 0.4) -> Tensor:
    """Which tokens of a grid are at least that much covered by a mask of (1, height, width)."""
    cover = adaptive_avg_pool2d(mask.float(), grid).flatten()
    return cover >= min(least, float(cover.max()))
