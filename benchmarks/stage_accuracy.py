"""Measures how often the stage's reader is right, on pictures whose contents are known."""

from collections.abc import Sequence
from random import Random
from statistics import fmean

import torch
from diffusers import AutoencoderKL
from diffusers.image_processor import VaeImageProcessor
from PIL.Image import Image

from storyloom.builtin.stage import MODEL_FOLDER
from storyloom.builtin.stage.reader import read
from storyloom.builtin.stage.scenery import render
from storyloom.builtin.stage.world import Picture
from training.stage_data import random_picture


def reader_accuracy(count: int) -> dict[str, float]:
    """Returns the share of pictures in which every fact is read correctly."""
    rng = Random("held out")  # Training's seeds are numbers.
    pictures = [random_picture(rng) for _ in range(count)]
    images = [render(picture) for picture in pictures]
    return {
        "as drawn": fmean(map(_is_read_correctly, pictures, images)),
        "after the VAE": fmean(map(_is_read_correctly, pictures, _round_trips(images))),
    }


def _is_read_correctly(picture: Picture, image: Image) -> bool:
    left_to_right = sorted(picture.figures, key=lambda figure: figure.x)
    figures = [(figure.look, figure.action) for figure in left_to_right]
    seen = read(image)
    return (seen.place, seen.prop, [*seen.figures]) == (picture.place, picture.prop, figures)


@torch.no_grad()
def _round_trips(images: Sequence[Image]) -> list[Image]:
    vae = AutoencoderKL.from_pretrained(MODEL_FOLDER / "vae")
    processor = VaeImageProcessor()
    return [processor.postprocess(vae(processor.preprocess(image)).sample)[0] for image in images]


def main() -> None:
    for name, value in reader_accuracy(1000).items():
        print(f"{name}: {value:.3f}")


if __name__ == "__main__":
    main()
