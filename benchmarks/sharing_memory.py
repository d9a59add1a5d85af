"""Measures the memory that `consistory` and `storydiffusion` take beyond full-size SDXL's weights.

It draws three scenes, of which the last attends to both others, with random weights. The VAE is
a narrow one, because decoding would otherwise set the peak. It needs Linux and 18 GB of memory.
"""

import argparse
import re
from pathlib import Path

import torch
from diffusers import AutoencoderKL

from benchmarks.random_sdxl import random_sdxl
from storyloom import Story, StoryPipeline


def gigabytes(field: str) -> float:
    [kilobytes] = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method")
    parser.add_argument("--side", type=int, default=1024)
    parser.add_argument("--steps", type=int, default=2)
    arguments = parser.parse_args()
    stock = random_sdxl("cpu", torch.float32)
    narrow = {"block_out_channels": (8,) * 4, "norm_num_groups": 8}
    stock.vae = AutoencoderKL.from_config(stock.vae.config, **narrow).eval()
    story = Story.of("a red fox", ["in the snow", "by the sea", "at home"])
    pipe, side, before = StoryPipeline(stock), arguments.side, gigabytes("VmRSS")
    Path("/proc/self/clear_refs").write_text("5")  # This resets the peak.
    pipe(
        story, method=arguments.method, width=side, height=side, num_inference_steps=arguments.steps
    )
    print(f"{arguments.method}: {gigabytes('VmHWM') - before:.2f} GB beyond {before:.1f} GB")


if __name__ == "__main__":
    main()
