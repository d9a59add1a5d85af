"""The kinds of problem with importing for which front ends have remedies."""

from storyloom.errors import Kind


class ImportProblem(Kind):
    pass
