"""Reads a process's peak memory from Linux."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path


def reset_peak() -> None:
    """Sets the peak to the memory that is in use now."""
    Path("/proc/self/clear_refs").write_text("5")


def peak_bytes() -> int:
    [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return 1024 * int(kilobytes)


def time_and_peak(arguments: list[str], folder: str | None = None) -> tuple[float, float]:
    """Runs storyloom in a new process, and returns its seconds and peak megabytes."""
    command = [sys.executable, "-m", "storyloom", *arguments]
    started = time.monotonic()
    child = subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"storyloom {' '.join(arguments)} failed")
    return time.monotonic() - started, usage.ru_maxrss / 1024
