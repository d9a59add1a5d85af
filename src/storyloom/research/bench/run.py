"""Runs a benchmark: locks its output folder, lists its jobs, and hands them to workers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

from storyloom.builtin.world import SIZE
from storyloom.errors import StoryloomError, listed, warn
from storyloom.files import atomic
from storyloom.project.folder import exclusive
from storyloom.research.bench.connection import connected
from storyloom.research.bench.jobs import Job, Outcome, Setup
from storyloom.research.bench.outside import copy_pictures, outside_pictures
from storyloom.research.bench.rows import PLAIN, VISTORYBENCH, Row
from storyloom.research.bench.suites import Suite
from storyloom.research.bench.vistorybench import write_for_scoring
from storyloom.research.evaluate.choices import READ_METRICS, Scoring
from storyloom.story import Settings
from storyloom.story.sizes import in_pixels

_MARK = ".storyloom-bench-"


@dataclass(frozen=True)
class Benchmark:
    suite: Suite
    rows: Sequence[Row]
    flags: Settings
    scoring: Scoring
    baseline: str = PLAIN
    """The row from which the others' paired differences are taken."""

    @property
    def settings(self) -> Settings:
        """The settings that choose the model. Only a one-story suite can have any in its file."""
        return self.suite.stories[0].settings.model_copy(update={"set": {}}).with_flags(self.flags)

    def jobs(self, out: Path) -> list[Job]:
        """Lists jobs story by story, so that a machine's slow periods affect all methods alike."""
        if any(story.settings.set or story.settings.method for story in self.suite.stories):
            warn("The story's `method` and `set` are not used: each row is its method as named.")
        jobs, adapter_rows = [], [row for row in self.rows if row.name.startswith("ip-adapter")]
        for number, written in enumerate(self.suite.stories, 1):
            story = written.with_settings(written.settings.model_copy(update={"set": {}}))
            has_references = any(own.reference for own in story.characters.values())
            for row in self.rows:
                flags = row.settings.with_flags(self.flags)
                if adapter_rows and row not in adapter_rows and not has_references:
                    flags = flags.model_copy(update={"ip_adapter": None})  # it is for those rows
                folder = out / row.folder / f"{number:03}"
                kind = (row.best_of, row.trained, bool(row.outside))
                jobs.append(Job(row.name, number, story, flags, folder, *kind))
        # A trained method may load the model anew, so each one's stories are kept together.
        return sorted(jobs, key=lambda job: job.row if job.trained else "")


@dataclass(frozen=True)
class Machines:
    device: str | None = None
    dtype: str | None = None
    ray: str | None = None
    workers: int | None = None


def run(
    benchmark: Benchmark, out: Path, machines: Machines, on_outcome: Callable[[Outcome], None]
) -> tuple[dict[str, Any], list[Outcome]]:
    """Runs every job, and returns the workers' description and the jobs' outcomes."""
    jobs, outcomes = benchmark.jobs(out.resolve()), []
    suite, draws = benchmark.suite, not all(row.outside for row in benchmark.rows)
    outside = {r.name: outside_pictures(r.outside, suite) for r in benchmark.rows if r.outside}
    for row in benchmark.rows:
        if row.outside and row.outside.resolve().is_relative_to((out / row.folder).resolve()):
            raise StoryloomError(f"{row.outside} is where its copies go. Keep it outside --out.")
    with _lock_folder(out, suite.name) as mark:
        for job in (job for job in jobs if job.is_outside):
            copy_pictures(outside[job.row][job.number - 1], job.folder)
        setup = Setup(
            benchmark.settings, machines.device, machines.dtype, benchmark.scoring, mark, draws
        )
        with _start_workers(setup, machines, jobs) as (description, results):
            if draws:
                _check_size(benchmark, description["defaults"].size)
            for why in dict.fromkeys(description["scoring"]["missing"].values()):
                warn(f"Drawing goes on, but some metrics will be missing: {why}.")
            for outcome in results:
                outcomes.append(outcome)
                on_outcome(outcome)
        scored = {(own.row, own.number) for own in outcomes if not own.error}
        for row in benchmark.rows if suite.names else ():
            done = (job for job in jobs if job.row == row.name and (job.row, job.number) in scored)
            stories = [(suite.names[job.number - 1], job.story, job.folder) for job in done]
            write_for_scoring(out / VISTORYBENCH / row.folder, stories)
    return description, outcomes


def _check_size(benchmark: Benchmark, default: tuple[int, int]) -> None:
    size = in_pixels(benchmark.flags.size or benchmark.suite.stories[0].settings.size, default)
    if size != (SIZE, SIZE) and set(READ_METRICS) & set(benchmark.scoring.metrics):
        raise StoryloomError(f"The exact metrics read only the built-in worlds, at {SIZE}x{SIZE}.")


@contextmanager
def _lock_folder(out: Path, suite: str) -> Iterator[Path]:
    """Locks the folder and yields a new marker file, which a stale copy of the folder lacks."""
    atomic.check_writable(out)
    marks, others = list(out.glob(f"{_MARK}*")), sorted(f.name for f in out.glob("[!.]*"))
    if others and not marks:
        raise StoryloomError(
            f"{out} holds other files ({listed(others, 3)}). Choose a new or empty --out folder."
        )
    if others and (earlier := marks[0].read_text("utf-8")) != suite:
        raise StoryloomError(f"{out} holds a run of {earlier}, not {suite}. Choose another --out.")
    with exclusive(out):
        atomic.write(mark := out.resolve() / f"{_MARK}{uuid4().hex}", suite.encode())
        for old in marks:
            old.unlink(missing_ok=True)
        yield mark


@contextmanager
def _start_workers(
    setup: Setup, machines: Machines, jobs: Sequence[Job]
) -> Iterator[tuple[dict[str, Any], Iterator[Outcome]]]:
    if machines.ray is None:
        from storyloom.research.bench.worker import Worker

        worker = Worker(setup)
        yield worker.describe(), map(worker.run, jobs)
        return
    with connected(machines.ray):
        from storyloom.research.bench.cluster import Cluster

        cluster = Cluster(setup, machines.workers, len(jobs))
        yield cluster.describe(), cluster.run(jobs)
