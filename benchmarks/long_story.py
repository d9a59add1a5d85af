"""Measures peak memory and time of `storyloom draw` for 24 and 240 scenes on the built-in model."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.process_memory import time_and_peak
from storyloom.builtin import world


def measure(scenes: int) -> tuple[float, float]:
    """Returns the seconds and peak megabytes of a draw in a new process. It needs Linux."""
    places = [wording for wordings in world.PLACES.values() for wording in wordings]
    with TemporaryDirectory() as folder:
        story = Path(folder, "story.txt")
        story.write_text("\n".join(["a red fox", *(places * scenes)[:scenes]]))
        return time_and_peak(["draw", story.name, "--model=builtin", "--steps=2"], folder)


if __name__ == "__main__":
    for count in (24, 240):
        seconds, peak = measure(count)
        print(f"{count} scenes: {peak:.0f} MB, {seconds:.0f} s")
