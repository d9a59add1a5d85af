"""The positions of a prompt's parts among a text encoder's output rows (one row per token)."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Spans:
    """Slices of an encoder's rows. A start token, if there is one, comes before `identity`."""

    identity: slice
    scenes: tuple[slice, ...]
    end: slice
    """The tokens that follow the text, and all padding."""
