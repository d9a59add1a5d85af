"""StoryDiffusion (Zhou et al. 2024), which attends to a sample of the first scenes' tokens."""

from collections.abc import Sequence

import torch
from PIL.Image import Image
from torch import Tensor

from storyloom.backends.diffusers.attention.hooks import (
    AttentionCall,
    AttentionHook,
    attention_layers,
    hooked_attention,
)
from storyloom.backends.diffusers.attention.shared import attend_also, random_share
from storyloom.backends.diffusers.backbone import Backbone, OnStep
from storyloom.backends.diffusers.sharing.token_bank import TokenBank
from storyloom.backends.diffusers.text.edits import encode_and_edit
from storyloom.backends.diffusers.unet_hooks import StepCounter, counting_steps
from storyloom.methods.steps import StoryDiffusion
from storyloom.planning.shot import Shot

_LATE_FROM = 20


def render_storydiffusion(
    backbone: Backbone, shot: Shot, anchors: list[TokenBank], record: bool, on_step: OnStep | None
) -> tuple[Image, TokenBank]:
    text, bank = encode_and_edit(shot, backbone.encode), TokenBank()
    step, seed = shot.method.storydiffusion, shot.sampling.seed
    assert step
    layers = [layer for layer in attention_layers(backbone.pipe.unet, cross=False) if layer.is_up]
    with counting_steps(backbone) as counter:
        share = sharing(step, counter, anchors, bank if record else None, seed)
        with hooked_attention(layers, share):
            return backbone.generate(text, shot, on_step), bank


def sharing(
    step: StoryDiffusion,
    counter: StepCounter,
    anchors: Sequence[TokenBank],
    bank: TokenBank | None,
    seed: int,
) -> AttentionHook:
    # Two generators keep a scene's picture the same whether or not it is recorded.
    skipping, sampling = (torch.Generator("cpu").manual_seed(seed + k) for k in (1, 2))

    def share(call: AttentionCall) -> Tensor:
        key, hidden_states = (counter.step, call.layer.name), call.hidden_states
        if bank is not None:
            bank[key] = random_share(hidden_states, step.share, sampling)
        skip = step.skip_early if counter.step_of_50 < _LATE_FROM else step.skip_late
        if not anchors or torch.rand(1, generator=skipping) < skip:
            return call.attend(hidden_states, None, None)
        shared = torch.cat([anchor[key] for anchor in anchors], dim=1)
        return attend_also(call, hidden_states, hidden_states, shared)

    return share
