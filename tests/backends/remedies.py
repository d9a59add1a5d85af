"""Checks what the command line would say of a problem: its sentence, and then its remedy."""

import re
from contextlib import contextmanager

import pytest

from storyloom.cli.remedies import explained
from storyloom.errors import StoryloomError, warnings_to


@contextmanager
def refused_with(pattern):
    with pytest.raises(StoryloomError) as raised:
        yield
    problem = raised.value.problem
    assert re.search(pattern, explained(problem)), explained(problem)
    assert " --" not in problem.sentence


@contextmanager
def warned_with(pattern):
    problems = []
    with warnings_to(problems.append):
        yield
    [problem] = problems
    assert re.search(pattern, explained(problem)), explained(problem)
    assert " --" not in problem.sentence
