"""Times the first release's demo against today's program and a stock script, start-up included.

Give it a clone of `96c5b7a` in which `make demo` has been run. The commands take turns.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from storyloom.builtin import MODEL_FOLDER

# The least that stock diffusers can do for eight pictures, with the same packages left out.
_STOCK = """
import gc, os, sys
gc.disable()
sys.modules.update(dict.fromkeys(("peft", "scipy", "torchao", "torchsde")))
import torch
from diffusers import StableDiffusionXLPipeline
pipe = StableDiffusionXLPipeline.from_pretrained(sys.argv[1], dtype=torch.float32)
with torch.inference_mode():
    for number in range(8):
        pipe("a red fox in the snow", num_inference_steps=16).images[0].save(f"{number}.png")
os._exit(0)
"""


def seconds(command: list[str | Path]) -> float:
    with TemporaryDirectory() as folder:
        started = time.perf_counter()
        subprocess.run(command, cwd=folder, capture_output=True, check=True)
        return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()
    clone, today = arguments.clone.resolve(), [sys.executable, "-m", "storyloom"]
    story = clone / "src/storyloom/builtin/example.yaml"
    commands: dict[str, list[str | Path]] = {
        "The first release's demo": [clone / ".venv/bin/storyloom", "demo"],
        "Its story and model, today": [*today, "draw", story, "--model=builtin"],
        "A stock script": [sys.executable, "-c", _STOCK, MODEL_FOLDER],
        "Today's demo": [*today, "demo"],
    }
    # The first round fills the disk's cache and writes bytecode.
    _, *rounds = (list(map(seconds, commands.values())) for _ in range(arguments.rounds + 1))
    for column, name in enumerate(commands):
        ratios = [times[column] / times[0] for times in rounds]
        print(
            f"{name}: {median(times[column] for times in rounds):.1f} s, "
            f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        )


if __name__ == "__main__":
    main()
