"""Jobs spread over a Ray cluster: an actor for each GPU, or else for each CPU."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from storyloom.bench.jobs import Job, Outcome, Setup
from storyloom.errors import StoryloomError, first_line, warn

_ATTEMPTS = 3
_PATIENCE_SECONDS = 600


class _Actor:
    """Starts its worker in a call, since Ray hides what a constructor raises."""

    def start(self, setup: Setup) -> dict[str, Any]:
        from storyloom.bench.worker import Worker

        self._worker = Worker(setup)
        return self._worker.describe()

    def run(self, job: Job) -> Outcome:
        return self._worker.run(job)


class Cluster:
    """A worker that dies is replaced, and its job goes on from the pictures already on disk."""

    def __init__(self, setup: Setup, workers: int | None, jobs: int) -> None:
        resources = ray.cluster_resources()  # type: ignore[no-untyped-call]
        kind = "GPU" if resources.get("GPU") and setup.device != "cpu" else "CPU"
        room = int(resources.get(kind, 0))
        if room < (workers or 1):
            raise StoryloomError(
                f"The cluster has {room} {kind}s: too few for {workers or 1} workers."
            )
        self._kind: Any = ray.remote(num_cpus=1, num_gpus=int(kind == "GPU"))(_Actor)
        self._setup = setup
        self._busy: dict[Any, tuple[Any, Job | None]] = {}
        for _ in range(min(workers or room, jobs)):
            self._hire()

    def describe(self) -> dict[str, Any]:
        """As the first worker to start describes itself."""
        for _ in range(_ATTEMPTS):
            started = self._next()
            if (description := _result(started)) is not None:
                return dict(description)
            self._replace(started)
        raise StoryloomError("Ray's workers die as they start. Is storyloom on every machine?")

    def run(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        waiting, left, idle = deque(jobs), len(jobs), []
        deaths = Counter[tuple[str, int] | None]()
        while left:
            finished = self._next()
            actor, job = self._busy[finished]
            if (result := _result(finished)) is None:
                key = job and (job.row, job.number)
                deaths[key] += 1
                if deaths[key] < _ATTEMPTS or job:
                    self._replace(finished)
                else:
                    del self._busy[finished]
                if job and deaths[key] < _ATTEMPTS:
                    warn(f"A worker died on story {job.number} of {job.row}. Another takes it up.")
                    waiting.appendleft(job)
                elif job:
                    left -= 1
                    yield Outcome(job.row, job.number, error=f"{_ATTEMPTS} workers died on it.")
            else:
                del self._busy[finished]
                idle.append(actor)
                if job:
                    left -= 1
                    yield result
            while idle and waiting:
                actor, job = idle.pop(), waiting.popleft()
                self._busy[actor.run.remote(job)] = (actor, job)

    def _hire(self) -> None:
        actor = self._kind.remote()
        self._busy[actor.start.remote(self._setup)] = (actor, None)

    def _replace(self, call: Any) -> None:
        ray.kill(self._busy.pop(call)[0])
        self._hire()

    def _next(self) -> Any:
        drawing = any(job for _, job in self._busy.values())
        done, _ = ray.wait(list(self._busy), timeout=None if drawing else _PATIENCE_SECONDS)
        if not done:
            raise StoryloomError(
                "No Ray worker would start: the cluster is busy, or has lost its machines. "
                "Finished pictures are kept; run the same command to go on."
            )
        return done[0]


def _result(call: Any) -> Any:
    """None if the worker died."""
    try:
        return ray.get(call)
    except RayTaskError as error:
        if isinstance(error.cause, StoryloomError):
            raise error.cause from None
        raise StoryloomError(f"A Ray worker failed: {first_line(error.cause)}.") from None
    except RayError:
        return None
