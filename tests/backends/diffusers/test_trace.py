import pytest
import torch
from diffusers import DDIMScheduler, EDMEulerScheduler
from torch.testing import assert_close

from storyloom.backends.diffusers.noise_levels import NoiseSchedule
from storyloom.backends.diffusers.sharing.trace import (
    Cutout,
    align_cutout,
    blend_cutouts,
    correlations,
)

torch.manual_seed(0)
MASK = torch.zeros(1, 12, 16)
MASK[:, 4:8, 2:6] = 1
CUTOUT, SCENERY = Cutout(torch.randn(3, 12, 16), MASK), torch.randn(3, 12, 16)
MIRRORED = Cutout(CUTOUT.latent.flip(2), MASK.flip(2))


def test_correlations_are_pearson_s_under_the_mask():
    a, b = CUTOUT.latent[:, 4:8, 2:6], SCENERY[:, 1:5, 7:11]
    a, b = ((own - own.mean((1, 2), keepdim=True)).flatten() for own in (a, b))
    assert_close(correlations(SCENERY, CUTOUT)[-3, 5], torch.cosine_similarity(a, b, dim=0))


def test_the_subject_is_found_moved_and_mirrored_but_only_within_its_region():
    there = MIRRORED.shifted(3, -1)
    picture = SCENERY.lerp(0.5 * there.latent + 2, there.mask)
    assert_close(
        align_cutout(picture, [CUTOUT, MIRRORED], torch.ones_like(MASK)).latent, there.latent
    )
    left = torch.zeros_like(MASK)
    left[..., :8] = 1
    assert align_cutout(picture, [CUTOUT, MIRRORED], left).mask[..., :8].sum() >= 0.9 * 16


def test_tracing_lays_the_subject_clears_its_margin_and_leaves_the_rest():
    picture = torch.full((1, 3, 12, 16), 7.0)
    picture[..., 3, 3] = -50  # a hat
    expected = torch.full_like(picture, 7).lerp(CUTOUT.latent, MASK)
    assert_close(blend_cutouts(picture, [CUTOUT], 1, 1), expected)
    assert_close(blend_cutouts(picture, [CUTOUT], 1, 0.25), picture.lerp(expected, 0.25))
    assert_close(blend_cutouts(SCENERY[None], [CUTOUT], 1, 1)[0, ..., 7:], SCENERY[..., 7:])


@pytest.mark.parametrize("predicts", ["epsilon", "v_prediction", "sample"])
def test_levels_agree_with_the_scheduler(predicts):
    scheduler = DDIMScheduler(prediction_type=predicts, clip_sample=False)
    scheduler.set_timesteps(10)
    level, (a, b) = NoiseSchedule(scheduler).at(0.6), torch.randn(2, 1, 3, 4, 4)
    assert_close(level.noised(a, b), scheduler.add_noise(a, b, torch.tensor([600])))
    assert_close(level.estimate(a, b), scheduler.step(b, 600, a).pred_original_sample)


@pytest.mark.parametrize("predicts", ["epsilon", "v_prediction"])
def test_levels_agree_with_edm(predicts):
    scheduler, (a, b) = EDMEulerScheduler(prediction_type=predicts), torch.randn(2, 3, 4, 4)
    levels, sigma = NoiseSchedule(scheduler), torch.tensor(1.3)
    timestep = float(scheduler.precondition_noise(sigma))
    level = levels.at(levels.depth(timestep))
    assert level.timestep == pytest.approx(timestep)
    assert_close(sample := level.noised(a, b), scheduler.precondition_inputs(a + sigma * b, sigma))
    assert_close(level.estimate(sample, b), scheduler.precondition_outputs(a + sigma * b, b, sigma))
