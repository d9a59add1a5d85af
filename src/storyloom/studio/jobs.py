"""Work that uses the model or changes the project. It is done one job at a time, in order."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Event
from typing import Any

from storyloom.errors import StoryloomError, first_line, warnings_to


class _Cancelled(Exception):
    pass


@dataclass
class Report:
    """What the page says of something that it was asked to do."""

    status: str = ""
    warnings: dict[str, None] = field(default_factory=dict)
    error: str = ""

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Take every warning and error as a sentence."""
        try:
            with warnings_to(self.warnings.setdefault):
                yield
        except StoryloomError as error:
            self.error = str(error)
        except OSError as error:
            self.error = f"{error.strerror or error}: {error.filename or 'while saving'}."
        except Exception as error:
            logging.getLogger(__name__).exception("This is a fault in storyloom")
            self.error = f"storyloom failed: {first_line(error)}. Its terminal has the details."


@dataclass(eq=False)
class Job:
    report: Report = field(default_factory=lambda: Report("Waiting for other work to finish."))
    share_done: float = 0
    shown: Callable[[], Any] = lambda: None
    """What it has made so far."""
    future: Future[None] = field(default_factory=Future)
    _cancelled: Event = field(default_factory=Event)

    def say(self, status: str) -> None:
        self.report.status = status

    @contextmanager
    def progress(self, names: Sequence[str]) -> Iterator[Callable[[int, int, int], None]]:
        def advance(index: int, step: int, steps: int) -> None:
            if self._cancelled.is_set():
                raise _Cancelled
            self.share_done = (index + step / steps) / len(names)
            self.say(f"Drawing {names[index]}, step {step} of {steps}")

        advance(0, 0, 1)
        self.say(f"Drawing {names[0]}")
        yield advance

    def cancel(self) -> None:
        self._cancelled.set()
        if self.future.cancel():
            self.say("Cancelled.")

    def run(self, work: Callable[["Job"], str]) -> None:
        self.say("Starting.")
        outcome = ""
        with self.report.listening():
            try:
                outcome = work(self)
            except _Cancelled:
                outcome = "Cancelled. Finished pictures are kept."
        self.say(outcome)


class Queue:
    def __init__(self, after_each: Callable[[], None]) -> None:
        self._worker, self._after_each = ThreadPoolExecutor(1), after_each
        self._jobs: list[Job] = []

    @property
    def unfinished(self) -> list[Job]:
        return [job for job in self._jobs if not job.future.done()]

    def submit(self, work: Callable[[Job], str]) -> Job:
        """`work` returns the sentence to end with."""
        job = Job()
        job.future = self._worker.submit(job.run, work)
        job.future.add_done_callback(lambda _: self._after_each())
        self._jobs = [*self.unfinished, job]
        return job

    def cancel(self) -> None:
        for job in reversed(self.unfinished):
            job.cancel()

    def close(self) -> None:
        self.cancel()
        self._worker.shutdown()
