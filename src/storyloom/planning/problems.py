"""The kinds of problem with planning a story for a model for which front ends have remedies."""

from storyloom.errors import Kind


class PlanProblem(Kind):
    pass
