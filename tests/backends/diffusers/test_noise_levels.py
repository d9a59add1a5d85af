import pytest
import torch
from diffusers import DDIMScheduler, EDMEulerScheduler
from torch.testing import assert_close

from storyloom.backends.diffusers.noise_levels import NoiseSchedule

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
