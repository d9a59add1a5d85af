"""The kinds of problem with a project for which front ends have remedies."""

from storyloom.errors import Kind


class ProjectProblem(Kind):
    pass
