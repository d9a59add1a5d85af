"""The command that keeps a service's key in the system's key store."""

import sys
from typing import Annotated

import typer

from storyloom.cli import console
from storyloom.errors import StoryloomError, listed


def key(
    service: Annotated[
        str, typer.Argument(metavar="SERVICE", help="openrouter, openai, or server for --server.")
    ],
    forget: Annotated[bool, typer.Option("--forget", help="Remove the stored key.")] = False,
) -> None:
    """Ask for a service's key, and keep it in this computer's key store."""
    from storyloom.services.keys import KEY_NAMES

    key_name = KEY_NAMES.get(service.lower())
    if key_name is None:  # it is not quoted, since it may be the key itself
        raise StoryloomError(f"Name the service, as one of: {listed(KEY_NAMES)}.")
    if forget:
        key_name.forget()
        console.say("The key is removed.")
        return
    if sys.stdin.isatty():
        key_name.store(typer.prompt("Paste the key, which is not shown", hide_input=True))
    else:
        key_name.store(sys.stdin.readline())
    console.say(f"The key is stored. Where {key_name.variable} is set, that is used instead.")
