"""The command that opens the web page."""

import os
import signal
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument

from storyloom.cli import console, options
from storyloom.cli.flags import Flags, takes_settings
from storyloom.cli.options import option
from storyloom.errors import StoryloomError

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
    if not find_spec("gradio"):
        raise StoryloomError('The studio needs Gradio. In a clone, run: pip install ".[studio]"')

    from storyloom.studio.desk import Desk
    from storyloom.studio.server import serving

    desk = Desk(folder, flags, device, dtype)

    def interrupt_if_saved(*_: object) -> None:
        if not desk.owes_the_manifest:
            raise KeyboardInterrupt

    with suppress(KeyboardInterrupt), serving(desk, host, port, password) as address:
        with suppress(KeyboardInterrupt):
            console.say(f"The studio for {folder} is at {address}  Press Ctrl-C to close it.")
            while True:
                time.sleep(60)
        signal.signal(signal.SIGINT, interrupt_if_saved)
        console.say("Closing, once the step in hand is done. Finished pictures are kept.")
    # Gradio leaves its threads running, and Python's own exit aborts if one is in native code.
    # Joining them could take minutes, since one may be downloading or hashing a model.
    os._exit(0)
