"""The kinds of problem with a model for which front ends have remedies."""

from storyloom.errors import Kind


class ModelProblem(Kind):
    pass
