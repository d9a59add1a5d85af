"""The kinds of problem with a service or server for which front ends have remedies."""

from enum import auto

from storyloom.errors import Kind


class ServiceProblem(Kind):
    BAD_ADDRESS = auto()
    SERVER_NOT_NAMED = auto()
    """A project was drawn on a server that this user has not named for it."""
    NOT_FOR_MODEL = auto()
    """An option does not suit where the model runs. It has `option`."""

    # The same for a vision model, whose remedies differ.
    BAD_VISION_ADDRESS = auto()
    VISION_SERVER_NOT_NAMED = auto()
    NOT_FOR_VISION_MODEL = auto()
    """It has `option`."""
    NO_SUCH_VISION_MODEL = auto()

    NO_KEY = auto()
    """It has `service`, which the key is stored under, and its `variable`."""
    BAD_KEY = auto()
    """It has the same."""
    NO_CREDIT = auto()
    NO_SUCH_MODEL = auto()

    UNREACHABLE = auto()
    BUSY = auto()
    """It still failed after several tries, or asked for too long a wait."""
    NO_REPLY = auto()
    """The request was sent, so it may have been charged."""
    BAD_REPLY = auto()
    FAILED = auto()
    REFUSED = auto()
    """Moderation refused one request. Others may still work."""

    NOT_AGREED = auto()
    """The user did not agree to paid work."""

    # Nothing is wrong: it says what is happening.
    FINISHING = auto()
    SPENT = auto()
