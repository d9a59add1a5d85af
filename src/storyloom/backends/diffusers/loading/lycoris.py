"""Adds LyCORIS' LoHa, LoKr and DoRA to a pipeline's weights, which diffusers does not read."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

import torch
from torch import Tensor

from storyloom.backends.diffusers.loading.unet_names import original_name
from storyloom.errors import StoryloomError

Factors = Mapping[str, Tensor]

_KEY = re.compile(r"(.+?)\.((?:hada|lokr|lora)_\w+|alpha|dora_scale|[wb]_norm)(?:\.weight)?")
_SIGNS = (".hada_", ".lokr_", ".dora_scale")
_USUAL_NAMES = {"lora_A": "lora_down", "lora_B": "lora_up"}
_PREFIXES = {
    "unet": ("lora_unet", "lycoris", "unet"),
    "transformer": ("lora_transformer", "lycoris", "transformer"),
    "text_encoder": ("lora_te", "lora_te1", "text_encoder"),
    "text_encoder_2": ("lora_te2", "text_encoder_2"),
}


def is_lycoris(keys: Iterable[str]) -> bool:
    return any(sign in key for key in keys for sign in _SIGNS)


@torch.no_grad()
def merge(pipe: Any, tensors: Mapping[str, Tensor], weight: float) -> tuple[int, int]:
    """Returns how many of the file's layers the model has, and how many the file has."""
    layers = _layers_by_name(pipe)
    in_file: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for key, tensor in tensors.items():
        match = _KEY.fullmatch(key)
        if match:
            layer_name, part = match.groups()
            in_file[layer_name.replace(".", "_")][_USUAL_NAMES.get(part, part)] = tensor
    used = in_file.keys() & layers.keys()
    for name in used:
        factors = {part: tensor.float() for part, tensor in in_file[name].items()}
        weights = layers[name].weight
        change = _shaped_like(weights, _change(factors))
        if "dora_scale" in factors:
            change = _with_magnitudes(weights + change, factors["dora_scale"]) - weights
        _add(weights, weight * change)
        if "b_norm" in factors:
            _add(layers[name].bias, weight * factors["b_norm"])
    return len(used), len(in_file)


def _add(weights: Tensor, change: Tensor) -> None:
    weights.copy_(weights.float() + _shaped_like(weights, change))


def _shaped_like(weights: Tensor, change: Tensor) -> Tensor:
    if (len(change), change.numel()) != (len(weights), weights.numel()):
        raise StoryloomError("its layers have other sizes, so it is for another family")
    return change.reshape(weights.shape)


def _with_magnitudes(directions: Tensor, magnitudes: Tensor) -> Tensor:
    """DoRA gives each output's weights a learnt length, or each input's if its first axis is 1."""
    axis = 1 if len(magnitudes) == 1 else 0
    others = [other for other in range(directions.ndim) if other != axis]
    lengths: Tensor = torch.linalg.vector_norm(directions, dim=others, keepdim=True)
    return directions * magnitudes.reshape(lengths.shape) / lengths.clamp(min=1e-12)


def _change(factors: Factors) -> Tensor:
    """A layer's change, with a row for each output and any kernel flattened into the columns."""
    if "w_norm" in factors:
        return factors["w_norm"]
    if "hada_w1_a" in factors:
        change = _matrix(factors, "hada", 1) * _matrix(factors, "hada", 2)
    elif "lora_up" in factors:  # A LyCORIS file may have plain layers too.
        up = factors["lora_up"].flatten(1)
        down = factors["lora_down"].flatten(1)
        change = _tucker(factors["lora_mid"], up.T, down) if "lora_mid" in factors else up @ down
    else:
        change = torch.kron(_matrix(factors, "lokr", 1), _matrix(factors, "lokr", 2))
    ranks = [len(tensor) for part, tensor in factors.items() if part.endswith(("_b", "_down"))]
    # A LoKr whose two matrices are both whole has no rank, and its alpha is not used.
    if not ranks or "alpha" not in factors:
        return change
    return change * factors["alpha"] / ranks[0]


def _matrix(factors: Factors, kind: str, number: int) -> Tensor:
    """One of the two matrices, which is stored whole, as two factors, or in Tucker's form."""
    name = f"{kind}_w{number}"
    if name in factors:
        return factors[name].flatten(1).contiguous()
    a = factors[f"{name}_a"]
    b = factors[f"{name}_b"]
    core = factors.get(f"{kind}_t{number}")
    if core is None:
        return a @ b.flatten(1)
    return _tucker(core, a, b)


def _tucker(core: Tensor, outputs: Tensor, inputs: Tensor) -> Tensor:
    return torch.einsum("pq...,po,qi->oi...", core, outputs, inputs).flatten(1).contiguous()


def _layers_by_name(pipe: Any) -> dict[str, Any]:
    """Each layer with weights, under every name that trainers give it, with `_` for dots."""
    layers: dict[str, Any] = {}
    for part, prefixes in _PREFIXES.items():
        component = getattr(pipe, part, None)
        if component is None:
            continue
        for name, layer in component.named_modules():
            if getattr(layer, "weight", None) is None:
                continue
            other_name = original_name(name, component) if part == "unet" else f"text_model.{name}"
            for prefix, spelling in product(prefixes, (name, other_name)):
                layers[f"{prefix}_{spelling}".replace(".", "_")] = layer
    return layers
