"""The kinds of problem with a method for which front ends have remedies."""

from enum import auto

from storyloom.errors import Kind


class MethodProblem(Kind):
    PLUGIN_NOT_INSTALLED = auto()
