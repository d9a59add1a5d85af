"""Enlarges a project's pictures for print."""

from collections.abc import Sequence
from functools import partial
from itertools import count

from storyloom.backends.diffusers.enlargers import Enlarger
from storyloom.drawing.enlargements import job_for, keep, print_widths
from storyloom.drawing.runner import Progress
from storyloom.errors import listed, warn
from storyloom.export.assembly import refresh_sheet
from storyloom.files.pictures import open_picture
from storyloom.project.project import Project


def enlarge_pictures(
    project: Project,
    enlarger: Enlarger,
    scenes: Sequence[int],
    page: str | None,
    dpi: int,
    progress: Progress,
) -> tuple[int, int]:
    """Returns how many were enlarged, and how many had no need. No `scenes` means all."""
    story, widths, by = (
        project.story,
        print_widths(project, page, dpi),
        (enlarger.name, enlarger.strength),
    )
    indices = dict.fromkeys(scenes or sorted(widths))
    if stale := [index for index in indices if project.state(index).needs_drawing]:
        warn(f"Left out {listed(map(story.label, stale), 3)}: out of date. Draw again first.")
    wanted = [index for index in indices if index not in stale]
    jobs = [job for index in wanted if (job := job_for(project, index, widths[index], by))]
    project.save()
    if jobs:
        tiles = [enlarger.count_tiles(job.size, job.target) for job in jobs]
        with progress([story.label(job.index) for job in jobs]) as advance:

            def on_tile(number: int, done: "count[int]") -> None:
                advance(number, next(done), tiles[number])

            for number, job in enumerate(jobs):
                original = open_picture(job.original.file)
                keep(
                    project,
                    job,
                    enlarger(original, job.target, partial(on_tile, number, count(1))),
                    by,
                )
    refresh_sheet(project)
    return len(jobs), len(wanted) - len(jobs)
