"""Put a function between attention layers and their processors, and take it off again."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

Attend = Callable[[Tensor, Any, Tensor | None], Tensor]
"""The installed processor, as a function of queries' inputs, keys' inputs and a bias on logits."""


@dataclass(frozen=True)
class Layer:
    name: str
    module: Any
    depth: int
    """How many times the latent is halved on the way here."""

    @property
    def is_up(self) -> bool:
        return self.name.startswith("up_blocks")

    def grid(self, latent: tuple[int, int]) -> tuple[int, int]:
        return -(-latent[0] // 2**self.depth), -(-latent[1] // 2**self.depth)


Interpose = Callable[[Layer, Attend, Tensor, Any, Tensor | None], Tensor]


def attention_layers(unet: Any, *, cross: bool) -> list[Layer]:
    deepest, layers = len(unet.down_blocks) - 1, []
    for name, module in getattr(unet, "_orig_mod", unet).named_modules():
        block, _, rest = name.partition(".")
        if getattr(module, "is_cross_attention", None) == cross and "block" in block:
            number = 0 if block == "mid_block" else int(rest.partition(".")[0])
            layers.append(
                Layer(name, module, number if block == "down_blocks" else deepest - number)
            )
    return layers


def nearest_to(side: int, layers: Iterable[Layer], latent: tuple[int, int]) -> list[Layer]:
    """The layers whose grid is nearest to `side` squared."""
    distances = {layer: abs(side**2 - (g := layer.grid(latent))[0] * g[1]) for layer in layers}
    least = min(distances.values())
    return [layer for layer, distance in distances.items() if distance == least]


@contextmanager
def wrapped(
    layers: Iterable[Layer],
    interpose: Interpose,
    when: Callable[[], bool] = lambda: True,
    *,
    steady: bool = False,
) -> Iterator[None]:
    """`steady` says that every call but a layer's first does the same work, all on its device."""
    with ExitStack() as undo:
        for layer in layers:
            attn = layer.module
            undo.callback(attn.set_processor, attn.processor)
            attn.set_processor(Wrapper(layer, attn.processor, interpose, when, steady))
            if attn.fused_projections and not hasattr(attn, "to_kv"):
                # Fused self-attention has no projection for keys that are not its own queries.
                attn.to_kv = lambda x, own=attn: torch.cat([own.to_k(x), own.to_v(x)], dim=-1)
                undo.callback(delattr, attn, "to_kv")
        yield


class Wrapper(nn.Module):
    """A module, so that a wrapped processor's weights stay in the UNet and move with it."""

    def __init__(
        self, layer: Layer, inner: Any, interpose: Interpose, when: Callable[[], bool], steady: bool
    ) -> None:
        super().__init__()
        self.layer, self.inner, self.interpose = layer, inner, interpose
        self.when, self.steady = when, steady

    # diffusers passes on only the arguments that it finds in the signature of `__call__`.
    def __call__(
        self,
        attn: nn.Module,
        hidden_states: Tensor,
        encoder_hidden_states: Any = None,
        attention_mask: Tensor | None = None,
        ip_adapter_masks: Any = None,
    ) -> Tensor:
        extra = {} if ip_adapter_masks is None else {"ip_adapter_masks": ip_adapter_masks}

        def attend(queries: Tensor, context: Any, bias: Tensor | None) -> Any:
            return self.inner(
                attn, queries, encoder_hidden_states=context, attention_mask=bias, **extra
            )

        given = (hidden_states, encoder_hidden_states, attention_mask)
        return self.interpose(self.layer, attend, *given) if self.when() else attend(*given)
