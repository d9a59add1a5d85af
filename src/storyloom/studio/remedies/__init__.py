"""Adds the page's remedy to a problem. Each remedy is a template for its `details`."""

from storyloom.errors import General, Kind, Problem
from storyloom.studio.remedies import (
    editing,
    export,
    importing,
    models,
    planning,
    project,
    services,
    story,
)

REMEDIES: dict[Kind, str] = {
    General.NEEDS_EXTRA: "Install storyloom again, with its {extra} extra.",
    General.OUT_OF_MEMORY: "Close other programs, or choose a smaller model.",
    **editing.REMEDIES,
    **export.REMEDIES,
    **importing.REMEDIES,
    **models.REMEDIES,
    **planning.REMEDIES,
    **project.REMEDIES,
    **services.REMEDIES,
    **story.REMEDIES,
}


def explained(problem: Problem) -> str:
    remedy = REMEDIES.get(problem.kind, "").format_map(problem.details)
    return f"{problem} {remedy}".rstrip()
