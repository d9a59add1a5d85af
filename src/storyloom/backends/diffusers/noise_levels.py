"""Relates a UNet's input and output to the clean latent at each level of noise."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

_SD_ALPHAS_CUMPROD = np.cumprod(1 - np.linspace(0.00085**0.5, 0.012**0.5, 1000) ** 2)
_PATCH_SIDE = 1 / 8


def depth_for(patch_snr: float, grid: tuple[int, int], alphas: NDArray[np.float64]) -> float:
    """Returns the depth at which a patch an eighth of the picture wide has that signal to noise.

    Noise averages out over a patch's cells, so a larger latent needs more of it to hide as much.
    The ratio is of amplitudes. If no timestep is noisy enough, the noisiest is the nearest.
    """
    cells_across = _PATCH_SIDE * math.sqrt(grid[0] * grid[1])
    ratios = cells_across * np.sqrt(alphas / (1 - alphas))
    return int(np.abs(ratios - patch_snr).argmin()) / len(alphas)


@dataclass(frozen=True)
class NoiseLevel:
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


class NoiseSchedule:
    """Maps timesteps to depths, which run from 0 (a clean latent) to 1 (the highest noise)."""

    def __init__(self, scheduler: Any) -> None:
        self._prediction_type = scheduler.config.prediction_type
        # EDM has no table of alphas, so it uses Stable Diffusion's depth for the same noise.
        is_edm = hasattr(scheduler, "precondition_noise")
        self._sigma_data = scheduler.config.sigma_data if is_edm else None
        alphas = _SD_ALPHAS_CUMPROD if self._sigma_data else scheduler.alphas_cumprod.tolist()
        self._alphas = np.array(alphas)
        self._steps = np.arange(len(alphas))

    def depth(self, timestep: float) -> float:
        if self._sigma_data:
            alpha = 1 / (1 + (math.exp(4 * timestep) / self._sigma_data) ** 2)
            timestep = float(np.interp(-alpha, -self._alphas, self._steps))
        return timestep / len(self._alphas)

    def depth_for(self, patch_snr: float, grid: tuple[int, int]) -> float:
        return depth_for(patch_snr, grid, self._alphas)

    def at(self, depth: float) -> NoiseLevel:
        timestep = depth * len(self._alphas)
        alpha = float(np.interp(timestep, self._steps, self._alphas))
        signal = max(alpha, 1e-12) ** 0.5
        noise = (1 - alpha) ** 0.5
        if self._sigma_data:
            data = self._sigma_data
            out = data * noise * (1 if self._prediction_type == "epsilon" else -1)
            timestep = math.log(data * noise / signal) / 4
            return NoiseLevel(timestep, signal / data, noise, data * signal, out)
        skip, out = {
            "epsilon": (1 / signal, -noise / signal),
            "v_prediction": (signal, -noise),
            "sample": (0.0, 1.0),
        }[self._prediction_type]
        return NoiseLevel(timestep, signal, noise, skip, out)
