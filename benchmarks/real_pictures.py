"""Checks `siglip-t` and `copying` on real pictures: python -m benchmarks.real_pictures FOLDER.

FOLDER is the `pictures` folder that docs/developers/development.md describes.
"""

import sys
from itertools import permutations
from pathlib import Path
from statistics import fmean

import torch
from PIL import ImageOps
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


def main(folder: Path) -> None:
    cpu = torch.device("cpu")
    siglip, dino = Siglip(MODELS["siglip-t"], cpu), Dino(MODELS["dino"], cpu)
    for name, scenes in SCENES.items():
        images = [frame.open() for frame in read_folder(folder / name).frames]
        texts = siglip.embed_texts([f"a {name} {scene}" for scene in scenes])
        cosines = normalize(siglip.embed(images), dim=1) @ normalize(texts, dim=1).T
        count = len(scenes)
        right, *shuffled = (
            float(cosines[range(count), own].mean()) for own in permutations(range(count))
        )
        print(
            f"{name}: siglip-t {right:.3f} for the right prompts. Shuffled: {fmean(shuffled):.3f}, "
            f"and at most {max(shuffled):.3f}"
        )
        masks, different, pasted = dino.masks(images), [], []
        for a, b in permutations(range(count), 2):
            size = (images[a].width * 4 // 5, images[a].height * 4 // 5)
            subject, mask = (ImageOps.mirror(own.resize(size)) for own in (images[a], masks[a]))
            (montage := images[b].copy()).paste(subject, (20, 40), mask)
            source = reduced(images[a]), reduced(masks[a])
            different.append(copying(*source, reduced(images[b])) or 0)
            pasted.append(copying(*source, reduced(montage)) or 0)
        for label, own in (("different pictures", different), ("pasted subjects", pasted)):
            print(f"{name}: copying {min(own):.2f} to {max(own):.2f} for {label}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
