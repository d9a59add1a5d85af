"""Warnings about words that a model will not read as their writer meant."""

import re
import unicodedata
from collections.abc import Mapping

from storyloom.errors import excerpt, listed, warn

_WEB_UI_SYNTAX = {
    r"\([^():]{1,200}:\s*-?\d*\.?\d+\s*\)|\(\([^()]{1,200}\)\)": (
        "To stress a word, put it first or say it twice."
    ),
    r"\bBREAK\b": "Use a comma, or make two scenes.",
    r"<(?:lora|lyco|hypernet):[^<>]{0,200}>": "To use a LoRA, give --lora FILE:WEIGHT.",
}


def advise(texts: Mapping[str, str], known_words: frozenset[str] | None) -> None:
    """Warn once for each kind of trouble in `texts`, which are keyed by how to name them."""
    for pattern, instead in _WEB_UI_SYNTAX.items():
        found = {name: match[0] for name, t in texts.items() if (match := re.search(pattern, t))}
        if found:
            example = excerpt(next(iter(found.values())))
            warn(f"{example} in {listed(found, 3)} is read as plain text. {instead}")
    if foreign := [name for name, text in texts.items() if not all(map(_is_latin, text))]:
        warn(
            f"The text encoder knows only English, and may misread {listed(foreign, 3)}. "
            "Write prompts in English words; captions can be in any language."
        )
    elif accented := [name for name, text in texts.items() if _has_accents(text)]:
        warn(
            f"There are accented letters in {listed(accented, 3)}. The text encoder knows "
            "only English, and may misread them."
        )
    if known_words is not None:
        words = (word for text in texts.values() for word in re.findall(r"[^\W_]+", text.lower()))
        if unknown := dict.fromkeys(word for word in words if word not in known_words):
            warn(
                f"This model does not know these words, and cannot draw them: "
                f"{listed(unknown, 60)}. It knows: {' '.join(sorted(known_words))}."
            )


def _is_latin(char: str) -> bool:
    if unicodedata.category(char) == "So":  # emoji and other pictographs
        return ord(char) < 0x2190
    return not char.isalpha() or unicodedata.name(char, "").startswith("LATIN")


def _has_accents(text: str) -> bool:
    return any(char.isalpha() and not char.isascii() for char in text)
