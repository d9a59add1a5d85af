"""The kinds of problem with scoring and benchmarks for which front ends have remedies."""

from storyloom.errors import Kind


class ResearchProblem(Kind):
    pass
