"""The kinds of problem with changing a story file, for which front ends have remedies."""

from enum import auto

from storyloom.errors import Kind


class EditingProblem(Kind):
    UNWRITTEN = auto()
    """A part of a draft is still empty. That is no mistake, but it cannot be saved yet."""

    # Importing into a story file is refused.
    NOT_YAML = auto()
    UNKNOWN_KIND = auto()
    ANOTHER_WORK = auto()
    CANNOT_UPDATE = auto()

    # An import leaves something to fill in.
    UNDESCRIBED = auto()
    NO_CHARACTERS = auto()
    GUESSES = auto()
    NO_STYLE = auto()
