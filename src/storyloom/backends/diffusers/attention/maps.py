"""Records cross-attention maps, which show where in a picture chosen words are attended to."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

from storyloom.backends.diffusers.attention.hooks import (
    AttentionCall,
    AttentionLayer,
    hooked_attention,
)


@contextmanager
def attention_to(
    rows: Sequence[int], layers: Sequence[AttentionLayer], when: Callable[[], bool] = lambda: True
) -> Iterator[list[Tensor]]:
    """Collects the positive branch's attention to text `rows` at each call, averaged over heads."""
    maps: list[Tensor] = []

    def record(call: AttentionCall) -> Tensor:
        layer, hidden_states, text, bias, attend = call
        attn = layer.module
        words = text[0] if isinstance(text, tuple) else text  # IP-Adapter adds its own tokens.
        query = attn.head_to_batch_dim(attn.to_q(hidden_states[-1:])).float()
        key = attn.head_to_batch_dim(attn.to_k(words[-1:])).float()
        weights = torch.softmax(attn.scale * query @ key.mT, dim=-1)
        maps.append(weights[..., list(rows)].sum(-1).mean(0).cpu())
        return attend(hidden_states, text, bias)

    with hooked_attention(layers, record, when):
        yield maps


def on_grid(mask: Tensor, grid: tuple[int, int], min_cover: float = 0.4) -> Tensor:
    """Returns which tokens of `grid` a (1, height, width) mask covers by at least `min_cover`."""
    cover = adaptive_avg_pool2d(mask.float(), grid).flatten()
    return cover >= min(min_cover, float(cover.max()))
