"""Every remedy of the command line, by its problem's kind."""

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
from storyloom.errors import General, Kind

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
