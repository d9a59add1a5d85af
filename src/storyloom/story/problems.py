"""The kinds of problem with a story file for which front ends have remedies."""

from enum import auto

from storyloom.errors import Kind


class StoryProblem(Kind):
    NEEDS_IMPORT = auto()
    """The file is a manuscript or the like. `quoted_file` is its path, quoted for a shell."""
    MAY_NEED_IMPORT = auto()
    """The file was read as a story, but may be a manuscript. It has `quoted_file` too."""
    ONLY_ONE_STORY = auto()
    STORY_NOT_CHOSEN = auto()
    EMPTY_TEXT = auto()
    NO_DESCRIPTION = auto()
    """The description of a character, place or thing is missing or empty."""
    UNKNOWN_CHARACTER = auto()
    """`name` is the name as it was typed."""
    TEXT_PAGE_WORDS = auto()
    """A text page has no caption, or a blank page has one."""
    TEXT_BOX_UNUSED = auto()
    SERIES_MISSING = auto()
    """The folder that `series` names is not there, or holds no cast."""
    KEY_IS_NO_LANGUAGE = auto()
    NO_STORY_LANGUAGE = auto()
    """Some captions name no language, and nor does the story."""
