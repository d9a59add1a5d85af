"""Wraps the processors of attention layers in a hook, and restores them afterwards."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class AttentionLayer:
    name: str
    module: Any
    depth: int
    """How many times the UNet has halved the latent's size before this layer."""

    @property
    def is_up(self) -> bool:
        return self.name.startswith("up_blocks")

    def grid(self, latent: tuple[int, int]) -> tuple[int, int]:
        height, width = latent
        return math.ceil(height / 2**self.depth), math.ceil(width / 2**self.depth)


class AttentionCall(NamedTuple):
    """The arguments of one call to a layer, and `attend`, which runs the installed processor."""

    layer: AttentionLayer
    hidden_states: Tensor
    context: Any
    bias: Tensor | None
    attend: Callable[[Tensor, Any, Tensor | None], Tensor]


AttentionHook = Callable[[AttentionCall], Tensor]


_LAYERS = WeakKeyDictionary[Any, dict[bool, list[AttentionLayer]]]()


def attention_layers(unet: Any, *, cross: bool) -> list[AttentionLayer]:
    """The search is done once for a UNet, since LoRAs and adapters keep its attention modules."""
    if unet not in _LAYERS:
        _LAYERS[unet] = {kind: _found_layers(unet, kind) for kind in (False, True)}
    return list(_LAYERS[unet][cross])


def _found_layers(unet: Any, cross: bool) -> list[AttentionLayer]:
    deepest = len(unet.down_blocks) - 1
    layers = []
    for name, module in getattr(unet, "_orig_mod", unet).named_modules():
        block, _, rest = name.partition(".")
        if getattr(module, "is_cross_attention", None) == cross and "block" in block:
            number = 0 if block == "mid_block" else int(rest.partition(".")[0])
            depth = number if block == "down_blocks" else deepest - number
            layers.append(AttentionLayer(name, module, depth))
    return layers


def nearest_to(
    side: int, layers: Iterable[AttentionLayer], latent: tuple[int, int]
) -> list[AttentionLayer]:
    """Returns the layers whose number of tokens is nearest to `side` squared."""
    distances = {layer: abs(side**2 - math.prod(layer.grid(latent))) for layer in layers}
    least = min(distances.values())
    return [layer for layer, distance in distances.items() if distance == least]


@contextmanager
def hooked_attention(
    layers: Iterable[AttentionLayer], hook: AttentionHook, when: Callable[[], bool] = lambda: True
) -> Iterator[None]:
    """Routes the calls of `layers` through `hook` whenever `when()` is true."""
    with ExitStack() as undo:
        for layer in layers:
            attn = layer.module
            undo.callback(attn.set_processor, attn.processor)
            attn.set_processor(HookedProcessor(layer, attn.processor, hook, when))
            if attn.fused_projections and not hasattr(attn, "to_kv"):
                # Fused self-attention has only to_qkv, but hooks pass it encoder_hidden_states.
                attn.to_kv = lambda x, attn=attn: torch.cat([attn.to_k(x), attn.to_v(x)], dim=-1)
                undo.callback(delattr, attn, "to_kv")
        yield


class HookedProcessor(nn.Module):
    """Runs a hook round a processor. As a Module, it keeps the processor's weights in the UNet."""

    def __init__(
        self, layer: AttentionLayer, inner: Any, hook: AttentionHook, when: Callable[[], bool]
    ) -> None:
        super().__init__()
        self.layer = layer
        self.inner = inner
        self.hook = hook
        self.when = when

    # diffusers passes on only the arguments that it finds in the signature of `__call__`.
    @torch.compiler.disable  # type: ignore[untyped-decorator]  # each new hook would recompile
    def __call__(
        self,
        attn: nn.Module,
        hidden_states: Tensor,
        encoder_hidden_states: Any = None,
        attention_mask: Tensor | None = None,
        ip_adapter_masks: Any = None,
    ) -> Tensor:
        kwargs = {} if ip_adapter_masks is None else {"ip_adapter_masks": ip_adapter_masks}

        def attend(queries: Tensor, context: Any, bias: Tensor | None) -> Any:
            return self.inner(
                attn, queries, encoder_hidden_states=context, attention_mask=bias, **kwargs
            )

        args = (hidden_states, encoder_hidden_states, attention_mask)
        if self.when():
            return self.hook(AttentionCall(self.layer, *args, attend))
        output: Tensor = attend(*args)
        return output
