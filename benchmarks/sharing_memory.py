"""Measures the memory that `consistory` and `storydiffusion` take beyond full-size SDXL's weights.

It draws three scenes, of which the last attends to both others, with random weights. The VAE is
a narrow one, because decoding would otherwise set the peak. It needs Linux and 18 GB of memory.
"""

import argparse

import torch
from diffusers import AutoencoderKL

from benchmarks.process_memory import peak_bytes, reset_peak
from benchmarks.random_sdxl import random_sdxl
from storyloom import Story, StoryPipeline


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
    pipe = StoryPipeline(stock)
    side = arguments.side
    reset_peak()
    before = peak_bytes()
    pipe(
        story, method=arguments.method, width=side, height=side, num_inference_steps=arguments.steps
    )
    print(
        f"{arguments.method}: {(peak_bytes() - before) / 1e9:.2f} GB beyond {before / 1e9:.1f} GB"
    )


if __name__ == "__main__":
    main()
