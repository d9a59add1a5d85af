"""Wraps DreamSim and CarveKit, which the papers score with. They are in the `papers` extra."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

import torch
from PIL.Image import Image
from torch import Tensor


class DreamSim:
    """Embeds pictures so that DreamSim's distance is one minus the cosine of two embeddings."""

    def __init__(self, device: torch.device) -> None:
        from dreamsim import dreamsim

        hub = torch.hub.get_dir()
        cache = Path(hub, "dreamsim")
        cache.mkdir(parents=True, exist_ok=True)
        try:
            with redirect_stdout(sys.stderr):  # DreamSim prints, which would corrupt JSON output.
                self._model, self._prepare = dreamsim(device=str(device), cache_dir=str(cache))
        finally:
            torch.hub.set_dir(hub)  # DreamSim points torch.hub at its cache folder.
        self._device = device

    @torch.no_grad()
    def embed(self, images: Sequence[Image]) -> Tensor:
        pixels = torch.cat([self._prepare(image) for image in images])
        features: Tensor = self._model.embed(pixels.to(self._device))
        return features.cpu()


class CarveKit:
    def __init__(self, device: torch.device) -> None:
        from carvekit.api.high import HiInterface

        self._cut_out = HiInterface(object_type="object", device=str(device))

    def masks(self, images: Sequence[Image]) -> list[Image]:
        # CarveKit resizes its inputs and changes their mode in place, so it gets copies.
        cut_outs = self._cut_out([image.copy() for image in images])
        return [
            cut_out.getchannel("A").resize(image.size)
            for cut_out, image in zip(cut_outs, images, strict=True)
        ]
