"""A prompt in its parts, and the choice of which neighbouring scenes share it: its window."""

from collections.abc import Sequence

from storyloom.files.record import Record


class Prompt(Record):
    identity: str
    scenes: tuple[str, ...] = ()

    @property
    def segments(self) -> tuple[str, ...]:
        return (self.identity, *self.scenes)

    @property
    def text(self) -> str:
        return " ".join(segment for segment in self.segments if segment)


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
