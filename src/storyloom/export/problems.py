"""The kinds of problem with exporting for which front ends have remedies."""

from storyloom.errors import Kind


class ExportProblem(Kind):
    pass
