"""The command that opens the web page."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument

from storyloom.cli import console, options
from storyloom.cli.flags import Flags, takes_settings
from storyloom.cli.options import option
from storyloom.errors import StoryloomError, needs_extra

_LOOPBACK = "127.0.0.1"


@takes_settings()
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
    device: options.Device = None,
    dtype: options.Dtype = None,
    *,
    flags: Flags,
) -> None:
    """Write and draw a story in the browser."""
    if host not in (_LOOPBACK, "localhost") and not password:
        raise StoryloomError(f"Others could reach --host {host}. Give a --password too.")
    if folder.is_file():
        message = f"{folder} is a file. Give the folder that it is in, or is drawn into."
        raise StoryloomError(message)
    with needs_extra("studio", "The studio"):
        from storyloom.builtin import MODEL_FOLDERS
        from storyloom.story.settings import KLEIN
        from storyloom.studio.server import serving
        from storyloom.studio.workspace import Workspace

    # Only flags that could be wrong make the first page wait for torch.
    if flags.model and flags.model not in (*MODEL_FOLDERS, KLEIN):
        from storyloom.backends.backend import Options
        from storyloom.drawing.runner import Runner

        Runner.open(flags, Options(device="cpu"))
    if dtype or device not in (None, "cpu"):
        from storyloom.backends.diffusers.hardware import choose_device, choose_dtype

        choose_dtype(dtype, choose_device(device))
    server = serving(Workspace(folder, flags), (device, dtype), host, port, password)
    with suppress(KeyboardInterrupt), server as address:
        with suppress(KeyboardInterrupt):
            console.say(f"The studio for {folder} is at {address}  Press Ctrl-C to close it.")
            while True:
                time.sleep(60)
        console.say("Closing, once the current step is done. Finished pictures are kept.")
    # Python's own exit aborts if a thread is in native code, and joining the threads could take
    # minutes, since one may be downloading or hashing a model.
    os._exit(0)
