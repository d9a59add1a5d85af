"""Records a UNet pass as a CUDA graph, and replays it at later steps without Python overhead.

Each picture gets a new graph, so that nothing recorded in it can go stale.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

from storyloom.backbones.attention.hooks import HookedProcessor
from storyloom.backbones.speed.patch import patch

# Other processors may keep state in Python, which a replay would not update.
_STATELESS = ("AttnProcessor2_0", "FusedAttnProcessor2_0", "IPAdapterAttnProcessor2_0")
_MIN_STEPS = 4


@dataclass
class _Recording:
    graph: torch.cuda.CUDAGraph
    inputs: list[Any]
    output: Any

    def fits(self, inputs: list[Any]) -> bool:
        return list(map(_layout, inputs)) == list(map(_layout, self.inputs))

    def replay(self, inputs: list[Any]) -> Any:
        for static, value in zip(self.inputs, inputs, strict=True):
            if isinstance(static, Tensor) and static is not value:
                static.copy_(value)
        self.graph.replay()
        return tree_map(torch.clone, self.output)


class Replayer:
    def __init__(self) -> None:
        self._latest: torch.cuda.CUDAGraph | None = None
        """The last graph, kept so that the next one can reuse its memory pool."""

    @contextmanager
    def replaying(self, unet: Any, steps: int) -> Iterator[None]:
        """Replays one picture's UNet passes, unless a replay might give a different result."""
        with ExitStack() as undo:
            if unet.device.type == "cuda" and steps >= _MIN_STEPS and _is_graph_safe(unet):
                patch(unet, self._graphed_forward(unet), undo)
            yield

    def _graphed_forward(self, unet: Any) -> Callable[..., Any]:
        forward = unet.forward
        conditions = {part.when for part in unet.modules() if isinstance(part, HookedProcessor)}
        state: list[bool] | None = None
        previous: list[Any] = []
        recording: _Recording | None = None

        def step(*args: Any, **kwargs: Any) -> Any:
            nonlocal state, previous, recording
            inputs, now = tree_leaves((args, kwargs)), [when() for when in conditions]
            on_gpu = all(leaf.is_cuda for leaf in inputs if isinstance(leaf, Tensor))
            if now != state or not on_gpu or (recording and not recording.fits(inputs)):
                # An ordinary pass must come first, so that libraries choose and compile kernels.
                state, previous, recording = now, inputs, None
                return forward(*args, **kwargs)
            recording = recording or self._record(forward, (args, kwargs), previous)
            return recording.replay(inputs)

        return step

    def _record(self, forward: Callable[..., Any], call: Any, previous: list[Any]) -> _Recording:
        def clone_if_new(value: Any) -> Any:
            changes = isinstance(value, Tensor) and not any(value is leaf for leaf in previous)
            return value.clone() if changes else value

        args, kwargs = call = tree_map(clone_if_new, call)
        graph, device = torch.cuda.CUDAGraph(), args[0].device
        if self._latest is None:  # A graph has a private pool, and cannot use cached memory.
            torch.cuda.empty_cache()
        # `torch.cuda.graph` would synchronise and empty the cache for every picture.
        with torch.cuda.device(device), torch.cuda.stream(_side_stream(device)):
            pool = self._latest.pool() if self._latest else None
            graph.capture_begin(pool, capture_error_mode="thread_local")
            try:
                output = forward(*args, **kwargs)
            finally:
                graph.capture_end()
        self._latest = graph
        return _Recording(graph, tree_leaves(call), output)


def _is_graph_safe(unet: Any) -> bool:
    for part in unet.modules():
        hooked = part is not unet and (part._forward_hooks or part._forward_pre_hooks)
        if hooked or hasattr(part, "_hf_hook") or hasattr(part, "_diffusers_hook"):
            return False
        processor = getattr(part, "processor", None)
        while isinstance(processor, HookedProcessor) and processor.graph_safe:
            processor = processor.inner
        if processor is not None and type(processor).__name__ not in _STATELESS:
            return False
    return True


def _layout(value: Any) -> object:
    return (value.shape, value.dtype) if isinstance(value, Tensor) else value


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)  # type: ignore[no-untyped-call]
