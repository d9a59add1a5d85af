"""The pydantic base class for user input, which reports validation errors as sentences."""

from collections.abc import Callable, Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from storyloom.errors import StoryloomError, excerpt, suggest

Location = tuple[str | int, ...]

_EXPECTED = {
    "string_type": "text (put it in quotes if it has a colon or brackets)",
    "tuple_type": "a list, with a dash before each item",
    "dict_type": "'name: value' pairs",
    "model_type": "'key: value' pairs",
    **dict.fromkeys(("int_parsing", "int_type"), "a whole number"),
    **dict.fromkeys(("float_parsing", "float_type"), "a number, such as 7.5"),
    "bool_parsing": "on or off",
}


class Record(BaseModel):
    """A frozen pydantic model that rejects unknown keys."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @classmethod
    def parse(
        cls, data: object, where: Callable[[Location], str] = lambda _: "", *, stored: bool = False
    ) -> Self:
        """Checks `data`, and raises its first error as a sentence prefixed by `where(location)`.

        `stored` data was accepted once before, so it may name a plugin that is not installed here.
        """
        try:
            return cls.model_validate(data, context={"stored": stored})
        except ValidationError as error:
            details = error.errors()[0]
            location = details["loc"]
            if details["type"] == "located":
                location += tuple(details["ctx"]["within"])
            raise StoryloomError(where(location) + _sentence(details)) from None

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        """Rejects unknown keys with a suggestion, and drops keys whose value is None."""
        if not isinstance(data, Mapping):
            return data
        for key in data:
            if key not in cls.model_fields:
                advice = suggest(str(key), cls.model_fields)
                if " " in str(key) and advice.startswith("Choose"):
                    advice = "If this is part of your text, put the whole text in quotes."
                raise error_at((key,), f"unknown key {excerpt(str(key))}. {advice}")
        return {key: value for key, value in data.items() if value is not None}


def is_stored(info: ValidationInfo) -> bool:
    return bool(info.context and info.context["stored"])


def error_at(within: Location, message: str) -> PydanticCustomError:
    """Returns an error for a validator to raise about the value at `within` in its record."""
    return PydanticCustomError("located", "{message}", {"within": within, "message": message})


def _sentence(details: ErrorDetails) -> str:
    subject = ""
    for part in details["loc"]:
        if isinstance(part, int):
            subject = f"{subject.removesuffix('s')} {part + 1}"
        elif part != "[key]":
            part = part if part.isprintable() and len(part) <= 40 else excerpt(part)
            subject += f".{part}" if subject[-1:].isalpha() else f" {part}"
    subject, kind, value = subject.strip(), details["type"], details["input"]
    if kind == "missing" or value is None:
        return f"{subject} is missing."
    if kind in ("value_error", "located"):
        message = details["msg"].removeprefix("Value error, ")
        return f"{subject}: {message}" if subject else message
    wanted = f"should be {_EXPECTED[kind]}" if kind in _EXPECTED else details["msg"]
    shown = f", not {excerpt(str(value))}" if isinstance(value, str | int | float) else ""
    return f"{subject or 'the story'} {wanted.removeprefix('Input ')}{shown}."
