"""Finding a portrait's subject in another pose, on flawless pictures of the stage."""

from dataclasses import replace

import pytest
import torch
from diffusers.image_processor import VaeImageProcessor
from torch.nn.functional import avg_pool2d
from torch.testing import assert_close

from storyloom.backends.diffusers.attention.regions import region_mask
from storyloom.backends.diffusers.sharing.head import (
    Placement,
    blend_head,
    find_subject,
    head_masks,
)
from storyloom.builtin.stage.scenery import render
from storyloom.builtin.stage.world import ACTIONS, Figure, Look, Picture
from storyloom.story.regions import WHOLE, columns

BEAR = Look("bear", "pink", "blue", None)


def pixels(place, *figures):
    return VaeImageProcessor().preprocess(render(Picture(place, figures)))[0]


def differing(first, second):
    return avg_pool2d((first != second).any(0, keepdim=True).float(), 4)


PORTRAIT = pixels("desert", Figure(BEAR, "standing", 60))
SUBJECT = differing(PORTRAIT, pixels("desert"))


def find(scene, box=WHOLE):
    return find_subject(scene, PORTRAIT, SUBJECT, region_mask(box, (16, 16)))


@pytest.mark.parametrize("action", ACTIONS)
@pytest.mark.parametrize(("x", "scale", "facing"), [(50, 1.1, 1), (75, 0.85, -1)])
def test_the_head_lands_on_the_head_in_every_pose(action, x, scale, facing):
    figure = Figure(replace(BEAR, hat="hat"), action, x, scale, facing)
    scene = pixels("forest", figure)
    hat = differing(scene, pixels("forest", replace(figure, look=BEAR)))
    shirt = differing(
        scene, pixels("forest", replace(figure, look=replace(figure.look, shirt="red")))
    )
    head, above = map(find(scene).applied_to, head_masks(SUBJECT))
    assert (hat * head.maximum(above)).sum() > 0.7 * hat.sum()
    assert (shirt * above).sum() < 0.1 * shirt.sum()


def test_nothing_is_found_in_an_empty_scene_or_outside_the_region():
    assert find(pixels("forest")) is None
    left, right = columns(2)
    scene = pixels("forest", Figure(BEAR, "waving", 32, 0.85))
    assert (find(scene, left) is None, find(scene, right) is None) == (False, True)


def test_a_placement_moves_a_picture_of_any_shape():
    picture = torch.rand(2, 8, 12, generator=torch.Generator().manual_seed(0))
    mirror, centre = torch.tensor([[-1.0, 0], [0, 1]]), torch.tensor([0.75, 0.5])
    moved = Placement(mirror, centre, centre + torch.tensor([0, 0.25])).applied_to(picture)
    assert_close(moved[:, 2:], picture.flip(2)[:, :-2])


def test_the_head_is_blended_a_hat_is_cleared_and_the_limbs_are_left():
    subject = torch.zeros(1, 16, 16)
    subject[:, 4:14, 6:10] = 1
    scene = torch.full((1, 3, 16, 16), 7.0)
    scene[..., 3, 7] = scene[..., 12, 6] = scene[..., 8, 10] = -50  # a hat, a leg and an arm
    masks = torch.cat([subject, *head_masks(subject)])
    blended = blend_head(scene, torch.ones(3, 16, 16), masks, 1)[0, 0]
    assert_close(blended[[5, 3, 12, 8], [7, 7, 6, 10]], torch.tensor([1.0, 7, -50, -50]))
    assert_close(blend_head(scene, torch.ones(3, 16, 16), masks, 0.5)[0, 0, 5, 7].item(), 4.0)
