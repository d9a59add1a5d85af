"""Draws stories with PhotoMaker: python examples/draw_with_photomaker.py BENCH_FOLDER OUT.

Each story's identity comes from its first `plain` picture. It needs a GPU, and has not been run.
"""

import json
import sys
from pathlib import Path

import torch
from photomaker import PhotoMakerStableDiffusionXLPipeline
from PIL import Image

from storyloom.story.noun_phrases import up_to_noun

bench, out = map(Path, sys.argv[1:])
results = json.loads((bench / "results.json").read_bytes())
pipe = PhotoMakerStableDiffusionXLPipeline.from_pretrained(
    "stabilityai/stable-diffusion-xl-base-1.0", torch_dtype=torch.float16
).to("cuda")
pipe.load_photomaker_adapter(
    "TencentARC/PhotoMaker", weight_name="photomaker-v1.bin", trigger_word="img", pm_version="v1"
)
for story in (row for row in results["stories"] if row["method"] == "plain"):
    first = Image.open(min((bench / story["folder"] / "frames").glob("*.png")))
    folder = out / f"{story['story']:03}"
    folder.mkdir(parents=True, exist_ok=True)
    subject = up_to_noun(story["identity"].rpartition(" of ")[2])
    for number, prompt in enumerate(results["prompts"][story["story"] - 1], 1):
        # PhotoMaker merges the picture into the word before `img`.
        marked = prompt.replace(subject, f"{subject} img", 1)
        seed = torch.Generator().manual_seed(42)
        [image] = pipe(marked, input_id_images=[first], start_merge_step=10, generator=seed).images
        image.save(folder / f"{number:02}.png")
