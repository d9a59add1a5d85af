"""Prints messages and progress. Rich markup is off, so that users' text is printed as typed."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from shlex import quote
from time import monotonic

from rich.console import Console
from rich.text import Text

from storyloom.errors import StoryloomError
from storyloom.services.problems import ServiceProblem

_out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
_err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


# These would colour the terminal, move its cursor or reverse its text.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def _printable(text: str) -> str:
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


def say(text: str = "", style: str = "") -> None:
    encoding = _out.encoding
    _out.print(Text(_printable(text).encode(encoding, "backslashreplace").decode(encoding), style))


def note(text: str) -> None:
    _err.print(Text(_printable(text), "dim"))


def warning(text: str) -> None:
    _err.print(Text.assemble(("warning: ", "yellow"), _printable(text)))


def error(text: str) -> None:
    _err.print(Text.assemble(("error: ", "bold red"), _printable(text)))


@contextmanager
def resumable(folder: Path) -> Iterator[None]:
    """Tells the user how to resume, if drawing is interrupted or fails."""
    advice = f"Finished pictures are kept. To go on: storyloom draw {quote(str(folder))}"
    try:
        yield
    except KeyboardInterrupt:
        note(f"Stopped. {advice}")
        raise
    except StoryloomError as stopped:
        if (folder / "takes").exists() and stopped.problem.kind is not ServiceProblem.NOT_AGREED:
            note(advice)
        raise


@contextmanager
def progress(names: Sequence[str]) -> Iterator[Callable[[int, int, int], None]]:
    """Yields a callback of (picture, step, steps), which prints a bar, or lines in a log."""
    from rich.progress import BarColumn, Progress, TextColumn

    started = monotonic()
    printed = started
    live = _err.is_terminal
    columns = BarColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=_err, disable=not live) as bar:
        task = bar.add_task(names[0], total=1)

        def advance(index: int, step: int, steps: int) -> None:
            nonlocal printed
            done = (index + step / steps) / len(names)
            text = names[index]
            if steps > 1:
                text += f"  step {step}/{steps}"
            if done:
                left = timedelta(seconds=round((monotonic() - started) * (1 - done) / done))
                text += f"  {left} left"
            bar.update(task, completed=done, description=text)
            if not live and (step == steps or monotonic() - printed > 20):
                note(text)
                printed = monotonic()

        yield advance
