"""The kinds of problem with a project for which front ends have remedies."""

from enum import auto

from storyloom.errors import Kind


class ProjectProblem(Kind):
    NOT_EMPTY = auto()
    DAMAGED = auto()
    ANOTHER_STORY = auto()
    STORY_LOST = auto()
    UNPLACED = auto()
    """A lock or the user's own picture matches no scene or portrait."""
    SCRIPT_CHANGED = auto()
    """A scene's words have changed since the user chose their own picture for it."""
    LOST_TAKE = auto()
    RETOUCH_OF_LOCKED = auto()
    FRAME_IS_A_COPY = auto()
    NOT_DRAWN = auto()
    TOO_LARGE = auto()
    STILL_DOUBTFUL = auto()
    NEEDS_UPSCALER = auto()
