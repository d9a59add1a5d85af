"""Puts a character in other clothes, and keeps the rest of its description."""

import re
from dataclasses import dataclass
from itertools import pairwise

from storyloom.story.emphasis import plain

_GARMENTS = """
    anorak apron armor armour beanie beret bikini blazer blouse bonnet boots cap cape cardigan cloak
    clothes coat costume crown dress dungarees fleece frock gloves gown hat helmet hoodie jacket
    jeans jersey jumper jumpsuit kilt kimono leggings mittens nightdress nightgown nightie onesie
    outfit overalls overcoat pajamas pants parka pinafore poncho pullover pyjamas raincoat robe
    robes sandals sari scarf shawl shirt shoes shorts skirt slippers sneakers socks spacesuit suit
    sweater sweatshirt swimsuit t-shirt tie tights top tracksuit trainers trousers trunks tunic
    tutu tuxedo uniform vest waistcoat wellies wellingtons wetsuit
"""
GARMENTS = frozenset(_GARMENTS.split())
_TRIMS = ("buttons", "collar", "hood", "pocket", "pockets", "sleeves", "toggles", "trim", "zip")
_COLOURS = r"black|white|gr[ae]y|red|orange|yellow|green|blue|purple|pink|brown|gold|silver"
_WEARING = ("in", "wearing", "dressed in", "who wears")
_OPENINGS = ("in ", "with ", "wearing ", "dressed ", "holding ", "carrying ")
_LINKS = "|".join((*_WEARING, "with"))
_JOINER = re.compile(rf"(,?\s+(?:and\s+)?(?:{_LINKS})\s+|,?\s+and\s+|,\s+)")


@dataclass
class _Detail:
    """A part of a description, such as `a red coat`, and the words that lead to it."""

    joiner: str
    text: str

    @property
    def link(self) -> str:
        return self.joiner.strip(", ").removeprefix("and ")


def described_anew(usual: str, typed: str) -> str:
    """A character's whole description in a scene. `typed` is a new one, or only an outfit."""
    if _last_word(_details(typed)[0].text) in GARMENTS and not _opens_as_outfit(typed):
        typed = f"in {typed}"
    if not _opens_as_outfit(typed):
        return typed
    details = _details(usual.rstrip(". "))
    words = _words(typed)
    if words[0] in ("wearing", "dressed") or (words[0] == "in" and GARMENTS.intersection(words)):
        details = _without_clothes(details, still_worn=_called_their_own(words))
    who = "".join(detail.joiner + detail.text for detail in details)
    return f"{who}, {typed}" if len(details) > 1 else f"{who} {typed}"


def _opens_as_outfit(typed: str) -> bool:
    return plain(typed).lower().startswith(_OPENINGS)


def _called_their_own(words: list[str]) -> set[str]:
    """Returns the coat of `in pyjamas under her coat`."""
    possessives = ("his", "her", "its", "their")
    return {word for before, word in pairwise(words) if before in possessives}


def _details(description: str) -> list[_Detail]:
    first, *rest = _JOINER.split(description)
    details = [_Detail("", first)]
    for joiner, text in zip(rest[::2], rest[1::2], strict=True):
        detail = _Detail(joiner, text)
        if _lacks_its_end(details[-1], detail):
            details[-1].text += joiner + text
        else:
            details.append(detail)
    return details


def _lacks_its_end(detail: _Detail, following: _Detail) -> bool:
    """Whether it stops inside brackets, or among adjectives as in `a black and white scarf`."""
    if detail.text.count("(") > detail.text.count(")"):
        return True
    words = [word for word in _words(detail.text) if word not in ("a", "an")]
    if following.link not in ("", "and") or not words or words[-1] in GARMENTS:
        return False
    is_one_adjective = detail.link in _WEARING and len(words) == 1 and not words[0].endswith("s")
    return is_one_adjective or bool(re.fullmatch(_COLOURS, words[-1]))


def _without_clothes(details: list[_Detail], still_worn: set[str]) -> list[_Detail]:
    kept = details[:1]
    dropped: _Detail | None = None
    for detail in details[1:]:
        last_word = _last_word(detail.text)
        is_garment = last_word in GARMENTS - still_worn and not _has_other_clause(detail.text)
        if is_garment or (dropped and last_word in _TRIMS):
            dropped = dropped or detail
            continue
        if dropped and detail.link == "and":  # `wearing a coat and glasses` keeps its `wearing`
            detail = _Detail(dropped.joiner, detail.text)
        kept.append(detail)
        dropped = None
    return kept


def _has_other_clause(text: str) -> bool:
    """`long hair under a hat` ends in a garment, and is not one."""
    return bool({"a", "an", "the", "his", "her", "its", "their", "of"} & set(_words(text)[1:]))


def _words(text: str) -> list[str]:
    return re.findall(r"[\w-]+", plain(text).lower())


def _last_word(text: str) -> str:
    return next(reversed(_words(text)), "")
