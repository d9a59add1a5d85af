"""Reads this process's memory from Linux."""

import re
from pathlib import Path


def reset_peak() -> None:
    """Sets the peak to the memory that is in use now."""
    Path("/proc/self/clear_refs").write_text("5")


def peak_bytes() -> int:
    [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return 1024 * int(kilobytes)
