"""Renders scenes that attend to a story's first scenes, as ConsiStory and StoryDiffusion do."""

import math
import shutil
from pathlib import Path
from typing import Any

from PIL.Image import Image

from storyloom.backends.diffusers.attention.hooks import attention_layers
from storyloom.backends.diffusers.backbone import Backbone, OnStep
from storyloom.backends.diffusers.sharing.consistory import render_consistory
from storyloom.backends.diffusers.sharing.storydiffusion import render_storydiffusion
from storyloom.backends.diffusers.sharing.token_bank import bank_folder
from storyloom.errors import warn
from storyloom.planning.shot import Shot


class LeadsRenderer:
    """Renders a shot after recording its leads (the scenes it attends to), if not cached."""

    def __init__(self, backbone: Backbone) -> None:
        self._backbone = backbone
        self._recordings: dict[Shot, Any] = {}

    def render(self, shot: Shot, on_step: OnStep | None) -> Image:
        # Recordings are gigabytes on SDXL, so only those that this scene needs are kept.
        self._recordings = {s: saved for s, saved in self._recordings.items() if s in shot.leads}
        if not self._recordings:
            _warn_if_short_of_space(self._backbone, shot)
        for lead in shot.leads:
            if lead not in self._recordings:
                self._render(lead, True, None)
        is_lead = len(shot.leads) < shot.method.leads and not shot.variation
        return self._render(shot, is_lead, on_step)

    def _render(self, shot: Shot, record: bool, on_step: OnStep | None) -> Image:
        render = render_consistory if shot.method.consistory else render_storydiffusion
        leads = [self._recordings[lead] for lead in shot.leads]
        image, recording = render(self._backbone, shot, leads, record, on_step)
        if record:
            self._recordings[shot] = recording
        return image


def _warn_if_short_of_space(backbone: Backbone, shot: Shot) -> None:
    unet, grid, sampling = backbone.pipe.unet, backbone.grid(shot), shot.sampling
    layers = (layer for layer in attention_layers(unet, cross=False) if layer.is_up)
    values = sum(math.prod(layer.grid(grid)) * layer.module.query_dim for layer in layers)
    record = values * unet.dtype.itemsize * sampling.steps * (2 if sampling.guidance > 1 else 1)
    needed = record * (shot.method.leads + bool(shot.method.consistory)) / 2
    if (
        needed
        > shutil.disk_usage(next(filter(Path.exists, (bank_folder(), *bank_folder().parents)))).free
    ):
        warn(
            f"This keeps about {needed / 1e9:.0f} GB in {bank_folder()}, more than is free. "
            "Use --fast, fewer --steps, a smaller --size, or --method anchor."
        )
