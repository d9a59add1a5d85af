"""Self-attention that also attends to tokens recorded from another picture."""

import math

import torch
from torch import Tensor

from storyloom.backends.diffusers.attention.hooks import AttentionCall


def attend_also(
    call: AttentionCall, queries: Tensor, hidden_states: Tensor, shared: Tensor, weight: float = 1.0
) -> Tensor:
    """Attends to `hidden_states` and to `shared` tokens, each of which counts `weight` times."""
    context = torch.cat([hidden_states, shared.to(hidden_states)], dim=1)
    if weight == 1:
        return call.attend(queries, context, None)
    bias = hidden_states.new_zeros(len(hidden_states), 1, context.shape[1])
    bias[..., hidden_states.shape[1] :] = math.log(weight)
    return call.attend(queries, context, bias)


def random_share(tokens: Tensor, share: float, generator: torch.Generator) -> Tensor:
    """Samples a share of the positions of (branch, position, channel), alike in every branch."""
    count = tokens.shape[1]
    return tokens[:, torch.randperm(count, generator=generator)[: round(count * share)]]
