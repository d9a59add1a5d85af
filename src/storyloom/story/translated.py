"""Text that a story gives in several languages, as in `caption: {en: Hello, fr: Bonjour}`."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, PlainSerializer, WrapValidator

from storyloom.errors import excerpt
from storyloom.story.text import Paragraphs, PrintedLine, PrintedPhrase

_RIGHT_TO_LEFT = {"ar", "ckb", "dv", "fa", "he", "ps", "sd", "syr", "ug", "ur", "yi"}


class Translated(str):
    """It is the first language's text wherever no language is asked for."""

    by_language: Mapping[str, str]

    @classmethod
    def of(cls, by_language: Mapping[str, str]) -> Self:
        text = cls(next(iter(by_language.values())))
        text.by_language = by_language
        return text


def language_tag(typed: str) -> str:
    """Returns `pt-BR` for `pt_br`."""
    if not re.fullmatch(r"[A-Za-z]{2,3}(?:[-_][A-Za-z0-9]{2,8}){0,3}", typed.strip()):
        raise ValueError(
            f"{excerpt(typed)} is not a language's code, such as en, ar or pt-BR. If it is part "
            "of your text, put the whole text in quotes."
        )
    first, *rest = re.split("[-_]", typed.strip().lower())
    cased = (
        own.upper() if len(own) == 2 else own.title() if len(own) == 4 else own for own in rest
    )
    return "-".join((first, *cased))


def translation(text: str, language: str) -> str | None:
    """Returns the text in that language, where `pt` and `pt-BR` can stand for each other."""
    versions = text.by_language if isinstance(text, Translated) else {}
    near = (own for tag, own in versions.items() if is_same_language(tag, language))
    return versions.get(language, next(near, None))


def is_same_language(one: str, other: str) -> bool:
    return f"{one}-".startswith(f"{other}-") or f"{other}-".startswith(f"{one}-")


def is_right_to_left(language: str) -> bool:
    first, *rest = language.split("-")
    return "Latn" not in rest and (first in _RIGHT_TO_LEFT or "Arab" in rest)


def _validated(value: Any, as_text: Any) -> Any:
    if isinstance(value, Translated):
        return value
    if not isinstance(value, dict) or not value:
        return as_text(value)
    by_language = {language_tag(str(tag)): as_text(text or "") for tag, text in value.items()}
    return Translated.of(by_language)


def _dumped(text: str) -> Any:
    return dict(text.by_language) if isinstance(text, Translated) else text


_Validator = WrapValidator(_validated, json_schema_input_type=str | dict[str, str])
TranslatedLine = Annotated[PrintedLine, _Validator, PlainSerializer(_dumped)]
TranslatedPhrase = Annotated[PrintedPhrase, _Validator, PlainSerializer(_dumped)]
TranslatedParagraphs = Annotated[Paragraphs, _Validator, PlainSerializer(_dumped)]
Language = Annotated[str, AfterValidator(language_tag)]
