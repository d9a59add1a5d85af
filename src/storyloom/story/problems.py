"""The kinds of problem with a story file for which front ends have remedies."""

from storyloom.errors import Kind


class StoryProblem(Kind):
    pass
