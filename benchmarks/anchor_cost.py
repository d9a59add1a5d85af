"""Counts anchor's FLOPs and recorded bytes on SDXL's architecture, without any weights."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.random_sdxl import random_sdxl
from storyloom.backends.diffusers.attention.hooks import (
    AttentionCall,
    attention_layers,
    hooked_attention,
)
from storyloom.backends.diffusers.attention.regions import region_mask
from storyloom.backends.diffusers.sharing.anchor import portrait_attention
from storyloom.backends.diffusers.sharing.portrait import SEARCH_PASSES, STUDY_PASSES
from storyloom.story.regions import columns

_GRID = (128, 128)
_STEPS = 50


def anchor_cost() -> dict[str, float]:
    """Counts at 1024 px and 50 guided steps, for the worst case: a subject filling its portrait."""
    pipe = random_sdxl("meta", torch.float32)
    unet = pipe.unet
    vae = pipe.vae
    layers = attention_layers(unet, cross=False)
    record: dict[str, Tensor] = {}

    def step(branches: int) -> None:
        with torch.device("meta"):
            extra = {
                "text_embeds": torch.empty(branches, 1280),
                "time_ids": torch.empty(branches, 6),
            }
            args = (
                torch.empty(branches, 4, *_GRID),
                torch.empty(1),
                torch.empty(branches, 77, 2048),
            )
        unet(*args, added_cond_kwargs=extra)

    def record_input(call: AttentionCall) -> Tensor:
        record[call.layer.name] = call.hidden_states
        return call.attend(call.hidden_states, None, None)

    with hooked_attention(layers, record_input):
        one_pass = _flops(lambda: step(1))
    plain = 2 * one_pass * _STEPS
    pixels = torch.empty(1, 3, 1024, 1024, device="meta")
    encoding = _flops(lambda: vae.encode(pixels))
    recorded_bytes = sum(2 * tensor.numel() for tensor in record.values())
    figures = {"record, GB in half precision": recorded_bytes / 1e9}
    for count in (1, 2):
        regions = [region_mask(box, _GRID) for box in columns(count)]
        with hooked_attention(layers, portrait_attention([record] * count, regions, 1)):
            denoising = _flops(lambda: step(2)) * _STEPS
        figures[f"a scene of {count}, against plain"] = denoising / plain
    figures["studying a portrait, against plain"] = (STUDY_PASSES * one_pass + encoding) / plain
    figures["a search for words, against plain"] = SEARCH_PASSES * one_pass / plain
    return figures


def _flops(work: Callable[[], object]) -> int:
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        work()
    return int(counter.get_total_flops())


if __name__ == "__main__":
    for name, value in anchor_cost().items():
        print(f"{name}: {value:.3f}")
