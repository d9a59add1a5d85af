"""Puts a character in other clothes, and keeps the rest of its description."""

import re
from dataclasses import dataclass
from itertools import pairwise

from storyloom.story.emphasis import plain
from storyloom.story.garments import FUR, GARMENTS, TRIMS
from storyloom.story.noun_phrases import without_article
from storyloom.story.nouns import is_adjective, is_animal, sure_noun

_WEARING = ("in", "wearing", "dressed in", "who wears")
_ADDING = ("with", "holding", "carrying")
_OPENINGS = (*_WEARING, *_ADDING, "dressed", "without")
_LINKS = "|".join((*_WEARING, *_ADDING, "over", "under"))
_JOINER = re.compile(
    rf"(,?\s+(?:and\s+)?(?:{_LINKS})\s+|,?\s+and\s+|,\s+|\. (?:He|She|It|They) wears? )"
)
_TAKEN_OFF = re.compile(r"\b(?:without|no)(?: (?:an?|the|his|her|its|their))? ([\w-]+)")


@dataclass
class _Detail:
    """A part of a description, such as `a red coat`, and the words that lead to it."""

    joiner: str
    text: str

    @property
    def link(self) -> str:
        if self.joiner.startswith("."):
            return "wearing"
        return self.joiner.strip(", ").removeprefix("and ")


def described_anew(usual: str, typed: str) -> str:
    """A character's whole description in a scene. `typed` is a new one, or only an outfit."""
    if is_whole_description(usual, typed):
        return typed
    if not _opens_as_outfit(typed) and _opens_with_a_garment(typed):
        typed = f"in {typed}"
    details = _without(_details(usual.rstrip(". ")), _replaced_by(typed), _is_an_animal(usual))
    who = "".join(detail.joiner + detail.text for detail in details)
    runs_on = len(details) == 1 and _opens_as_outfit(typed)
    return f"{who} {typed}" if runs_on else f"{who}, {typed}"


def in_state(usual: str, state: str) -> str:
    """The whole description of a place or thing. A state that starts with an article is one."""
    return state if _has_an_article(state) else f"{usual.rstrip('. ')}, {state}"


def is_whole_description(usual: str, typed: str) -> bool:
    """`an old woman` is one, and `soaking wet` is not. Outside English, anything may be one."""
    if _opens_as_outfit(typed) or _opens_with_a_garment(typed):
        return False
    if _has_an_article(typed) or not _has_an_article(usual):
        return True
    return sure_noun(f"a {typed}") is not None


def _has_an_article(text: str) -> bool:
    return plain(text) != without_article(plain(text))


def _is_an_animal(description: str) -> bool:
    return is_animal(sure_noun(description) or "")


def _opens_as_outfit(typed: str) -> bool:
    return plain(typed).lower().startswith(tuple(f"{opening} " for opening in _OPENINGS))


def _opens_with_a_garment(typed: str) -> bool:
    words = _words(_details(typed)[0].text)
    return bool(words) and words[-1] in GARMENTS and words[0] != "no"


def _replaced_by(outfit: str) -> set[str]:
    """Clothes for the body replace all of the others. A hat replaces only a hat."""
    text = plain(outfit).lower()
    if text.startswith(("holding ", "carrying ")):
        return set()
    taken_off = set(_TAKEN_OFF.findall(text)) & GARMENTS.keys()
    words = _words(_TAKEN_OFF.sub("", text))
    possessives = ("his", "her", "its", "their")
    still_worn = {word for before, word in pairwise(words) if before in possessives}
    parts = {GARMENTS[word] for word in words if word in GARMENTS}
    replaced = {word for word, part in GARMENTS.items() if part in parts or "body" in parts}
    return (replaced - still_worn) | taken_off


def _details(description: str) -> list[_Detail]:
    first, *rest = _JOINER.split(description)
    details = [_Detail("", first)]
    piece = first
    for joiner, text in zip(rest[::2], rest[1::2], strict=True):
        detail = _Detail(joiner, text)
        if _lacks_its_end(details[-1], piece, detail):
            details[-1].text += joiner + text
        else:
            details.append(detail)
        piece = text
    return details


def _lacks_its_end(detail: _Detail, last_piece: str, following: _Detail) -> bool:
    """Whether it stops inside brackets, or among adjectives as in `a black and white scarf`."""
    if detail.text.count("(") > detail.text.count(")"):
        return True
    awaits_a_noun = detail.link in _WEARING or detail.text.lower().startswith(("a ", "an "))
    return awaits_a_noun and following.link in ("", "and") and is_adjective(_last_word(last_piece))


def _without(details: list[_Detail], garments: set[str], is_an_animal: bool) -> list[_Detail]:
    kept = details[:1]
    dropped: _Detail | None = None
    is_worn = False
    for detail in details[1:]:
        if detail.link not in ("", "and", "over", "under"):
            is_worn = detail.link in _WEARING
        last_word = _last_word(detail.text)
        is_fur = is_an_animal and last_word in FUR and not is_worn
        is_held = detail.link in ("holding", "carrying")
        is_garment = last_word in garments and not (is_fur or is_held or _has_a_clause(detail.text))
        if is_garment or (dropped and last_word in TRIMS and detail.link in ("with", "and")):
            dropped = dropped or detail
            continue
        # `wearing a coat and glasses` keeps its `wearing`.
        if dropped and detail.link in ("and", "over", "under"):
            detail = _Detail(dropped.joiner, detail.text)
        kept.append(detail)
        dropped = None
    return kept


def _has_a_clause(text: str) -> bool:
    """`hair as red as her hat` ends in a garment, and is not one."""
    return bool({"a", "an", "the", "his", "her", "its", "their"} & set(_words(text)[1:]))


def _words(text: str) -> list[str]:
    return re.findall(r"[\w-]+", plain(text).lower())


def _last_word(text: str) -> str:
    return next(reversed(_words(text)), "")
