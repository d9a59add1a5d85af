"""Draws a portrait and a scene on full-size FLUX.2 klein with random weights, on the CPU.

It reports the time and peak memory, and whether the scene equals the stock pipeline's.
"""

import argparse
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from diffusers import AutoencoderKLFlux2, Flux2KleinPipeline, Flux2Transformer2DModel
from PIL import Image
from torch.nn.functional import conv2d, linear
from torch.overrides import TorchFunctionMode
from transformers import Qwen3Config, Qwen3ForCausalLM

from storyloom.cli import app
from storyloom.planning.shot import Shot
from storyloom.project.take import read_take
from storyloom.research.bench.cost import measuring

SIDE = 256
STEPS = 1
STORY = f"""
characters: {{Pip: a red fox}}
scenes: [Pip in the snow]
settings: {{method: reference, size: {SIDE}x{SIDE}, steps: {STEPS}, memory: full}}
"""


class Float32Products(TorchFunctionMode):
    """Multiplies in float32 and rounds back, since most CPUs would take hours in bfloat16."""

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func not in (linear, conv2d):
            return func(*args, **kwargs or {})
        widened = (value.float() if torch.is_tensor(value) else value for value in args)
        return func(*widened, **kwargs or {}).to(args[0].dtype)


def save_random_klein(configs: Path, out: Path) -> None:
    """Holds one component in memory at a time."""
    torch.manual_seed(0)
    shutil.copytree(configs, out, copy_function=shutil.copyfile)
    for name, kind in (("vae", AutoencoderKLFlux2), ("transformer", Flux2Transformer2DModel)):
        config = kind.load_config(configs / name)
        _random(kind.from_config, config).save_pretrained(out / name)
    encoder = _random(Qwen3ForCausalLM, Qwen3Config.from_pretrained(configs / "text_encoder"))
    encoder.tie_weights()
    encoder.save_pretrained(out / "text_encoder")


def _random(build: Callable[[Any], Any], config: Any) -> Any:
    with torch.device("meta"):
        model = build(config).to(torch.bfloat16)
    for name, weight in model.to_empty(device="cpu").state_dict().items():
        if weight.ndim > 1:
            bound = weight[0].numel() ** -0.5
            weight.uniform_(-bound, bound)
        elif name.endswith(("weight", "running_var")):
            weight.fill_(1)
        else:
            weight.zero_()
    return model


def draw_and_compare(model: Path, folder: Path) -> None:
    story = folder / "story.yaml"
    story.write_text(STORY)
    flags = [f"--model={model}", f"--out={folder}/book", "--device=cpu", "--dtype=bfloat16"]
    with measuring(1, torch.device("cpu"), 0) as cost:
        app(["draw", str(story), *flags], standalone_mode=False)
    print(f"{cost.result().seconds:.0f} s, and {cost.result().peak_bytes / 1e9:.1f} GB at most")

    shots = {}
    for file in folder.glob("book/takes/*/*.png"):
        recipe = read_take(file).recipe
        if recipe:
            shots[file] = Shot.parse(recipe.details["shot"])
    portrait, scene = sorted(shots, key=lambda file: len(shots[file].images))
    [stock] = Flux2KleinPipeline.from_pretrained(model, dtype=torch.bfloat16)(
        image=Image.open(portrait),
        prompt=shots[scene].prompt.text,
        num_inference_steps=STEPS,
        generator=torch.Generator().manual_seed(shots[scene].sampling.seed),
    ).images
    same = stock.tobytes() == Image.open(scene).tobytes()
    print(f"The scene has {len(stock.getcolors(SIDE**2))} colours. It equals the stock one: {same}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", type=Path, help="klein's diffusers folder, without weights")
    configs = parser.parse_args().configs
    with TemporaryDirectory() as name:  # 4B takes 16 GB of disk
        model = Path(name, "model")
        save_random_klein(configs, model)
        with Float32Products():
            draw_and_compare(model, Path(name))
