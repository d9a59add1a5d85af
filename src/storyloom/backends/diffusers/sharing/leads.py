"""Renders scenes that attend to a story's first scenes, as ConsiStory and StoryDiffusion do."""

import math
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from PIL.Image import Image

from storyloom.backends.diffusers.attention.hooks import attention_layers
from storyloom.backends.diffusers.backbone import Backbone, OnStep
from storyloom.backends.diffusers.sharing.token_bank import bank_folder
from storyloom.backends.problems import ModelProblem
from storyloom.errors import warn
from storyloom.planning.shot import Shot

Render = Callable[[Backbone, Shot, list[Any], bool, OnStep | None], tuple[Image, Any]]
"""Takes the leads' recordings and whether to record, and returns the picture and its recording."""


class LeadsRenderer:
    """Renders a shot after recording its leads (the scenes it attends to), if not cached."""

    def __init__(self, backbone: Backbone, render: Render) -> None:
        self._backbone = backbone
        self._render_with_leads = render
        self._recordings: dict[Shot, Any] = {}

    def render(self, shot: Shot, pictures: Mapping[str, Image], on_step: OnStep | None) -> Image:
        # Recordings are gigabytes on SDXL, so only those that this scene needs are kept.
        self._recordings = {
            lead: recording for lead, recording in self._recordings.items() if lead in shot.leads
        }
        if not self._recordings:
            _warn_if_short_of_space(self._backbone, shot)
        for lead in shot.leads:
            if lead not in self._recordings:
                self._render(lead, True, None)
        is_lead = len(shot.leads) < shot.method.strategy.leads and not shot.variation
        return self._render(shot, is_lead, on_step)

    def _render(self, shot: Shot, record: bool, on_step: OnStep | None) -> Image:
        leads = [self._recordings[lead] for lead in shot.leads]
        image, recording = self._render_with_leads(self._backbone, shot, leads, record, on_step)
        if record:
            self._recordings[shot] = recording
        return image


def _warn_if_short_of_space(backbone: Backbone, shot: Shot) -> None:
    unet = backbone.pipe.unet
    grid = backbone.grid(shot)
    layers = (layer for layer in attention_layers(unet, cross=False) if layer.is_up)
    values = sum(math.prod(layer.grid(grid)) * layer.module.query_dim for layer in layers)
    branches = 2 if shot.sampling.guidance > 1 else 1
    recording_bytes = values * unet.dtype.itemsize * shot.sampling.steps * branches
    recordings = shot.method.strategy.leads
    if shot.method.uses("consistory"):  # it also records its plain pass
        recordings += 1
    needed = recording_bytes * recordings / 2
    existing_folder = next(filter(Path.exists, (bank_folder(), *bank_folder().parents)))
    if needed > shutil.disk_usage(existing_folder).free:
        warn(
            f"This keeps about {needed / 1e9:.0f} GB in {bank_folder()}, more than is free. "
            "Use fewer steps, or a smaller size.",
            ModelProblem.NO_SPACE_FOR_LEADS,
        )
