"""Chooses the device and dtype to draw with, and warns when a CPU would take long."""

from collections.abc import Sequence

import torch

from storyloom.backends.diffusers.cuda import card_problem, missing_cuda_build
from storyloom.backends.diffusers.spec import ModelSpec
from storyloom.errors import StoryloomError, excerpt, suggest, warn
from storyloom.planning.shot import Shot

_DTYPES = {"float32": torch.float32, "float16": torch.float16, "bfloat16": torch.bfloat16}
_DTYPES |= {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}
_FLOPS_PER_CORE = 40e9
_WARN_ABOVE_SECONDS = 15 * 60


def choose_device(requested: str | torch.device | None) -> torch.device:
    """Returns the requested device if it works. The default is CUDA, then MPS, then the CPU."""
    available = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    available += ["mps:0"] * torch.backends.mps.is_available() + ["cpu"]
    if requested is None:
        return _first_working(available)
    name = str(requested).lower()
    if name not in available and f"{name}:0" not in available:
        why = missing_cuda_build() if name.startswith("cuda") else None
        advice = why or f"--device can be: {', '.join(available)}."
        raise StoryloomError(f"There is no device {excerpt(name)} here. {advice}")
    if name.startswith("cuda") and (problem := card_problem(name)):
        raise StoryloomError(f"{problem} Or use --device cpu.")
    return torch.device(name)


def _first_working(available: list[str]) -> torch.device:
    problems = [missing_cuda_build()]
    for name in available:
        if not (name.startswith("cuda") and (problem := card_problem(name))):
            break
        problems.append(problem)
    if why := next(filter(None, problems), None):
        warn(f"Using {'the CPU' if name == 'cpu' else name}. {why}")
    return torch.device(name)


def choose_dtype(
    requested: str | torch.dtype | None, device: torch.device, half: torch.dtype = torch.float16
) -> torch.dtype:
    """Returns the requested dtype. The default is half precision, or float32 on the CPU."""
    if requested is None:
        return torch.float32 if device.type == "cpu" else half
    name = str(requested).lower().removeprefix("torch.")
    if name not in _DTYPES:
        raise StoryloomError(f"There is no --dtype {excerpt(name)}. {suggest(name, _DTYPES)}")
    if device.type == "cpu" and _DTYPES[name] != torch.float32:
        warn(f"Most CPUs are many times slower in {name} than in float32.")
    return _DTYPES[name]


def warn_if_slow(shots: Sequence[Shot], spec: ModelSpec, device: torch.device) -> None:
    pixels = 0
    for shot in shots:
        sampling = shot.sampling
        passes = sampling.steps * (1 + (spec.guidance_kind == "negative" and sampling.guidance > 1))
        pixels += sampling.width * sampling.height * passes * (1 + len(shot.images))
    seconds = pixels * spec.flops_per_pixel / (_FLOPS_PER_CORE * torch.get_num_threads())
    if device.type == "cpu" and seconds > _WARN_ABOVE_SECONDS:
        time = f"{seconds / 3600:.0f} hours" if seconds > 5400 else f"{seconds / 60:.0f} minutes"
        warn(
            f"On this CPU the story will take roughly {time}. Press Ctrl-C to stop; use a GPU, "
            "fewer --steps, or --model builtin for a quick look."
        )
