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
class AttentionLayer:
    name: str
    module: Any
    depth: int
    """How many times the latent is halved on the way here."""

    @property
    def is_up(self) -> bool:
        return self.name.startswith("up_blocks")

    def grid(self, latent: tuple[int, int]) -> tuple[int, int]:
        return -(-latent[0] // 2**self.depth), -(-latent[1] // 2**self.depth)


AttentionHook = Callable[[AttentionLayer, Attend, Tensor, Any, Tensor | None], Tensor]


def attention_layers(unet: Any, *, cross: bool) -> list[AttentionLayer]:
    deepest, layers = len(unet.down_blocks) - 1, []
    for name, module in getattr(unet, "_orig_mod", unet).named_modules():
        block, _, rest = name.partition(".")
        if getattr(module, "is_cross_attention", None) == cross and "block" in block:
            number = 0 if block == "mid_block" else int(rest.partition(".")[0])
            layers.append(
                AttentionLayer(name, module, number if block == "down_blocks" else deepest - number)
            )
    return layers


def nearest_to(
    side: int, layers: Iterable[AttentionLayer], latent: tuple[int, int]
) -> list[AttentionLayer]:
    """The layers whose grid is nearest to `side` squared."""
    distances = {layer: abs(side**2 - (g := layer.grid(latent))[0] * g[1]) for layer in layers}
    least = min(distances.values())
    return [layer for layer, distance in distances.items() if distance == least]


@contextmanager
def hooked_attention(
    layers: Iterable[AttentionLayer],
    hook: AttentionHook,
    when: Callable[[], bool] = lambda: True,
    *,
    steady: bool = False,
) -> Iterator[None]:
    """`steady` says that every call but a layer's first does the same work, all on its device."""
    with ExitStack() as undo:
        for layer in layers:
            attn = layer.module
            undo.callback(attn.set_processor, attn.processor)
            attn.set_processor(HookedProcessor(layer, attn.processor, hook, when, steady))
            if attn.fused_projections and not hasattr(attn, "to_kv"):
                # Fused self-attention has no projection for keys that are not its own queries.
                attn.to_kv = lambda x, own=attn: torch.cat([own.to_k(x), own.to_v(x)], dim=-1)
                undo.callback(delattr, attn, "to_kv")
        yield


class HookedProcessor(nn.Module):
    """A module, so that a wrapped processor's weights stay in the UNet and move with it."""

    def __init__(
        self,
        layer: AttentionLayer,
        inner: Any,
        hook: AttentionHook,
        when: Callable[[], bool],
        steady: bool,
    ) -> None:
        super().__init__()
        self.layer, self.inner, self.hook = layer, inner, hook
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
        return self.hook(self.layer, attend, *given) if self.when() else attend(*given)
