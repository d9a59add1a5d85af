"""Stores a pipeline's linear weights in 8 bits, with torchao."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

from storyloom.backends.diffusers.families import Family
from storyloom.backends.problems import ModelProblem
from storyloom.errors import General, StoryloomError, at_setting


def check_int8(family: Family) -> None:
    where = at_setting("memory")
    if family.denoiser != "transformer":
        sentence = f"The memory mode int8 is not for {family.name}."
        raise StoryloomError(sentence, ModelProblem.INT8_NOT_FOR_MODEL, where)
    if not find_spec("torchao"):
        sentence = "The memory mode int8 needs torchao."
        raise StoryloomError(sentence, General.NEEDS_EXTRA, where, extra="int8")


def quantise(components: Mapping[str, Any]) -> None:
    """Does what diffusers' TorchAoConfig does, but after loading, so LoRAs are merged first."""
    from torchao.quantization import Int8WeightOnlyConfig, quantize_

    # By default torchao would lower the precision of every float32 product in the process.
    config = Int8WeightOnlyConfig(set_inductor_config=False)
    for name, component in components.items():
        for layer in quantised_layers(name, component):
            quantize_(layer, config)


def quantised_layers(name: str, component: Any) -> list[Any]:
    """A language model's head is left, since it shares its weights with the embedding."""
    import torch  # A model is checked without it.

    if name == "vae" or not isinstance(component, torch.nn.Module):
        return []
    layers = (layer for key, layer in component.named_modules() if key != "lm_head")
    return [layer for layer in layers if isinstance(layer, torch.nn.Linear)]
