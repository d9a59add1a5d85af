"""Text that a story gives in several languages, as in `caption: {en: Hello, fr: Bonjour}`."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, PlainSerializer, WrapValidator

from storyloom.errors import General, Kind, StoryloomError, excerpt
from storyloom.story.problems import StoryProblem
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


def language_tag(typed: str, kind: Kind = General.OTHER) -> str:
    """Returns `pt-BR` for `pt_br`. For anything else it raises a problem of that `kind`."""
    tag = typed.strip().replace("_", "-")
    if not re.fullmatch(r"[A-Za-z]{2,3}(?:-[A-Za-z0-9]{2,8}){0,3}", tag):
        sentence = f"{excerpt(typed)} is not a language's code, such as en, ar or pt-BR."
        raise StoryloomError(sentence, kind)
    language, *subtags = tag.lower().split("-")
    return "-".join([language, *map(_in_usual_case, subtags)])


def _in_usual_case(subtag: str) -> str:
    if len(subtag) == 2:  # a country
        return subtag.upper()
    if len(subtag) == 4:  # a script
        return subtag.title()
    return subtag


def translation(text: str, language: str) -> str | None:
    """Returns the text in that language, where `pt` and `pt-BR` can stand for each other."""
    if not isinstance(text, Translated):
        return None
    if language in text.by_language:
        return text.by_language[language]
    for tag, version in text.by_language.items():
        if is_same_language(tag, language):
            return version
    return None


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
    by_language = {}
    for typed, text in value.items():
        tag = language_tag(str(typed), StoryProblem.KEY_IS_NO_LANGUAGE)
        by_language[tag] = as_text(text or "", str(typed))
    return Translated.of(by_language)


def _dumped(text: str) -> Any:
    return dict(text.by_language) if isinstance(text, Translated) else text


_Validator = WrapValidator(_validated, json_schema_input_type=str | dict[str, str])
TranslatedLine = Annotated[PrintedLine, _Validator, PlainSerializer(_dumped)]
TranslatedPhrase = Annotated[PrintedPhrase, _Validator, PlainSerializer(_dumped)]
TranslatedParagraphs = Annotated[Paragraphs, _Validator, PlainSerializer(_dumped)]
Language = Annotated[str, AfterValidator(language_tag)]
