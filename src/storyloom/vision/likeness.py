"""Compares one figure in a picture with how it should look. A doubt takes two answers."""

from dataclasses import dataclass, replace

from storyloom.vision.answers import View
from storyloom.vision.colours import share_a_colour
from storyloom.vision.findings import Findings
from storyloom.vision.traits import (
    PortraitReader,
    Trait,
    colours_of,
    has_colour,
    headwear_in,
    wears,
    with_article,
)

MOST_LIKENESS_QUESTIONS = 12
"""Three each for the body and the clothes, four for the head, and two for an accessory.

For the body and the head, one of those is about the portrait.
"""


@dataclass
class Figure:
    """One of the cast, in the picture that is being checked."""

    view: View
    name: str
    subject: str
    """What questions call it."""
    findings: Findings
    portrait: PortraitReader | None
    _clothes_colours: tuple[str, ...] = ()

    def check(self, trait: Trait, source: str) -> None:
        """`source` is `portrait` or `description`. The clothes must be checked first."""
        is_small = trait.place in ("head", "accessory")
        if (is_small or not trait.colours) and not self._is_worn(trait, source):
            return
        if trait.colours and trait.place != "accessory":
            self._check_colour(trait, source)

    def check_bare_head(self) -> None:
        is_covered = wears(self.view, self.subject, Trait("head", "hat"))
        if is_covered is False:
            return
        named = headwear_in(self.view, self.subject) if is_covered else None
        if named:
            self.findings.doubt(
                f"{self.name} wears {named[0].words} here, and none in the portrait."
            )
        else:
            self.findings.cannot_tell(f"what is on {self.name}'s head")

    def check_undressed(self) -> None:
        clothes = Trait("clothes", "clothes")
        is_dressed = wears(self.view, self.subject, clothes)
        if is_dressed is False:
            return
        if is_dressed and self.view.says(f"Is the {self.subject} without clothes?") is False:
            self.findings.doubt(f"{self.name} wears clothes here, and none in the portrait.")
        else:
            self.findings.cannot_tell(f"whether {self.name} wears clothes")

    def check_among_its_kind(self, trait: Trait, source: str) -> None:
        """Of two girls, no question can point at one. So it asks whether either has the trait."""
        someone = with_article(self.subject)
        is_there = self.view.says(f"Is there {someone} with {trait.words} in this picture?")
        if is_there:
            return
        if (
            is_there is False
            and self.view.says(f"Does any {self.subject} have {trait.words}?") is False
        ):
            self.findings.doubt(
                f"No {self.subject} here has {trait.words}, as in {self.name}'s {source}."
            )
        else:
            self._cannot_tell(trait)

    def _is_worn(self, trait: Trait, source: str) -> bool:
        is_worn = wears(self.view, self.subject, trait)
        if is_worn:
            return True
        if is_worn is False and self._is_nowhere(trait):
            self._doubt_missing(trait, source)
        else:
            self._cannot_tell(trait)
        return False

    def _is_nowhere(self, trait: Trait) -> bool:
        if trait.place == "head":  # One drawing is called a hat here and a crown there.
            return headwear_in(self.view, self.subject) == []
        return (
            self.view.says(f"Does the {self.subject} have {trait.without_colour.words}?") is False
        )

    def _check_colour(self, trait: Trait, source: str) -> None:
        colours = colours_of(self.view, self.subject, trait)
        if colours is None:
            self._check_without_colour(trait, source)
            return
        if trait.place == "clothes":
            self._clothes_colours = colours
        if share_a_colour(colours, trait.colours):
            return
        if trait.place != "clothes" and share_a_colour(colours, self._clothes_colours):
            self._cannot_tell(trait)  # A small model gives the clothes' colour for any part.
            return
        is_as_wanted = has_colour(self.view, self.subject, trait)
        seen = replace(trait, colours=colours)
        if is_as_wanted is False and self._is_new(seen, source):
            self.findings.doubt(
                f"{trait.of(self.name)} {trait.verb} {seen.colour} here, "
                f"and {trait.colour} in the {source}."
            )
        elif not (is_as_wanted and trait.place == "body"):  # A body may well have both colours.
            self._cannot_tell(trait)

    def _is_new(self, seen: Trait, source: str) -> bool:
        """A model may call one teal hat green here and blue there, and agree to both there.

        Clothes are large enough for their colour to be named the same way each time.
        """
        if self.portrait is None or source != "portrait" or seen.place == "clothes":
            return True
        return self.portrait.has_colour(seen) is False

    def _check_without_colour(self, trait: Trait, source: str) -> None:
        """A large model names no colour for a garment that is not there."""
        if trait.place != "clothes" or self._is_worn(trait, source):
            self._cannot_tell(trait)

    def _doubt_missing(self, trait: Trait, source: str) -> None:
        self.findings.doubt(f"{self.name} wears no {trait.noun} here, unlike in the {source}.")

    def _cannot_tell(self, trait: Trait) -> None:
        self.findings.cannot_tell(
            f"{self.name}'s {'colour' if trait.noun == 'body' else trait.noun}"
        )
