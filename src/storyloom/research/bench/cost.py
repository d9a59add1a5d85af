"""Measures the time and memory that drawing takes."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from time import perf_counter

import psutil
import torch

from storyloom.files.record import Record


class Cost(Record):
    seconds: float
    """The mean time for one picture."""
    peak_bytes: int
    gpu: str | None = None


def memory_in_use(device: torch.device) -> int:
    """Returns the bytes of CUDA tensors, of a Mac's GPU memory, or else of the whole process."""
    if device.type == "cuda":
        return torch.cuda.memory_allocated(device)
    if device.type == "mps":
        return torch.mps.driver_allocated_memory()
    return int(psutil.Process().memory_info().rss)


@contextmanager
def measuring(pictures: int, device: torch.device, other_bytes: int) -> Iterator[Future[Cost]]:
    """Yields the cost of the block, ready once it ends. `other_bytes` is left out of the peak."""
    done = Event()
    cost = Future[Cost]()

    def poll_peak() -> int:
        peak = memory_in_use(device)
        while not done.wait(0.05):
            peak = max(peak, memory_in_use(device))
        return peak

    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
    with ThreadPoolExecutor(1) as pool:
        polled = pool.submit(poll_peak)
        started = perf_counter()
        try:
            yield cost
        finally:
            done.set()
        seconds = perf_counter() - started
    peak = polled.result()
    gpu = None
    if device.type == "cuda":
        peak = torch.cuda.max_memory_allocated(device)
        gpu = torch.cuda.get_device_name(device)
    cost.set_result(Cost(seconds=seconds / pictures, peak_bytes=peak - other_bytes, gpu=gpu))
