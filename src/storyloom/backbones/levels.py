"""How a UNet's input and output relate to the clean latent, at each level of noise."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor


@dataclass(frozen=True)
class Level:
    """The input is signal * clean + noise * randn; the estimate is skip * input + out * output."""

    timestep: float
    signal: float
    noise: float
    skip: float
    out: float

    def noised(self, clean: Tensor, randn: Tensor) -> Tensor:
        return self.signal * clean + self.noise * randn

    def estimate(self, sample: Tensor, output: Tensor) -> Tensor:
        return self.skip * sample.float() + self.out * output.float()


class Levels:
    """A level's depth runs from 0 for a clean latent to 1 for the most noise in training."""

    def __init__(self, scheduler: Any) -> None:
        self._alphas = np.array(scheduler.alphas_cumprod.tolist())
        self._predicts = scheduler.config.prediction_type

    def depth(self, timestep: float) -> float:
        return timestep / len(self._alphas)

    def at(self, depth: float) -> Level:
        timestep = depth * len(self._alphas)
        alpha = float(np.interp(timestep, np.arange(len(self._alphas)), self._alphas))
        signal, noise = max(alpha, 1e-12) ** 0.5, (1 - alpha) ** 0.5
        skip, out = {
            "epsilon": (1 / signal, -noise / signal),
            "v_prediction": (signal, -noise),
            "sample": (0.0, 1.0),
        }[self._predicts]
        return Level(timestep, signal, noise, skip, out)
