"""Trains the classifier that reads pictures of the stage."""

import argparse
from dataclasses import asdict
from pathlib import Path
from random import Random

import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn.functional import avg_pool2d, cross_entropy, interpolate

from storyloom.builtin.stage import READER_WEIGHTS, world
from storyloom.builtin.stage.reader import CLASSES, build_network, keep_half, split_logits
from storyloom.builtin.stage.world import Picture
from training.loop import Run, fit
from training.stage_data import WORLD

_BATCH = 32
_UNLABELLED = -100  # cross_entropy ignores this label


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.stage_reader", description=__doc__)
    parser.add_argument("--out", type=Path, default=READER_WEIGHTS)
    parser.add_argument("--work", type=Path, default=Path("build/training"), help="checkpoints")
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--bfloat16", action="store_true", help="faster on CPUs that support it")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    network = build_network().to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def loss_at(step: int, rng: Random) -> Tensor:
        views, labels = zip(*(_example(rng) for _ in range(_BATCH)), strict=True)
        given = _degrade(torch.stack(views)).contiguous(memory_format=torch.channels_last)
        logits = split_logits(network(given).float()).values()
        targets = torch.tensor(labels).T
        losses = [
            cross_entropy(predicted, target, reduction="none")
            for predicted, target in zip(logits, targets, strict=True)
        ]
        return torch.stack(losses).sum(0).mean()

    run = Run(WORLD, args.work, bfloat16=args.bfloat16)
    fit(run, "reader", network, loss_at, args.steps, 3e-3)
    weights = {name: weight.half().contiguous() for name, weight in network.state_dict().items()}
    save_file(weights, args.out)


def _example(rng: Random) -> tuple[Tensor, list[int]]:
    """Returns a picture, or one half of a picture of two figures, and the class of each fact."""
    picture: Picture = WORLD.random_picture(rng)
    pixels = WORLD.pixels([picture])[0]
    shown = picture.figures
    facts: dict[str, object] = {"figures": len(shown), "place": picture.place, "prop": picture.prop}
    if len(shown) == 2 and rng.random() < 0.75:
        pixels = keep_half(pixels, left=shown[0].x < world.WIDTH / 2)
        shown = shown[:1]
        facts = {}
    if len(shown) == 1:
        facts |= asdict(shown[0].look) | {"action": shown[0].action}
    labels = [
        values.index(facts[name]) if name in facts else _UNLABELLED
        for name, values in CLASSES.items()
    ]
    return pixels, labels


def _degrade(pixels: Tensor) -> Tensor:
    """Blurs, tints and blotches pictures, as a small model's drawings are."""

    def strength(most: float) -> Tensor:
        return most * torch.rand(len(pixels), 1, 1, 1)

    blurred = pixels.lerp(avg_pool2d(pixels, 3, 1, 1, count_include_pad=False), strength(0.9))
    blotches = interpolate(torch.randn(len(pixels), 3, 16, 16), scale_factor=4, mode="bilinear")
    noise = strength(0.12) * blotches + strength(0.08) * torch.randn_like(pixels)
    tint = 0.04 * torch.randn(len(pixels), 3, 1, 1)
    return (blurred * (0.9 + strength(0.25)) + noise + tint).clamp(-1, 1)


if __name__ == "__main__":
    main()
