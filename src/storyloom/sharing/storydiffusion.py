"""StoryDiffusion (Zhou et al. 2024): attend to a random share of the first scenes' tokens."""

from collections.abc import Sequence
from typing import Any

import torch
from PIL.Image import Image
from torch import Tensor

from storyloom.attention.shared import attend_also, random_share
from storyloom.attention.wrap import Attend, Interpose, Layer, attention_layers, wrapped
from storyloom.backbones.backbone import Backbone, OnStep
from storyloom.backbones.probe import Clock, clocked
from storyloom.conditioning.edit import Conditioning
from storyloom.conditioning.shot import Shot
from storyloom.methods.steps import StoryDiffusion

Bank = dict[tuple[int, str], Tensor]
"""Tokens on the CPU, by step and layer."""

_LATE_FROM = 20


def draw(
    backbone: Backbone,
    text: Conditioning,
    shot: Shot,
    anchors: Sequence[Bank],
    record: bool,
    on_step: OnStep | None,
) -> tuple[Image, Bank]:
    bank: Bank = {}
    assert shot.method.storydiffusion
    layers = [layer for layer in attention_layers(backbone.pipe.unet, cross=False) if layer.is_up]
    with clocked(backbone) as clock:
        step, seed = shot.method.storydiffusion, shot.sampling.seed
        with wrapped(layers, sharing(step, clock, anchors, bank if record else None, seed)):
            return backbone.generate(text, shot, on_step), bank


def sharing(
    step: StoryDiffusion, clock: Clock, anchors: Sequence[Bank], bank: Bank | None, seed: int
) -> Interpose:
    # Apart, so that a scene is the same picture whether or not it is recorded.
    skipping, sampling = (torch.Generator("cpu").manual_seed(seed + k) for k in (1, 2))

    def share(layer: Layer, attend: Attend, own: Tensor, _: Any, __: Tensor | None) -> Tensor:
        key = (clock.step, layer.name)
        if bank is not None:
            bank[key] = random_share(own, step.share, sampling).cpu()
        skip = step.skip_early if clock.of_fifty < _LATE_FROM else step.skip_late
        if not anchors or torch.rand(1, generator=skipping) < skip:
            return attend(own, None, None)
        return attend_also(attend, own, own, torch.cat([anchor[key] for anchor in anchors], dim=1))

    return share
