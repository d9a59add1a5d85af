import pytest
import torch

from training.builtin_data import WORLD
from training.loop import Run, fit


def test_an_interrupted_run_ends_where_an_unbroken_one_does(tmp_path):
    def train(name, stop=None):
        torch.manual_seed(0)
        model = torch.nn.Linear(16, 16)

        def loss_at(step, rng):
            if step == stop:
                raise KeyboardInterrupt
            seen.append(step)
            return (model(torch.randn(4, 16)) - rng.random()).square().mean()

        seen = []
        fit(Run(WORLD, tmp_path), name, model, loss_at, 120, 0.01)
        return model.state_dict(), seen

    with pytest.raises(KeyboardInterrupt):
        train("broken", stop=110)
    resumed, seen = train("broken")
    assert seen[0] == 101
    torch.testing.assert_close(resumed, train("whole")[0], rtol=0, atol=0)
