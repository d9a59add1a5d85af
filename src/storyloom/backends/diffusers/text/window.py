"""Chooses which neighbouring scenes share a scene's prompt: its window."""

from collections.abc import Sequence


def window(index: int, costs: Sequence[Sequence[int]], room: Sequence[int], most: int) -> range:
    """Scene `index` and as many neighbours as fit, taken from each side in turn.

    `costs[k]` is scene k's length in each encoder's tokens, and `room` what each has free.
    """

    def fits(first: int, last: int) -> bool:
        if first < 0 or last > len(costs) or last - first > most:
            return False
        totals = map(sum, zip(*costs[first:last], strict=True))
        return all(total <= free for total, free in zip(totals, room, strict=True))

    start = index
    stop = index + 1
    while True:
        earlier_fits = fits(start - 1, stop)
        later_fits = fits(start, stop + 1)
        if earlier_fits and (not later_fits or index - start <= stop - 1 - index):
            start -= 1
        elif later_fits:
            stop += 1
        else:
            return range(start, stop)
