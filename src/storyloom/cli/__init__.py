"""The command line. Commands import what they need when they run, so that --help is quick."""

import sys
import warnings

import typer

from storyloom.cli import draw, explain, screen
from storyloom.errors import StoryloomError, StoryloomWarning

app = typer.Typer(
    help="Pictures of the same character in every scene of a story.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (draw.demo, draw.draw, explain.check, explain.methods):
    app.command()(command)


def main() -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.simplefilter("default", StoryloomWarning)
        warnings.showwarning = lambda message, *_: screen.warning(str(message))
        try:
            app(prog_name="storyloom")
        except StoryloomError as error:
            screen.error(str(error))
            sys.exit(1)
        except OSError as error:
            screen.error(f"{error.strerror or error}: {error.filename or 'while saving'}.")
            sys.exit(1)
