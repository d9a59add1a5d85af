"""The command that opens the web page."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from storyloom.cli import console
from storyloom.cli.flags import Flags, takes_settings
from storyloom.cli.machine import Machine, finish_when_closed, takes_machine
from storyloom.cli.options import option
from storyloom.errors import StoryloomError, needs_extra

if TYPE_CHECKING:
    from storyloom.studio.workspace import Workspace

_LOOPBACK = "127.0.0.1"


@takes_settings()
@takes_machine(vision=True, without=("yes",))  # the page asks, and not the terminal
def studio(
    folder: Annotated[
        Path, Argument(metavar="[DIR]", help="A project, or a folder for a new one.")
    ] = Path("my-story"),
    port: Annotated[
        int | None, option("P", "Default: 7860, or the next free.", min=1, max=65535)
    ] = None,
    host: Annotated[
        str, option("ADDRESS", "Where to listen. Any other needs --password.")
    ] = _LOOPBACK,
    password: Annotated[
        str | None, option("TEXT", "To open the page.", envvar="STORYLOOM_PASSWORD")
    ] = None,
    yes: Annotated[bool, Option("--yes", help="Do paid work without asking.")] = False,
    *,
    machine: Machine,
    flags: Flags,
) -> None:
    """Write and draw a story in the browser."""
    if host not in (_LOOPBACK, "localhost") and not password:
        raise StoryloomError(f"Others could reach --host {host}. Give a --password too.")
    if folder.is_file():
        message = f"{folder} is a file. Give the folder that it is in, or is drawn into."
        raise StoryloomError(message)
    with needs_extra("studio", "The studio"):
        from storyloom.studio.runners import Launch
        from storyloom.studio.server import serving
        from storyloom.studio.workspace import Workspace

    workspace = Workspace(folder, flags)
    settings = flags
    if not flags.model and _names_a_server_option(machine) and workspace.has_story:
        settings = workspace.manifest().effective_story.settings
    _check_flags(workspace, settings, machine)
    launch = Launch(machine, settings.scheme, asks_before_paying=not yes)
    finish_when_closed()
    server = serving(workspace, launch, host, port, password)
    with suppress(KeyboardInterrupt), server as address:
        with suppress(KeyboardInterrupt):
            console.say(f"The studio for {folder} is at {address}  Press Ctrl-C to close it.")
            while True:
                time.sleep(60)
        console.say(
            "Closing, once the current step is done, or the pictures already asked for have come. "
            "Finished pictures are kept."
        )
    # Python's own exit aborts if a thread is in native code, and joining the threads could take
    # minutes, since one may be downloading or hashing a model.
    os._exit(0)


def _names_a_server_option(machine: Machine) -> bool:
    return machine.server is not None or (machine.jobs or 1) > 1


def _check_flags(workspace: "Workspace", settings: Flags, machine: Machine) -> None:
    """Only flags that could be wrong make the first page wait for torch, or for a service."""
    from storyloom.backends.backend import Options
    from storyloom.builtin import MODEL_FOLDERS
    from storyloom.drawing.runner import Runner
    from storyloom.project import manifest_file
    from storyloom.story.settings import KLEIN

    is_unknown_model = settings.model and settings.model not in (*MODEL_FOLDERS, KLEIN)
    if is_unknown_model or _names_a_server_option(machine):
        recorded = manifest_file.load(workspace.folder).model if workspace.is_saved else None
        Runner.open(settings, Options("cpu", server=machine.server, jobs=machine.jobs), recorded)
    if machine.dtype or machine.device not in (None, "cpu"):
        from storyloom.backends.diffusers.hardware import choose_device, choose_dtype

        choose_dtype(machine.dtype, choose_device(machine.device))
