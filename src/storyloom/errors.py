"""What storyloom raises and warns with, and the wording that its messages share."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches


class StoryloomError(ValueError):
    """A problem that the user can mend. The message says what it is and how."""


class StoryloomWarning(UserWarning):
    """The work goes on, but may not be what the user meant."""


_listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


def warn(message: str) -> None:
    if listener := _listener.get():
        listener(message)
    else:
        warnings.warn(message, StoryloomWarning, stacklevel=2)


@contextmanager
def warnings_to(listener: Callable[[str], None]) -> Iterator[None]:
    """Unlike `warnings.catch_warnings`, this leaves other threads' warnings alone."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def suggest(typed: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or all of them if none is near."""
    options = list(choices)
    begun = [option for option in options if typed and option.startswith(typed)]
    if nearest := get_close_matches(typed[:100], begun or options, n=1, cutoff=0 if begun else 0.6):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {listed(options)}."


def listed(items: Iterable[object], most: int = 16) -> str:
    names = [str(item) for item in items]
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def excerpt(text: str) -> str:
    """The user's text in quotes, short enough to stand in a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def first_line(error: BaseException) -> str:
    """A library's error, short enough to stand in a message."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(". ")
