"""The pydantic base class for user input, which reports validation errors as sentences."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from storyloom.errors import (
    General,
    KeyPath,
    Problem,
    StoryloomError,
    Where,
    closest,
    excerpt,
    suggest,
)

Locate = Callable[[KeyPath], Where]
"""Gives the place of the value at a key."""

_KEY_ITSELF = "[key]"
"""pydantic adds this to the path of an error that is in a key, rather than in its value."""

_EXPECTED = {
    "string_type": "text (put it in quotes if it has a colon or brackets)",
    "tuple_type": "a list, with a dash before each item",
    "dict_type": "'name: value' pairs",
    "model_type": "'key: value' pairs",
    **dict.fromkeys(("int_parsing", "int_type"), "a whole number"),
    **dict.fromkeys(("float_parsing", "float_type"), "a number, such as 7.5"),
    "bool_parsing": "on or off",
}


def at_key(key: KeyPath) -> Where:
    return Where(key=key)


class Record(BaseModel):
    """A frozen pydantic model that rejects unknown keys."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @classmethod
    def parse(cls, data: object, where: Locate = at_key, *, stored: bool = False) -> Self:
        """Checks `data`, and raises its first error as a problem at `where(key)`.

        `stored` data was accepted once before, so it may name a plugin that is not installed here.
        """
        try:
            return cls.model_validate(data, context={"stored": stored})
        except ValidationError as error:
            details = error.errors()[0]
            key = tuple(part for part in details["loc"] if part != _KEY_ITSELF)
            if details["type"] == "located":
                key += tuple(details["ctx"]["within"])
            raise StoryloomError.of(_problem(details, where(key))) from None

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        """Rejects unknown keys with a suggestion, and drops keys whose value is None."""
        if not isinstance(data, Mapping):
            return data
        for key in data:
            if key not in cls.model_fields:
                raise error_at((key,), _unknown_key(str(key), cls.model_fields))
        return {key: value for key, value in data.items() if value is not None}


def is_stored(info: ValidationInfo) -> bool:
    return bool(info.context and info.context["stored"])


def error_at(within: KeyPath, problem: str | Problem) -> PydanticCustomError:
    """Returns an error for a validator to raise about the value at `within` in its record."""
    if isinstance(problem, str):
        problem = Problem(problem)
    return PydanticCustomError("located", "{problem}", {"within": within, "problem": problem})


def _unknown_key(key: str, known: Collection[str]) -> str:
    advice = suggest(key, known)
    if " " in key and not closest(key, known):
        advice = "If this is part of your text, put the whole text in quotes."
    return f"unknown key {excerpt(key)}. {advice}"


def _problem(details: ErrorDetails, where: Where) -> Problem:
    subject = key_in_words(details["loc"])
    value = details["input"]
    if details["type"] == "missing" or value is None:
        return Problem(f"{subject} is missing.", General.MISSING_VALUE, where)
    if details["type"] in ("value_error", "located"):
        problem = _raised_by_validator(details)
        labels = filter(None, (where.label, subject, problem.where.label))
        where = replace(where, scene=problem.where.scene, label=": ".join(labels))
        return replace(problem, where=where)
    rule = details["msg"].removeprefix("Input ")
    if details["type"] in _EXPECTED:
        rule = f"should be {_EXPECTED[details['type']]}"
    sentence = f"{subject or 'the story'} {rule}"
    if isinstance(value, str | int | float):
        sentence += f", not {excerpt(str(value))}"
    return Problem(f"{sentence}.", General.WRONG_VALUE, where, {"rule": rule})


def _raised_by_validator(details: ErrorDetails) -> Problem:
    if details["type"] == "located":
        problem: Problem = details["ctx"]["problem"]
        return problem
    error = details["ctx"]["error"]
    return error.problem if isinstance(error, StoryloomError) else Problem(str(error))


def key_in_words(key: KeyPath) -> str:
    """Returns `scene 3 prompt` for `("scenes", 2, "prompt")`."""
    subject = ""
    for part in key:
        if isinstance(part, int):
            subject = f"{subject.removesuffix('s')} {part + 1}"
        elif part != _KEY_ITSELF:
            shown = part if part.isprintable() and len(part) <= 40 else excerpt(part)
            separator = "." if subject[-1:].isalpha() else " "
            subject += separator + shown
    return subject.strip()
