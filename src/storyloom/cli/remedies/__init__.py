"""Adds the command line's remedy to a problem. Each remedy is a template for its `details`."""

from pathlib import Path
from shlex import quote

from storyloom.cli.remedies import (
    addons,
    editing,
    export,
    importing,
    models,
    planning,
    project,
    research,
    services,
    story,
)
from storyloom.errors import General, Kind, Problem

REMEDIES: dict[Kind, str] = {
    General.NEEDS_EXTRA: 'In a clone, run: pip install ".[{extra}]"',
    General.OUT_OF_MEMORY: (
        "Close other programs, or use a smaller --size. With a graphics card of its own, the "
        "computer can also use --memory offload or --memory sequential. --compile takes memory."
    ),
    **addons.REMEDIES,
    **editing.REMEDIES,
    **export.REMEDIES,
    **importing.REMEDIES,
    **models.REMEDIES,
    **planning.REMEDIES,
    **project.REMEDIES,
    **research.REMEDIES,
    **services.REMEDIES,
    **story.REMEDIES,
}


def explained(problem: Problem) -> str:
    details = {
        name: quote(str(value)) if isinstance(value, Path) else value
        for name, value in problem.details.items()
    }
    remedy = REMEDIES.get(problem.kind, "").format_map(details)
    separator = "" if remedy.startswith("\n") else " "
    return f"{problem}{separator}{remedy}".rstrip()
