"""The validated string types that a story's fields use."""

import re
import unicodedata
from typing import Annotated

from pydantic import AfterValidator

MAX_LENGTH = 5000
MAX_SCENES = 1000

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# Word processors and web pages leave these behind; they show nothing but would cost tokens.
_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff]")


def _tidy(text: str) -> str:
    if len(text) > MAX_LENGTH:
        raise ValueError(f"has {len(text)} characters, and the limit is {MAX_LENGTH}.")
    if control := _CONTROL.search(text):
        raise ValueError(f"has the control character U+{ord(control[0]):04X}. Remove it.")
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).strip()


def _not_empty(text: str) -> str:
    if not text:
        raise ValueError("is empty.")
    return text


Paragraphs = Annotated[str, AfterValidator(_tidy)]
Line = Annotated[Paragraphs, AfterValidator(lambda text: " ".join(text.split()))]
Phrase = Annotated[Line, AfterValidator(_not_empty)]
