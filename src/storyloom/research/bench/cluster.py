"""Runs jobs on a Ray cluster, with one actor for each GPU, or else for each CPU."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from storyloom.errors import StoryloomError, first_line, listed, warn, warnings_to
from storyloom.research.bench.jobs import Job, Outcome, Setup

_ATTEMPTS = 3
_START_TIMEOUT_SECONDS = 600


class _Actor:
    """Creates its worker in `start`, because Ray hides errors raised by a constructor."""

    def start(self, setup: Setup) -> dict[str, Any]:
        from storyloom.research.bench.worker import Worker

        warnings: list[str] = []
        with warnings_to(lambda problem: warnings.append(str(problem))):
            self._worker = Worker(setup)
        return self.describe() | {"warnings": warnings}

    def describe(self) -> dict[str, Any]:
        return self._worker.describe()

    def run(self, job: Job) -> Outcome:
        return self._worker.run(job)


class Cluster:
    """Runs jobs on actors. A dead actor is replaced, and its job resumes from saved pictures."""

    def __init__(self, setup: Setup, workers: int | None, jobs: int) -> None:
        resources = ray.cluster_resources()
        kind = "GPU" if resources.get("GPU") and setup.device != "cpu" else "CPU"
        capacity = int(resources.get(kind, 0))
        if capacity < (need := workers or 1):
            raise StoryloomError(f"The cluster has {capacity} {kind}s: too few for {need} workers.")
        self._actor_class: Any = ray.remote(num_cpus=1, num_gpus=int(kind == "GPU"))(_Actor)
        self._setup = setup
        self._busy: dict[Any, tuple[Any, Job | None]] = {}
        self._idle: list[Any] = []
        self._description: dict[str, Any] = {}
        self._workers, self._failed_starts = min(workers or capacity, jobs), 0
        for _ in range(self._workers):
            self._start_actor()

    def describe(self) -> dict[str, Any]:
        """Returns the description from the first worker that starts."""
        while not self._description:
            self._collect()
        return self._description

    def run(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        waiting, remaining = deque(jobs), len(jobs)
        deaths = Counter[tuple[str, int]]()
        while remaining:
            while self._idle and waiting:
                actor, job = self._idle.pop(), waiting.popleft()
                self._busy[actor.run.remote(job)] = (actor, job)
            done, outcome = self._collect()
            if done and outcome is None:
                row, number = done.row, done.number
                deaths[row, number] += 1
                if deaths[row, number] < _ATTEMPTS:
                    warn(f"A worker died on story {number} of {row}. Another takes it up.")
                    waiting.appendleft(done)
                else:
                    outcome = Outcome(row, number, error=f"{_ATTEMPTS} workers died on it.")
            if outcome:
                remaining -= 1
                yield outcome

    def _collect(self) -> tuple[Job | None, Outcome | None]:
        """Waits for one call to end. A job is returned with no outcome if its worker died."""
        call = self._wait_for_call()
        (actor, job), result = self._busy.pop(call), _result(call)
        if result is None:
            ray.kill(actor)
            self._replace_actor(on_job=job is not None)
            return job, None
        self._idle.append(actor)
        if job:
            return job, result
        for message in result.pop("warnings", ()):
            warn(message)
        self._failed_starts, self._description = 0, self._description or result
        missing, expected = (d["scoring"]["missing"] for d in (result, self._description))
        if missing.keys() != expected.keys():
            why = listed(dict.fromkeys((missing | expected).values()))
            raise StoryloomError(f"Only some workers have the metrics' models: {why}.")
        return None, None

    def _replace_actor(self, on_job: bool) -> None:
        # Idle actors may have died with the same machine. Checking now avoids blaming a story.
        while self._idle:
            actor = self._idle.pop()
            self._busy[actor.describe.remote()] = (actor, None)
        self._failed_starts += not on_job
        if self._failed_starts >= _ATTEMPTS * self._workers:
            raise StoryloomError("Ray's workers die as they start. Is storyloom on every machine?")
        self._start_actor()

    def _start_actor(self) -> None:
        actor = self._actor_class.remote()
        self._busy[actor.start.remote(self._setup)] = (actor, None)

    def _wait_for_call(self) -> Any:
        drawing = any(job for _, job in self._busy.values())
        done, _ = ray.wait(list(self._busy), timeout=None if drawing else _START_TIMEOUT_SECONDS)
        if not done:
            raise StoryloomError(
                "No Ray worker would start: the cluster is busy, or has lost its machines. "
                "Finished pictures are kept; run the same command to go on."
            )
        return done[0]


def _result(call: Any) -> Any:
    """Returns a Ray call's result, or None if its worker died."""
    try:
        return ray.get(call)
    except RayTaskError as error:
        if isinstance(error.cause, StoryloomError):
            raise error.cause from None
        raise StoryloomError(f"A Ray worker failed: {first_line(error.cause)}.") from None
    except RayError:
        return None
