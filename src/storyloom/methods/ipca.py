"""Identity-preserving cross-attention (One-Prompt-One-Story; DeCorStory, eq. 13 to 15)."""

import math

import torch
from torch import Tensor

__all__ = ["append_identity", "attend", "identity_bias"]


def attend(q: Tensor, k: Tensor, v: Tensor, k_id: Tensor, v_id: Tensor, identity: slice) -> Tensor:
    """The published form, which also attends to the start and identity rows of `k_id` and `v_id`.

    Those come from encoding the identity alone. It is for the positive branch; tokens are axis -2.
    """
    keys = torch.cat([k, k_id[..., : identity.stop, :]], dim=-2)
    values = torch.cat([v, v_id[..., : identity.stop, :]], dim=-2)
    return torch.nn.functional.scaled_dot_product_attention(q, keys, values)


def identity_bias(keys: int, identity: slice, weight: float = 2.0) -> Tensor:
    """Returns a bias for the positive branch's logits that weights the start and identity keys.

    A causal encoder gives those rows the same values whatever follows them. So at weight 2 this
    equals `attend`, without encoding the identity a second time.
    """
    bias = torch.zeros(keys, dtype=torch.float64)
    bias[: identity.stop] = math.log(weight)
    return bias


def append_identity(rows: Tensor, identity: slice) -> Tensor:
    """Eq. 14 as printed: `rows`, then a copy in which all but the identity is zero.

    A UNet's key and value projections have no bias, so a zero row is a zero key and value.
    """
    copy = torch.zeros_like(rows)
    copy[identity] = rows[identity]
    return torch.cat([rows, copy])
