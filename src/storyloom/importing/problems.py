"""The kinds of problem with importing for which front ends have remedies."""

from enum import auto

from storyloom.errors import Kind


class ImportProblem(Kind):
    PAGES_NOT_FOR_KIND = auto()
    """A number of pages was given for a file that is not prose."""
    TOO_MANY_PAGES = auto()
    NO_SCENES = auto()
    NO_HEADINGS = auto()
    SERVER_ADDRESS = auto()
    SERVER_REFUSED = auto()
    SERVER_TIMEOUT = auto()
    SERVER_KEY = auto()
    """It has the `variable` that holds the key."""
    LEFT_AS_WRITTEN = auto()
    """A scene was named for the language model, but the user wrote its prompt."""
