import numpy as np
import pytest
import torch
from diffusers import DDIMScheduler, EDMEulerScheduler
from torch.testing import assert_close

from storyloom.backends.diffusers.noise_levels import NoiseSchedule, depth_for
from storyloom.backends.diffusers.sharing.anchor import LAYOUT_SNR
from storyloom.backends.diffusers.sharing.portrait import ACCESSORY_SNR, COLOUR_SNR, MASK_SNRS

torch.manual_seed(0)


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


def test_a_patch_shows_as_much_at_128_cells_as_at_16():
    schedule = NoiseSchedule(DDIMScheduler(beta_schedule="scaled_linear"))
    generator = torch.Generator().manual_seed(0)
    for cells in (16, 128):
        level = schedule.at(schedule.depth_for(2, (cells, cells)))
        noisy = level.noised(torch.ones(1), torch.randn(100, cells, cells, generator=generator))
        patches = torch.nn.functional.avg_pool2d(noisy, cells // 8)
        assert float(patches.mean() / patches.std()) == pytest.approx(2, rel=0.05)


def test_more_noise_than_a_schedule_has_is_its_most():
    assert depth_for(0.1, (128, 128), np.array([0.9, 0.5, 0.2, 0.1])) == 0.75


def test_anchor_s_depths_on_the_built_in_models(builtin):
    schedule = NoiseSchedule(builtin.pipeline.scheduler)
    ratios = (LAYOUT_SNR, COLOUR_SNR, ACCESSORY_SNR, *MASK_SNRS)
    depths = [schedule.depth_for(ratio, (16, 16)) for ratio in ratios]
    assert depths == [0.88, 0.8, 0.6, 0.3, 0.5, 0.6, 0.7]
