"""Self-attention that also attends to tokens recorded from another picture."""

import math

import torch
from torch import Tensor

from storyloom.backbones.attention.hooks import Attend


def attend_also(
    attend: Attend, queries: Tensor, own: Tensor, shared: Tensor, weight: float = 1.0
) -> Tensor:
    """`queries` attend to the picture's `own` tokens, and to each `shared` one `weight` times."""
    context = torch.cat([own, shared.to(own)], dim=1)
    if weight == 1:
        return attend(queries, context, None)
    bias = own.new_zeros(len(own), 1, context.shape[1])
    bias[..., own.shape[1] :] = math.log(weight)
    return attend(queries, context, bias)


def random_share(tokens: Tensor, share: float, generator: torch.Generator) -> Tensor:
    """That share of the positions of (branch, position, channel), the same for each branch."""
    count = tokens.shape[1]
    return tokens[:, torch.randperm(count, generator=generator)[: round(count * share)]]
