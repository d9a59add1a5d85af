from random import Random

import numpy as np
import pytest
from PIL import Image

from storyloom.builtin import world
from storyloom.builtin.reader import read
from storyloom.builtin.scenery import render
from storyloom.builtin.world import Figure, Picture
from training.builtin_data import random_picture


def test_true_pictures_are_read_exactly():
    rng = Random(0)
    pictures = [random_picture(rng) for _ in range(100)]
    assert {len(picture.figures) for picture in pictures} == {0, 1, 2}
    pictures += [Picture("night", (Figure(look, "left", 8, 16),)) for look in world.LOOKS]
    for picture in pictures:
        reading = read(render(picture))
        assert (reading.picture, reading.damage) == (picture, 0)


@pytest.mark.parametrize("spread", [0.02, 0.08])
def test_damage_is_the_distance_from_the_truth(spread):
    picture = random_picture(Random(1))
    noise = np.random.default_rng(0).normal(0, 255 * spread, (64, 64, 3))
    noisy = (np.asarray(render(picture)) + noise).round().clip(0, 255).astype(np.uint8)
    reading = read(Image.fromarray(noisy))
    assert reading.picture == picture
    assert reading.damage == pytest.approx(spread, rel=0.15)
