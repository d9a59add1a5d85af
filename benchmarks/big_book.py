"""Measures the time and peak memory of exports, `status` and an idle `draw` on large projects.

The pictures are noise of 1024 px, which does not compress, so the files are as large as any.
"""

from argparse import ArgumentParser
from itertools import cycle
from multiprocessing import Process
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.process_memory import time_and_peak

SIDE = 1024
EXPORTS = ("pdf", "png", "jpg", "cbz", "html")
COMMANDS = (*EXPORTS, "status", "draw")


def build(folder: Path, count: int) -> None:
    """Makes a finished project, or finishes one that was interrupted. It loads no weights."""
    import numpy as np
    import yaml
    from PIL import Image

    from storyloom.builtin import world
    from storyloom.drawing.runner import LazyRunner
    from storyloom.export.assembly import refresh_sheet
    from storyloom.project.request import DrawRequest
    from storyloom.project.take import Recipe, encode
    from storyloom.story import Settings, Story

    places = cycle(wording for wordings in world.PLACES.values() for wording in wordings)
    scenes = [
        {"prompt": place, "caption": f"On day {n + 1}, Pip woke up {place}.", "seed": n}
        for n, place in zip(range(count), places, strict=False)
    ]
    settings = {"model": "builtin", "size": f"{SIDE}x{SIDE}"}
    story = {"title": "Pip", "characters": {"pip": "a red fox"}, "scenes": scenes}
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / "story.yaml"
    file.write_text(yaml.safe_dump(story | {"settings": settings}))
    request = DrawRequest.for_story(Story.read(file), file, None, folder, Settings())
    runner = LazyRunner(request.effective_story.settings, "cpu", None)
    shots = runner.plan(request.effective_story)
    with request.open_project(runner.model_info) as project:
        for index in (k for k, state in enumerate(project.scenes) if state.needs_drawing):
            recipe = Recipe(
                shot=shots[index],
                model="builtin",
                fingerprint=runner.fingerprint,
                scheduler="DDIMScheduler",
                device="cpu",
                dtype="float32",
                versions={},
            )
            noise = np.random.default_rng(index).integers(256, size=(SIDE, SIDE, 3), dtype=np.uint8)
            project.add(index, encode(Image.fromarray(noise), recipe))
        if any(project.state(which).needs_drawing for which in project.picture_ids):
            raise RuntimeError("the takes are stale, so `draw` would not be idle")
        refresh_sheet(project)


def measure(command: str, folder: Path) -> tuple[float, float]:
    """Returns the seconds and peak megabytes of a command in a new process. It needs Linux."""
    with TemporaryDirectory() as out:
        arguments = [command, str(folder)]
        if command in EXPORTS:
            arguments = ["export", str(folder), f"{out}/book.{command}"]
        return time_and_peak(arguments)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="keep the projects here, and reuse them")
    parser.add_argument("--scenes", type=int, nargs="+", default=[32, 320])
    parser.add_argument("--commands", nargs="*", choices=COMMANDS, default=COMMANDS)
    options = parser.parse_args()
    with TemporaryDirectory() as temporary:
        for count in options.scenes:
            folder = Path(options.folder or temporary, str(count))
            if not (folder / "story.png").exists():
                # Not in this process: a child's peak memory starts at its parent's.
                builder = Process(target=build, args=(folder, count))
                builder.start()
                builder.join()
                if builder.exitcode:
                    raise RuntimeError(f"could not build {folder}")
            for command in options.commands:
                seconds, peak = measure(command, folder)
                print(f"{count} scenes, {command}: {seconds:.1f} s, {peak:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
