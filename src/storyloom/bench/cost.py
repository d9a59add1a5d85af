"""The time and memory that drawing takes."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from time import perf_counter

import psutil
import torch

from storyloom.record import Record


class Cost(Record):
    seconds: float
    """For each picture."""
    peak_bytes: int
    gpu: str | None = None


def memory_in_use(device: torch.device) -> int:
    """CUDA's tensors, a Mac's GPU memory, or else the whole process."""
    if device.type == "cuda":
        return torch.cuda.memory_allocated(device)
    if device.type == "mps":
        return torch.mps.driver_allocated_memory()
    return int(psutil.Process().memory_info().rss)


def measured(work: Callable[[], object], pictures: int, device: torch.device, less: int) -> Cost:
    """Run `work`. `less` is memory that is held for something else."""
    done = Event()

    def watch() -> int:
        peak = memory_in_use(device)
        while not done.wait(0.05):
            peak = max(peak, memory_in_use(device))
        return peak

    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
    with ThreadPoolExecutor(1) as pool:
        watched, started = pool.submit(watch), perf_counter()
        try:
            work()
        finally:
            done.set()
        seconds = perf_counter() - started
    if device.type != "cuda":
        return Cost(seconds=seconds / pictures, peak_bytes=watched.result() - less)
    peak, name = torch.cuda.max_memory_allocated(device), torch.cuda.get_device_name(device)
    return Cost(seconds=seconds / pictures, peak_bytes=peak - less, gpu=name)
