"""Problems as data, the error and warning that carry them, and helpers for wording them."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from enum import Enum, auto

KeyPath = tuple[str | int, ...]
"""The keys and list indices that lead to a value, such as `("scenes", 2, "prompt")`."""


class Kind(Enum):
    """What sort of problem it is. Each package lists its own kinds in its `problems.py`."""


class General(Kind):
    OTHER = auto()
    """The sentence says all that there is to say, in any front end."""
    NEEDS_EXTRA = auto()
    OUT_OF_MEMORY = auto()
    MISSING_VALUE = auto()
    WRONG_VALUE = auto()


@dataclass(frozen=True)
class Where:
    """The place of a problem, as far as it is known."""

    file: str | None = None
    line: int | None = None
    key: KeyPath = ()
    """The value's path in the story file, as it was typed."""
    scene: int | None = None
    """The scene's index among those that have a picture."""
    label: str = ""
    """Words that name the place, for a front end that cannot point at it."""

    def __str__(self) -> str:
        position = self.file
        if self.line is not None:
            position = f"{self.file}, line {self.line}"
        return "".join(f"{part}: " for part in (position, self.label) if part)


NOWHERE = Where()


def at_setting(name: str) -> Where:
    return Where(key=("settings", name))


@dataclass(frozen=True)
class Problem:
    """Something that is wrong. Its sentence names no flag, command or button.

    Each front end looks up the `kind` to add its own remedy, which it fills in from `details`.
    """

    sentence: str
    kind: Kind = General.OTHER
    where: Where = NOWHERE
    details: Mapping[str, object] = field(default_factory=dict, hash=False)

    def __str__(self) -> str:
        return f"{self.where}{self.sentence}"


class StoryloomError(ValueError):
    """A problem that stops the work, and that the user can fix."""

    def __init__(
        self, sentence: str, kind: Kind = General.OTHER, where: Where = NOWHERE, **details: object
    ) -> None:
        super().__init__(sentence)
        self.problem = Problem(sentence, kind, where, details)

    def __str__(self) -> str:
        return str(self.problem)

    @classmethod
    def of(cls, problem: Problem) -> "StoryloomError":
        return cls(problem.sentence, problem.kind, problem.where, **problem.details)

    def at(self, where: Where) -> "StoryloomError":
        """Returns the same problem, in that place."""
        return self.of(replace(self.problem, where=where))


class StoryloomWarning(UserWarning):
    """Warns that work continues, but that the result may not be what the user meant."""


Listener = Callable[[Problem], object]
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def warn(
    sentence: str, kind: Kind = General.OTHER, where: Where = NOWHERE, **details: object
) -> None:
    warn_of(Problem(sentence, kind, where, details))


def warn_of(problem: Problem) -> None:
    listener = _listener.get()
    if listener:
        listener(problem)
    else:
        warnings.warn(str(problem), StoryloomWarning, stacklevel=3)


@contextmanager
def warnings_to(listener: Listener) -> Iterator[None]:
    """Sends this thread's warnings to `listener`. `catch_warnings` would affect every thread."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Turns a failed import into a problem that holds the extra to install."""
    try:
        yield
    except ImportError as error:
        sentence = f"{feature} needs {error.name or 'another package'}."
        raise StoryloomError(sentence, General.NEEDS_EXTRA, extra=extra) from None


def counted(number: int, noun: str) -> str:
    """Returns `1 picture` or `2 pictures`."""
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def closest(typed: str, choices: Iterable[str]) -> str | None:
    options = list(choices)
    prefixed = [option for option in options if typed and option.startswith(typed)]
    if prefixed:
        return get_close_matches(typed[:100], prefixed, 1, 0)[0]
    return next(iter(get_close_matches(typed[:100], options, 1)), None)


def suggest(typed: str, choices: Iterable[str]) -> str:
    """Returns a sentence that offers the closest choice, or lists them all if none is close."""
    options = list(choices)
    best = closest(typed, options)
    if best:
        return f"Did you mean {best!r}?"
    return f"Choose from: {listed(options)}."


def listed(items: Iterable[object], most: int = 16) -> str:
    names = [str(item) for item in items]
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def excerpt(text: str) -> str:
    """Quotes the user's text for a message, cut to 60 characters."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def is_out_of_memory(error: BaseException) -> bool:
    """torch has a class for this only on CUDA. Elsewhere each platform has its own wording."""
    wordings = (
        "out of memory|can(no|')t allocate memory|not enough memory|bad.alloc|alloc_failed"
        "|invalid buffer size|paging file is too small"
    )
    return isinstance(error, MemoryError) or bool(re.search(wordings, str(error), re.IGNORECASE))


def first_line(error: BaseException) -> str:
    """Returns the first line of another library's error, for use in a message."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(". ")
