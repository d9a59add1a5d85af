"""Measures peak memory and time of `storyloom draw` for 24 and 240 scenes on the built-in model."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from storyloom.builtin import world


def measure(scenes: int) -> tuple[float, float]:
    """Returns the peak megabytes and the seconds of a draw in a new process. It needs Linux."""
    places = [wording for wordings in world.PLACES.values() for wording in wordings]
    with TemporaryDirectory() as folder:
        story = Path(folder, "story.txt")
        story.write_text("\n".join(["a red fox", *(places * scenes)[:scenes]]))
        command = [sys.executable, "-m", "storyloom", "draw", story.name, "--model=builtin"]
        started, quiet = time.monotonic(), subprocess.DEVNULL
        child = subprocess.Popen([*command, "--steps=2"], cwd=folder, stdout=quiet, stderr=quiet)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise RuntimeError(f"storyloom draw failed on {scenes} scenes")
        return usage.ru_maxrss / 1024, time.monotonic() - started


if __name__ == "__main__":
    for count in (24, 240):
        print(count, "scenes: {:.0f} MB, {:.0f} s".format(*measure(count)))
