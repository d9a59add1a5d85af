"""Draw one shot, with whichever of the sharing methods it asks for."""

import math
import re
import threading
from collections.abc import Mapping
from typing import Any

import psutil
from PIL.Image import Image

from storyloom.attention.wrap import attention_layers
from storyloom.backbones.backbone import Backbone, OnStep
from storyloom.backbones.quiet import quiet
from storyloom.conditioning.edit import condition
from storyloom.conditioning.shot import Shot
from storyloom.errors import StoryloomError, warn
from storyloom.sharing import consistory, storydiffusion
from storyloom.sharing.anchor import Anchoring

# A diffusers pipeline keeps its state on itself, and several callers may share one.
DRAWING = threading.RLock()


class Easel:
    """A picture depends on its shot and the model alone. What is remembered only saves time."""

    def __init__(self, backbone: Backbone) -> None:
        self._backbone, self._anchoring = backbone, Anchoring(backbone)
        self._records: dict[Shot, Any] = {}

    def draw(self, shot: Shot, portraits: Mapping[str, Image], on_step: OnStep | None) -> Image:
        """`portraits` are by their digests."""
        try:
            with DRAWING, quiet():
                if shot.cast and shot.method.leads:
                    return self._draw_after_leads(shot, on_step)
                text = condition(shot, self._backbone.encode)
                if shot.is_portrait:
                    return self._anchoring.draw_portrait(text, shot, on_step)
                if shot.cast:
                    return self._anchoring.draw(text, shot, portraits, on_step)
                return self._backbone.generate(text, shot, on_step)
        except RuntimeError as error:
            # CUDA has a class for this; MPS and the CPU only say so.
            if not re.search("out of memory|can't allocate memory", str(error)):
                raise
            raise StoryloomError(
                "Out of memory. Close other programs, or use --memory offload, "
                "--memory sequential or a smaller --size. --compile also takes memory."
            ) from error

    def _draw_after_leads(self, shot: Shot, on_step: OnStep | None) -> Image:
        # Records are gigabytes on SDXL, so only this scene's are kept.
        self._records = {lead: own for lead, own in self._records.items() if lead in shot.leads}
        draw: Any = consistory.draw if shot.method.consistory else storydiffusion.draw

        def drawn(own: Shot, record: bool, on_step: OnStep | None) -> Image:
            anchors = [self._records[lead] for lead in own.leads]
            text = condition(own, self._backbone.encode)
            result: tuple[Image, object] = draw(self._backbone, text, own, anchors, record, on_step)
            image, left = result
            if record:
                self._records[own] = left
            return image

        if not self._records:
            _warn_if_short_of_memory(self._backbone, shot)
        for lead in shot.leads:
            if lead not in self._records:
                drawn(lead, True, None)
        return drawn(shot, len(shot.leads) < shot.method.leads and not shot.variation, on_step)


def _warn_if_short_of_memory(backbone: Backbone, shot: Shot) -> None:
    """The system would kill the process rather than let it say so afterwards."""
    unet, grid, sampling = backbone.pipe.unet, backbone.grid(shot), shot.sampling
    layers = (layer for layer in attention_layers(unet, cross=False) if layer.is_up)
    values = sum(math.prod(layer.grid(grid)) * layer.module.query_dim for layer in layers)
    record = values * unet.dtype.itemsize * sampling.steps * (2 if sampling.guidance > 1 else 1)
    needed = record * (shot.method.leads + bool(shot.method.consistory)) / 2
    if needed > psutil.virtual_memory().available:
        warn(
            f"This method keeps about {needed / 1e9:.0f} GB in RAM, more than is free. "
            "Use fewer --steps, a smaller --size, or --method anchor."
        )
