"""The names of colours, and which of them may be two names for one colour."""

from collections.abc import Iterable

_ALIKE = (
    {"red", "crimson", "scarlet", "maroon", "burgundy"},
    {"orange", "ginger", "copper", "amber"},
    {"red", "ginger", "auburn"},
    {"yellow", "gold", "golden", "blond", "blonde", "mustard", "amber"},
    {"green", "olive", "lime", "emerald", "teal", "turquoise"},
    {"blue", "navy", "teal", "turquoise", "cyan", "indigo"},
    {"purple", "violet", "lilac", "lavender", "indigo", "magenta"},
    {"pink", "magenta", "peach"},
    {"brown", "tan", "beige", "auburn", "bronze", "copper", "khaki"},
    {"white", "cream", "ivory", "beige"},
    {"grey", "silver"},
    {"black", "charcoal"},
)
_NAMES = frozenset().union(*_ALIKE)


def colours_in(words: Iterable[str]) -> tuple[str, ...]:
    """Returns each colour once, in the order of the words. `blue-green` holds two."""
    parts = "-".join(words).replace("gray", "grey").split("-")
    return tuple(dict.fromkeys(part for part in parts if part in _NAMES))


def share_a_colour(first: Iterable[str], second: Iterable[str]) -> bool:
    return any(alike.intersection(first) and alike.intersection(second) for alike in _ALIKE)
