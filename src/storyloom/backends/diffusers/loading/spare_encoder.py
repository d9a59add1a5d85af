"""Drops a large text encoder while pictures are drawn, and loads it again for a new prompt."""

import gc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from storyloom.backends.diffusers.hardware import empty_cache
from storyloom.backends.diffusers.loading.single_file import read_header
from storyloom.backends.diffusers.loading.source import ModelSource


@dataclass(frozen=True)
class SpareEncoder:
    pipe: Any
    component: str
    device: torch.device
    load: Callable[[], torch.nn.Module]

    def drop(self) -> None:
        if getattr(self.pipe, self.component) is not None:
            setattr(self.pipe, self.component, None)
            gc.collect()
            empty_cache(self.device)

    def bring_back(self) -> None:
        if getattr(self.pipe, self.component) is None:
            setattr(self.pipe, self.component, self.load().to(self.device))


def spare_encoder_of(source: ModelSource) -> str | None:
    """Names the large encoder, if it is needed only at first and its own files hold all of it."""
    if not source.family.encodes_first:
        return None
    encoder = source.family.encoders[-1]
    checkpoint = source.checkpoint
    # From a file of klein, only the transformer is read.
    if (
        checkpoint
        and not checkpoint.klein_width
        and checkpoint.header.has(encoder.checkpoint_prefix)
    ):
        return None
    for file, _ in source.loras:
        if file.suffix != ".safetensors":
            return None
        if any("lora_te" in key or "text_encoder" in key for key in read_header(file).shapes):
            return None
    return encoder.component
