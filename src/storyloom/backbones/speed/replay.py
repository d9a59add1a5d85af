"""Record a picture's pass of the UNet as a CUDA graph, and replay it at later steps.

A replay launches all its kernels without Python. A graph serves one
picture, so that nothing recorded in it can go stale.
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

# Others may keep state in Python, which a replay would pass over.
_STATELESS = ("AttnProcessor2_0", "FusedAttnProcessor2_0", "IPAdapterAttnProcessor2_0")
_FEWEST_STEPS = 4


@dataclass
class _Recording:
    graph: torch.cuda.CUDAGraph
    inputs: list[Any]
    output: Any

    def fits(self, inputs: list[Any]) -> bool:
        return list(map(_layout, inputs)) == list(map(_layout, self.inputs))

    def replay(self, inputs: list[Any]) -> Any:
        for kept, given in zip(self.inputs, inputs, strict=True):
            if isinstance(kept, Tensor) and kept is not given:
                kept.copy_(given)
        self.graph.replay()
        return tree_map(torch.clone, self.output)


class Replayer:
    def __init__(self) -> None:
        self._latest: torch.cuda.CUDAGraph | None = None
        """Kept so that the next graph can take over its memory."""

    @contextmanager
    def replaying(self, unet: Any, steps: int) -> Iterator[None]:
        """For the steps of one picture. It does nothing where a replay might differ from a pass."""
        with ExitStack() as undo:
            if unet.device.type == "cuda" and steps >= _FEWEST_STEPS and _is_steady(unet):
                patch(unet, self._in_place_of(unet), undo)
            yield

    def _in_place_of(self, unet: Any) -> Callable[..., Any]:
        forward = unet.forward
        switches = {part.when for part in unet.modules() if isinstance(part, HookedProcessor)}
        state: list[bool] | None = None
        earlier: list[Any] = []
        recording: _Recording | None = None

        def step(*given: Any, **options: Any) -> Any:
            nonlocal state, earlier, recording
            inputs, now = tree_leaves((given, options)), [when() for when in switches]
            on_gpu = all(own.is_cuda for own in inputs if isinstance(own, Tensor))
            if now != state or not on_gpu or (recording and not recording.fits(inputs)):
                # An ordinary pass comes first, in which libraries choose and compile kernels.
                state, earlier, recording = now, inputs, None
                return forward(*given, **options)
            recording = recording or self._record(forward, (given, options), earlier)
            return recording.replay(inputs)

        return step

    def _record(self, forward: Callable[..., Any], call: Any, earlier: list[Any]) -> _Recording:
        def kept(value: Any) -> Any:
            changes = isinstance(value, Tensor) and not any(value is own for own in earlier)
            return value.clone() if changes else value

        given, options = call = tree_map(kept, call)
        graph, device = torch.cuda.CUDAGraph(), given[0].device
        if self._latest is None:  # a graph's memory is its own, and cannot come from the cache
            torch.cuda.empty_cache()
        # Not `torch.cuda.graph`, which would wait for the GPU and do that for every picture.
        with torch.cuda.device(device), torch.cuda.stream(_side_stream(device)):
            pool = self._latest.pool() if self._latest else None
            graph.capture_begin(pool, capture_error_mode="thread_local")
            try:
                output = forward(*given, **options)
            finally:
                graph.capture_end()
        self._latest = graph
        return _Recording(graph, tree_leaves(call), output)


def _is_steady(unet: Any) -> bool:
    for part in unet.modules():
        hooked = part is not unet and (part._forward_hooks or part._forward_pre_hooks)
        if hooked or hasattr(part, "_hf_hook") or hasattr(part, "_diffusers_hook"):
            return False
        processor = getattr(part, "processor", None)
        while isinstance(processor, HookedProcessor) and processor.steady:
            processor = processor.inner
        if processor is not None and type(processor).__name__ not in _STATELESS:
            return False
    return True


def _layout(value: Any) -> object:
    return (value.shape, value.dtype) if isinstance(value, Tensor) else value


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)  # type: ignore[no-untyped-call]
