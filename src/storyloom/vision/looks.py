"""Puts into words what a portrait shows and its description leaves out."""

from PIL.Image import Image

from storyloom.story.noun_phrases import noun_phrase
from storyloom.vision.answers import View, words_in
from storyloom.vision.colours import colours_in
from storyloom.vision.eyes import Eyes
from storyloom.vision.traits import (
    MOST_PORTRAIT_QUESTIONS,
    PortraitReader,
    Trait,
    described_look,
    kind_of,
    places_named_in,
)

MOST_QUESTIONS = MOST_PORTRAIT_QUESTIONS
"""The most that `seen_in` asks."""

_UNDRESSED = {"naked", "unclothed", "undressed"}


def seen_in(eyes: Eyes, portrait: Image, description: str) -> str:
    """Words to follow the description and a comma: `with orange fur, wearing a blue shirt`.

    Every word is from storyloom's own lists, so no answer can put anything else into a prompt.
    """
    look = PortraitReader(View(eyes, portrait), kind_of(description)).look()
    phrases = []
    worn = []
    for trait in look.traits:
        if not _is_left_out(trait, description):
            continue
        if trait.place == "body":
            phrases.append(f"with {trait.words}")
        elif trait.place == "clothes":
            worn.append(trait.words)
        else:  # In a prompt, the colour of a small thing spreads to larger ones.
            worn.append(trait.without_colour.words)
    if worn:
        phrases.append(f"wearing {' and '.join(worn)}")
    return ", ".join(phrases)


def _is_left_out(trait: Trait, description: str) -> bool:
    """Whether the description leaves this open, so that it is neither repeated nor contradicted."""
    words = words_in(description)
    described = described_look(description)
    placed = {colour for known in described.traits for colour in known.colours}
    # A colour of anything else, or `a blonde girl`, may be meant for the body.
    has_loose_colour = bool(set(colours_in(words)) - placed)
    if trait.place == "body":
        opens_with_colour = bool(colours_in(words_in(noun_phrase(description))))
        may_be_described = has_loose_colour and (trait.noun in words or "is" in words)
        return not (
            described.at("body") or opens_with_colour or may_be_described or "bald" in words
        )
    if _UNDRESSED.intersection(words):
        return False
    if trait.place == "clothes":
        clothes = described.at("clothes")
        if clothes and clothes.noun == trait.noun:
            return bool(trait.colours) and not clothes.colours and not has_loose_colour
        if {"in", "wearing", "dressed"}.intersection(words) and not places_named_in(description):
            return False  # It names clothes that are not in our list.
    if trait.place == "accessory":
        return trait.noun not in words and not described.at("accessory")
    return trait.place not in places_named_in(description)
