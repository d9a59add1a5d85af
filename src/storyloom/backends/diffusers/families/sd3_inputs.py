"""Turns encoded text into the arguments of SD3's pipeline."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from storyloom.backends.diffusers.conditioning import Conditioning


@contextmanager
def text_inputs(pipe: Any, text: Conditioning, t5_rows: int) -> Iterator[dict[str, Any]]:
    rows = _joined(pipe, text, t5_rows)
    given = {"prompt_embeds": rows[None], "pooled_prompt_embeds": text.pooled}
    if text.negative:
        given["negative_prompt_embeds"] = _joined(pipe, text.negative, t5_rows)[None]
        given["negative_pooled_prompt_embeds"] = text.negative.pooled
    copies = round(text.identity_weight) - 1
    if copies < 1:
        yield given
        return
    identity = [rows[: text.shared_identity(2).stop]]
    identity += [t5.rows[t5.spans.identity] for t5 in text.encoders[2:]]
    with _with_extra_rows(pipe.transformer, torch.cat(identity * copies)):
        yield given


def _joined(pipe: Any, text: Conditioning, t5_rows: int) -> Tensor:
    first, second, *t5 = text.encoders
    clip = torch.cat([first.rows, second.rows], 1)
    width = pipe.transformer.config.joint_attention_dim
    clip = pad(clip, (0, width - clip.shape[1]))
    return torch.cat([clip, t5[0].rows if t5 else clip.new_zeros(t5_rows, width)])


@contextmanager
def _with_extra_rows(transformer: Any, rows: Tensor) -> Iterator[None]:
    """Gives the positive branch more rows of text.

    A batch has one length and SD3 ignores attention masks, so the negative is run on its own.
    """
    negative: dict[str, Any] = {}

    def before(_: object, given: Any, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        batched = {name: value for name, value in options.items() if isinstance(value, Tensor)}
        negative.update(options | {name: value[:-1] for name, value in batched.items()})
        positive = options | {name: value[-1:] for name, value in batched.items()}
        text = positive["encoder_hidden_states"]
        positive["encoder_hidden_states"] = torch.cat([text, rows[None].to(text)], 1)
        return given, positive

    def after(_: object, __: object, output: tuple[Tensor]) -> tuple[Tensor]:
        if not len(negative["hidden_states"]):
            return output
        return (torch.cat([transformer.forward(**negative)[0], output[0]]),)

    with (
        transformer.register_forward_pre_hook(before, with_kwargs=True),
        transformer.register_forward_hook(after),
    ):
        yield
