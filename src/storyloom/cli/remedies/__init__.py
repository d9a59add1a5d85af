"""Adds the command line's remedy to a problem. Each remedy is a template for its `details`."""

from pathlib import Path
from shlex import quote

from storyloom.errors import Problem


def explained(problem: Problem) -> str:
    # The kinds come from every package, and importing those would slow down --help.
    from storyloom.cli.remedies.by_kind import REMEDIES

    details = {
        name: quote(str(value)) if isinstance(value, Path) else value
        for name, value in problem.details.items()
    }
    remedy = REMEDIES.get(problem.kind, "").format_map(details)
    separator = "" if remedy.startswith("\n") else " "
    return f"{problem}{separator}{remedy}".rstrip()
