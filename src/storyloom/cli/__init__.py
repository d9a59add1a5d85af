"""The command line. Commands import what they need when they run, so that --help is quick."""

import logging
import sys
import warnings
from functools import cache

import typer

from storyloom.cli import (
    bench,
    console,
    doctor,
    draw,
    enlarge,
    export,
    preview,
    project,
    research,
    studio,
    study,
    write,
)
from storyloom.cli.remedies import explained
from storyloom.errors import StoryloomError, warnings_to

app = typer.Typer(
    help="Pictures of the same character in every scene of a story.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    draw.demo,
    studio.studio,
    write.new,
    write.import_,
    preview.check,
    draw.audition,
    draw.draw,
    project.status,
    draw.retake,
    draw.fix,
    project.add,
    project.pick,
    project.lock,
    project.unlock,
    enlarge.enlarge,
    export.export,
    project.repair,
    research.score,
    bench.bench,
    research.compare,
    research.explain,
    preview.methods,
    doctor.doctor,
    write.schema,
):
    app.command(command.__name__.rstrip("_"))(command)
app.add_typer(study.app, name="study")


def main() -> None:
    for library in ("fontTools", "fpdf", "pypdf"):
        logging.getLogger(library).setLevel(logging.ERROR)
    warn_once = cache(console.warning)
    with (
        warnings.catch_warnings(action="ignore"),
        warnings_to(lambda problem: warn_once(explained(problem))),
    ):
        try:
            app(prog_name="storyloom")
        except StoryloomError as error:
            console.error(explained(error.problem))
            sys.exit(1)
        except OSError as error:
            console.error(f"{error.strerror or error}: {error.filename or 'while saving'}.")
            sys.exit(1)
