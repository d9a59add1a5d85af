"""Refuses what no service or server can follow."""

from storyloom.backends.backend import Options
from storyloom.errors import StoryloomError
from storyloom.planning.capabilities import Capabilities
from storyloom.planning.plan import Plan
from storyloom.services.problems import ServiceProblem


def check_options(options: Options) -> None:
    if options.dtype:
        raise StoryloomError(
            "The dtype cannot be chosen for a model that a service or server runs.",
            ServiceProblem.NOT_FOR_MODEL,
            option="dtype",
        )


def check_prompts(plan: Plan, model: Capabilities) -> None:
    pass
