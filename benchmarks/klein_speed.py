"""Counts and times 12 scenes of two characters on FLUX.2 klein 4B with random weights."""

import argparse
import time
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from diffusers import (
    AutoencoderKLFlux2,
    FlowMatchEulerDiscreteScheduler,
    Flux2KleinPipeline,
    Flux2Transformer2DModel,
)
from PIL import Image
from torch.utils.flop_counter import FlopCounterMode
from transformers import AutoTokenizer, Qwen3Config, Qwen3ForCausalLM

from storyloom import Story, StoryloomWarning, StoryPipeline

SCENES = 12
SIDE = 256


def count_flops(configs: Path) -> None:
    """One step of the whole transformer at 1024 px."""
    with torch.device("meta"):
        model = Flux2Transformer2DModel.from_config(
            Flux2Transformer2DModel.load_config(configs / "transformer")
        )
        counts = {}
        for name, reference, text in (
            ("stock", 4096, 512),
            ("references of 512 px: --fast", 1024, 512),
            ("references of 256 px", 256, 512),
            ("text without its padding", 4096, 64),
        ):
            tokens = 4096 + 2 * reference
            inputs = torch.zeros(1, tokens, 128), torch.zeros(1, text, 7680), torch.zeros(1)
            with FlopCounterMode(display=False) as counter:
                model(*inputs, torch.zeros(tokens, 4), torch.zeros(text, 4))
            counts[name] = counter.get_total_flops()
            print(f"{name}: {counts[name] / 1e12:.0f} TFLOPs, {counts[name] / counts['stock']:.2f}")


def shallow_klein(configs: Path) -> Any:
    """The transformer has its full width, and two of its 25 blocks. The text encoder is small."""
    shallow = {"num_layers": 1, "num_single_layers": 1, "joint_attention_dim": 3 * 64}
    small = {"hidden_size": 64, "intermediate_size": 64, "head_dim": 8}
    pipe = Flux2KleinPipeline(
        scheduler=FlowMatchEulerDiscreteScheduler.from_pretrained(configs / "scheduler"),
        vae=AutoencoderKLFlux2.from_config(
            AutoencoderKLFlux2.load_config(configs / "vae"), block_out_channels=[32] * 4
        ),
        text_encoder=Qwen3ForCausalLM(
            Qwen3Config.from_pretrained(configs / "text_encoder", **small)
        ),
        tokenizer=AutoTokenizer.from_pretrained(configs / "tokenizer"),
        transformer=Flux2Transformer2DModel.from_config(
            Flux2Transformer2DModel.load_config(configs / "transformer"), **shallow
        ),
        is_distilled=True,
    )
    pipe.set_progress_bar_config(disable=True)
    return pipe


def time_story(pipe: Any, folder: Path) -> None:
    pictures = [Image.effect_noise((SIDE, SIDE), 60).convert("RGB") for _ in range(2)]
    cast = {}
    for name, picture in zip(("Pip", "Bo"), pictures, strict=True):
        file = folder / f"{name}.png"
        picture.save(file)
        cast[name] = {"description": f"a {len(name)}-legged fox", "portrait": str(file)}
    scenes = [f"Pip and Bo at door {number}" for number in range(SCENES)]
    options: dict[str, Any] = {"width": SIDE, "height": SIDE, "num_inference_steps": 1}
    story = Story.parse({"characters": cast, "scenes": scenes, "settings": {"fast": True}})
    runs: dict[str, Any] = {
        "stock": lambda: [pipe(image=pictures, prompt=scene, **options) for scene in scenes],
        "--fast": partial(StoryPipeline(pipe), story, **options),
    }
    pipe(image=pictures, prompt="warming up", **options)
    seconds = {}
    for name, run in runs.items():
        started = time.perf_counter()
        run()
        seconds[name] = time.perf_counter() - started
        print(f"{name}: {seconds[name]:.1f} s, {seconds[name] / seconds['stock']:.2f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", type=Path, help="klein's diffusers folder, without weights")
    configs = parser.parse_args().configs
    warnings.simplefilter("ignore", StoryloomWarning)
    count_flops(configs)
    with TemporaryDirectory() as name:
        time_story(shallow_klein(configs), Path(name))
