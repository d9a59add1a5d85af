"""A prompt in its parts, and the choice of which neighbouring scenes share it: its window."""

from collections.abc import Sequence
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
        return list(accumulate((len(s) + bool(s) for s in self.segments), initial=0))

    def words(self, break_as_comma: bool = True) -> Words:
        """Each segment is parsed alone, so that a stray bracket cannot reach another scene."""
        text, weights, origins, breaks = "", list[float](), list[int](), list[int]()
        for edge, segment in zip(self.edges, self.segments, strict=False):
            part = parse(segment, break_as_comma)
            if text and part.text:
                text, weights, origins = f"{text} ", [*weights, 1], [*origins, edge - 1]
            text += part.text
            weights += part.weights
            origins += (edge + offset for offset in part.origins)
            breaks += (edge + offset for offset in part.breaks)
        return Words(text, tuple(weights), tuple(origins), tuple(breaks))


def window(index: int, costs: Sequence[Sequence[int]], room: Sequence[int], most: int) -> range:
    """Scene `index` and as many neighbours as fit, taken from each side in turn.

    `costs[k]` is scene k's length in each encoder's tokens, and `room` what each has free.
    """
    start, stop = index, index + 1

    def fits(first: int, last: int) -> bool:
        if first < 0 or last > len(costs) or last - first > most:
            return False
        return all(sum(c[e] for c in costs[first:last]) <= free for e, free in enumerate(room))

    while True:
        earlier, later = fits(start - 1, stop), fits(start, stop + 1)
        if earlier and (not later or index - start <= stop - 1 - index):
            start -= 1
        elif later:
            stop += 1
        else:
            return range(start, stop)
