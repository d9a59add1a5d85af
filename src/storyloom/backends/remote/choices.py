"""Says what a model on a service or server can do, and refuses a quality that it lacks."""

from collections.abc import Sequence

from storyloom.backends.backend import Size
from storyloom.errors import StoryloomError, at_setting, excerpt, listed
from storyloom.planning.capabilities import Capabilities

USUAL_SIZE = (1024, 1024)
DISCOVERY_TRIES = 2
"""Opening a back end must be quick, so it does not wait long for a server that is failing."""


def capabilities_of(
    family: str, max_references: int, settings: Sequence[str], size: Size = USUAL_SIZE
) -> Capabilities:
    """A model that takes a reference can mend a masked part, since the rest is put back here."""
    return Capabilities(
        family=family,
        size=size,
        has_any_shape=True,
        methods=("plain", "reference") if max_references else ("plain",),
        max_references=max_references,
        takes_masks=max_references > 0,
        settings=tuple(settings),
    )


def check_quality(quality: str | None, choices: Sequence[str], family: str) -> None:
    if quality is None or quality in choices:
        return
    sentence = f"{family} has no quality {excerpt(quality)}."
    if choices:
        sentence += f" Choose from: {listed(choices)}."
    raise StoryloomError(sentence, where=at_setting("quality"))
