"""The flags that say where pictures are drawn. None of them makes a picture stale."""

import signal
from collections.abc import Callable, Collection
from functools import partial
from threading import current_thread, main_thread
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

from storyloom.cli import console, options
from storyloom.cli.flags import Command, adding_flags
from storyloom.cli.options import option
from storyloom.cli.remedies import explained
from storyloom.errors import Problem
from storyloom.services.problems import ServiceProblem

if TYPE_CHECKING:
    from storyloom.backends.backend import Options
    from storyloom.drawing.runner import Runner
    from storyloom.project.model_info import ModelInfo
    from storyloom.services.bill import Quote
    from storyloom.story import Story

Machine: TypeAlias = "Options"  # lets commands name the type without importing pydantic

_FLAGS: dict[str, Any] = {
    "device": options.Device,
    "dtype": options.Dtype,
    "server": Annotated[
        str | None, option("URL", "For openrouter:, openai: or comfyui:, another address.")
    ],
    "vision_server": Annotated[
        str | None, option("URL", "For a vision model on a chat server, another address.")
    ],
    "jobs": Annotated[
        int | None, option("N", "Requests at a time. Default: 4 on a service.", min=1, max=32)
    ],
    "yes": Annotated[bool | None, typer.Option("--yes", help="Do paid work without asking.")],
}


def takes_machine(
    without: Collection[str] = (), *, vision: bool = False
) -> Callable[[Command], Command]:
    """Adds these flags to a command, and passes their values to it as `machine`.

    Only a command that uses a `vision` model gets the flag for that model's server.
    """
    if not vision:
        without = (*without, "vision_server")
    flags = {name: annotation for name, annotation in _FLAGS.items() if name not in without}
    return adding_flags(flags, "machine", _machine)


def runner_for(story: "Story", machine: Machine, recorded: "ModelInfo | None" = None) -> "Runner":
    from storyloom.drawing.runner import Runner

    return Runner.open(story.settings, machine, recorded, console.progress)


def _machine(values: dict[str, Any]) -> Machine:
    from storyloom.backends.backend import Options

    return Options(
        device=values.get("device"),
        dtype=values.get("dtype"),
        note=_note,
        server=values.get("server"),
        vision_server=values.get("vision_server"),
        jobs=values.get("jobs"),
        agrees=partial(_agrees, bool(values.get("yes"))),
    )


def _note(note: Problem) -> None:
    if note.kind is ServiceProblem.SPENT:
        console.say(explained(note))
    else:
        console.note(explained(note))


def _agrees(has_said_yes: bool, quote: "Quote") -> bool:
    console.say(str(quote))
    if not (has_said_yes or _confirms()):
        return False
    finish_when_closed()
    return True


def finish_when_closed() -> None:
    """Closing the terminal, or `kill`, then waits for paid pictures as Ctrl-C does."""
    if current_thread() is not main_thread():  # only that one can set a handler
        return
    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)


def _confirms() -> bool:
    try:
        return typer.confirm("Go ahead?")
    except typer.Abort:  # Ctrl-C, or nobody is there to answer
        console.say()
        return False
