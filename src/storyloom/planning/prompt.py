"""A prompt in its parts: the identity, and the scenes that share it."""

from itertools import accumulate

from storyloom.files.record import Record
from storyloom.story.emphasis import Words, parse


class Prompt(Record):
    """Its text is as it was typed, with any weights and BREAKs."""

    identity: str
    scenes: tuple[str, ...] = ()

    @property
    def segments(self) -> tuple[str, ...]:
        return (self.identity, *self.scenes)

    @property
    def text(self) -> str:
        return " ".join(segment for segment in self.segments if segment)

    @property
    def edges(self) -> list[int]:
        """Where each segment starts in `text`, and then an offset that is past its end."""
        lengths = (len(segment) + 1 if segment else 0 for segment in self.segments)
        return list(accumulate(lengths, initial=0))

    def words(self, break_as_comma: bool = True) -> Words:
        """Each segment is parsed alone, so that a stray bracket cannot reach another scene."""
        text = ""
        weights: list[float] = []
        origins: list[int] = []
        breaks: list[int] = []
        for edge, segment in zip(self.edges, self.segments, strict=False):
            part = parse(segment, break_as_comma)
            if text and part.text:
                text += " "
                weights.append(1)
                origins.append(edge - 1)
            text += part.text
            weights += part.weights
            origins += (edge + offset for offset in part.origins)
            breaks += (edge + offset for offset in part.breaks)
        return Words(text, tuple(weights), tuple(origins), tuple(breaks))
