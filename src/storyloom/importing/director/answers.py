"""The forms of the model's answers, and the reading of their values, which may be anything."""

import unicodedata
from typing import Any

from storyloom.story.emphasis import plain
from storyloom.story.text import single_spaced

WHOLE_NUMBER = {"type": "integer"}
_SYNTAX = str.maketrans("", "", "[](){}<>|\\*_`+")


def text_form(most_characters: int) -> dict[str, Any]:
    return {"type": "string", "maxLength": most_characters}


def list_form(item: dict[str, Any], most: int) -> dict[str, Any]:
    return {"type": "array", "items": item, "maxItems": most}


def object_form(**properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


def words_of(value: object, most_characters: int) -> str:
    """Returns one line with no prompt syntax in it, or nothing for a value that is no such text."""
    if not isinstance(value, str) or len(value) > most_characters:
        return ""
    line = single_spaced(value)
    visible = "".join(sign for sign in line if unicodedata.category(sign) not in ("Cc", "Cs", "Cn"))
    words = single_spaced(plain(plain(visible).translate(_SYNTAX)))
    return unicodedata.normalize("NFC", words) if any(map(str.isalpha, words)) else ""


def number_of(value: object) -> int | None:
    typed = str(value).strip()
    return int(typed) if typed.isdecimal() and len(typed) < 10 else None
