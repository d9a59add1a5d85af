"""Checks `siglip-t` and `copying` on real pictures: python -m benchmarks.real_pictures FOLDER.

FOLDER is the `pictures` folder that docs/developers/development.md describes.
"""

import sys
from itertools import permutations
from pathlib import Path
from statistics import fmean

import torch
from PIL import ImageOps
from PIL.Image import Image
from torch.nn.functional import normalize

from storyloom.research.evaluate.choices import MODELS
from storyloom.research.evaluate.copying import copying, reduced
from storyloom.research.evaluate.encoders import Dino, Siglip
from storyloom.research.evaluate.pictures import read_folder

# A model wrote these by looking at the pictures. They are not the prompts that drew them.
SCENES = {
    "dragon": ["flying over a rainbow", "among cherry blossoms", "splashing in a lake"],
    "hedgehog": [
        "in a field of flowers",
        "beside a waterfall",
        "in its burrow",
        "in an autumn forest",
        "on a kitchen board",
        "among mushrooms",
    ],
}


def report_siglip(siglip: Siglip, name: str, images: list[Image]) -> None:
    texts = siglip.embed_texts([f"a {name} {scene}" for scene in SCENES[name]])
    cosines = normalize(siglip.embed(images), dim=1) @ normalize(texts, dim=1).T
    numbers = range(len(images))
    right, *shuffled = (float(cosines[numbers, order].mean()) for order in permutations(numbers))
    print(
        f"{name}: siglip-t {right:.3f} for the right prompts. Shuffled: {fmean(shuffled):.3f}, "
        f"and at most {max(shuffled):.3f}"
    )


def report_copying(dino: Dino, name: str, images: list[Image]) -> None:
    masks = dino.masks(images)
    different = []
    pasted = []
    for a, b in permutations(range(len(images)), 2):
        size = (images[a].width * 4 // 5, images[a].height * 4 // 5)
        subject = ImageOps.mirror(images[a].resize(size))
        mask = ImageOps.mirror(masks[a].resize(size))
        montage = images[b].copy()
        montage.paste(subject, (20, 40), mask)
        source = reduced(images[a]), reduced(masks[a])
        different.append(copying(*source, reduced(images[b])) or 0)
        pasted.append(copying(*source, reduced(montage)) or 0)
    for label, scores in (("different pictures", different), ("pasted subjects", pasted)):
        print(f"{name}: copying {min(scores):.2f} to {max(scores):.2f} for {label}")


def main(folder: Path) -> None:
    cpu = torch.device("cpu")
    siglip = Siglip(MODELS["siglip-t"], cpu)
    dino = Dino(MODELS["dino"], cpu)
    for name in SCENES:
        images = [frame.open() for frame in read_folder(folder / name).frames]
        report_siglip(siglip, name, images)
        report_copying(dino, name, images)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
