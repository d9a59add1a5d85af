"""Gives each way of saving work its FLOPs on full-size SDXL, and its error on `builtin`.

It also times `decorstory` against stock diffusers on `builtin`, where any overhead shows.
"""

import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from diffusers.callbacks import SDXLCFGCutoffCallback
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.random_sdxl import random_sdxl
from storyloom import Story, StoryPipeline
from storyloom.backends.diffusers.schedulers import with_sampler
from storyloom.backends.diffusers.speed.patch import patch

SCENES = ["in the snow", "by the sea", "in the forest", "at home", "in the city", "in the desert"]
GUIDED = 12
# Steps, sampler, whether guidance stops early, and how often the deep features are computed.
WAYS = {
    "50 steps of Euler": (50, "Euler", False, 1),
    "16 steps of Euler": (16, "Euler", False, 1),
    "16 steps of DPM++ 2M: `--fast`": (16, "DPM++ 2M", False, 1),
    "18 steps of DPM++ 2M, 12 of them guided": (18, "DPM++ 2M", True, 1),
    "50 steps of Euler, deep features every 5th": (50, "Euler", False, 5),
    "16 steps of DPM++ 2M, deep features every 2nd": (16, "DPM++ 2M", False, 2),
}


@contextmanager
def reusing_deep_features(unet: Any, interval: int) -> Iterator[None]:
    """As in DeepCache (Ma et al., 2024), most steps run only the outermost blocks."""

    def cached(forward: Any) -> Any:
        outputs: list[Any] = []

        def sometimes(*args: Any, **kwargs: Any) -> Any:
            is_due = len(outputs) % interval == 0
            outputs.append(forward(*args, **kwargs) if is_due else outputs[-1])
            return outputs[-1]

        return sometimes

    with ExitStack() as undo:
        for block in (*unet.down_blocks[1:], unet.mid_block, *unet.up_blocks[:-1]):
            patch(block, cached(block.forward), undo)
        yield


def sdxl_flops() -> tuple[float, float, float]:
    """Of one unguided step at 1024 px, of its outermost blocks, and of decoding."""
    pipe = random_sdxl("meta", torch.float16)
    meta = partial(torch.zeros, device="meta", dtype=torch.float16)
    added = {"text_embeds": meta(1, 1280), "time_ids": meta(1, 6)}
    step = partial(pipe.unet, meta(1, 4, 128, 128), 1, meta(1, 77, 2048), added_cond_kwargs=added)

    def flops(work: Any) -> float:
        with FlopCounterMode(display=False) as counter:
            work()
        return float(counter.get_total_flops())

    with reusing_deep_features(pipe.unet, 2):
        whole = flops(step)
        outer = flops(step)  # the second step reuses the first one's deep features
    decoding = flops(partial(pipe.vae.decode, meta(1, 4, 128, 128)))
    return whole, outer, decoding


def pictures(pipe: Any, steps: int, sampler: str, stops: bool, interval: int) -> Any:
    original = pipe.scheduler
    pipe.scheduler = with_sampler(original, sampler)
    drawn = []
    for seed, scene in enumerate(SCENES * 2):
        with reusing_deep_features(pipe.unet, interval):
            drawn += pipe(
                f"a red fox {scene}",
                num_inference_steps=steps,
                guidance_scale=3,
                generator=torch.Generator().manual_seed(seed),
                callback_on_step_end=SDXLCFGCutoffCallback(None, GUIDED - 1) if stops else None,
            ).images
    pipe.scheduler = original
    return np.array(drawn, float)


def overhead(ours: StoryPipeline) -> list[float]:
    story = Story.of("a red fox", SCENES)
    ratios = []
    for _ in range(6):
        started = time.perf_counter()
        for scene in SCENES:
            ours.pipeline(f"a red fox {scene}", num_inference_steps=16, guidance_scale=3)
        middle = time.perf_counter()
        ours(story, method="decorstory", num_inference_steps=16, guidance_scale=3)
        ratios.append((time.perf_counter() - middle) / (middle - started))
    return ratios[1:]


def main() -> None:
    whole, outer, decoding = sdxl_flops()
    ours = StoryPipeline.from_pretrained("builtin")
    ours.pipeline.set_progress_bar_config(disable=True)
    ratios = overhead(ours)
    print(f"Over stock: {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})")
    converged = pictures(ours.pipeline, 100, "DPM++ 2M", stops=False, interval=1)
    usual = 100 * whole + decoding
    print(f"Stock SDXL: {usual / 1e12:.0f} TFLOPs\n| Way | FLOPs | Median error of 255 |")
    for name, (steps, sampler, stops, interval) in WAYS.items():
        work = decoding
        for step in range(steps):
            branches = 1 if stops and step >= GUIDED else 2
            one_branch = whole if step % interval == 0 else outer
            work += branches * one_branch
        drawn = pictures(ours.pipeline, steps, sampler, stops, interval)
        error = np.abs(drawn - converged).mean((1, 2, 3))
        print(f"| {name} | {work / usual:.3f} | {np.median(error):.2f} |", flush=True)


if __name__ == "__main__":
    main()
