"""What the command line prints. Users' text is never read as markup."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from time import monotonic

from rich.console import Console
from rich.text import Text

_out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
_err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def say(text: str = "", style: str = "") -> None:
    encoding = _out.encoding
    _out.print(Text(text.encode(encoding, "backslashreplace").decode(encoding), style))


def note(text: str) -> None:
    _err.print(Text(text, "dim"))


def warning(text: str) -> None:
    _err.print(Text.assemble(("warning: ", "yellow"), text))


def error(text: str) -> None:
    _err.print(Text.assemble(("error: ", "bold red"), text))


@contextmanager
def progress(pictures: int) -> Iterator[Callable[[int, int, int], None]]:
    """Yields a function of picture, step and steps. In a log it prints lines instead of a bar."""
    from rich.progress import BarColumn, Progress

    started = printed = monotonic()
    live = _err.is_terminal
    with Progress(BarColumn(), "{task.description}", console=_err, disable=not live) as bar:
        task = bar.add_task(f"scene 1/{pictures}", total=1)

        def advance(index: int, step: int, steps: int) -> None:
            nonlocal printed
            done = (index + step / steps) / pictures
            left = timedelta(seconds=round((monotonic() - started) * (1 - done) / done))
            text = f"scene {index + 1}/{pictures}  step {step}/{steps}  {left} left"
            bar.update(task, completed=done, description=text)
            if not live and (step == steps or monotonic() - printed > 20):
                note(text)
                printed = monotonic()

        yield advance
