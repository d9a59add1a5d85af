"""Turns encoded text into the arguments of SDXL's and SD 1.5's pipelines."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from storyloom.backends.diffusers.attention.key_bias import biased_keys
from storyloom.backends.diffusers.conditioning import Conditioning
from storyloom.methods.ipca import identity_bias
from storyloom.methods.precision import cast_like
from storyloom.planning.shot import Sampling


@contextmanager
def text_inputs(pipe: Any, text: Conditioning, sampling: Sampling) -> Iterator[dict[str, Any]]:
    rows = _joined(text)
    given = {"pooled_prompt_embeds": text.pooled}
    if text.negative:
        negative = _joined(text.negative)
        pooled = text.negative.pooled
        if text.padding:
            rows, negative = _padded(rows, negative, _joined(text.padding))
        if sampling.negative is None and pipe.config.get("force_zeros_for_empty_prompt"):
            assert pooled is not None
            negative = torch.zeros_like(negative)
            pooled = torch.zeros_like(pooled)
        given["negative_prompt_embeds"] = negative.repeat(len(rows), 1, 1).flatten(0, 1)[None]
        given["negative_pooled_prompt_embeds"] = pooled
    rows = rows.flatten(0, 1)[None]
    given["prompt_embeds"] = rows
    bias = None
    if text.identity_weight != 1:
        identity = text.shared_identity(len(text.encoders))
        bias = cast_like(identity_bias(rows.shape[1], identity, text.identity_weight), rows)
    with biased_keys(pipe.unet, bias):
        yield {name: value for name, value in given.items() if value is not None}


def _joined(text: Conditioning) -> Tensor:
    """The encoders' rows side by side, as (copies, rows, channels). Literal IPCA makes two copies.

    The tokenizers may count a chunk differently, so all rows are put in the first one's order.
    """
    order = list(text.encoders[0].order)
    parts = []
    for output in text.encoders:
        copies = output.rows.reshape(-1, len(order), output.rows.shape[1])
        in_chunk_order = torch.tensor(output.order).argsort()
        parts.append(copies[:, in_chunk_order[order]])
    return torch.cat(parts, dim=2)


def _padded(rows: Tensor, negative: Tensor, empty: Tensor) -> tuple[Tensor, Tensor]:
    """Gives the shorter branch empty chunks. Literal IPCA's copy of those is zeros."""
    missing = (negative.shape[1] - rows.shape[1]) // empty.shape[1]
    padding = empty.repeat(1, abs(missing), 1)
    if missing < 0:
        return rows, torch.cat([negative, padding], dim=1)
    copies = [padding, *[torch.zeros_like(padding)] * (len(rows) - 1)]
    return torch.cat([rows, torch.cat(copies)], dim=1), negative
