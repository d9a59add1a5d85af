"""Loads the models that score pictures."""

from importlib.util import find_spec
from typing import Any

import torch

from storyloom.backends.diffusers.loading.hub import load_errors
from storyloom.backends.diffusers.quiet import quiet
from storyloom.errors import General, StoryloomError
from storyloom.research.evaluate.paper_models import CarveKit, DreamSim

_PACKAGES = {"dreamsim": DreamSim, "carvekit": CarveKit}
"""The models that come as packages, each of which is named as its role is."""


def load_model(role: str, name: str, device: torch.device) -> Any:
    """`role` is a key of `choices.MODELS`. Any failure is raised as a `StoryloomError`."""
    if role in _PACKAGES and not find_spec(role):
        raise StoryloomError(f"{role} is not installed.", General.NEEDS_EXTRA, extra="papers")
    with load_errors(name), quiet():
        if role in _PACKAGES:
            return _PACKAGES[role](device)
        # transformers takes seconds to import, and the built-in worlds' metrics do without it.
        from storyloom.research.evaluate.encoders import Clip, Dino, Siglip

        if role == "dino":
            return Dino(name, device)
        if role == "siglip-t":
            return Siglip(name, device)
        return Clip(name, device)
