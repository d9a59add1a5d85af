"""Where the parts of a prompt lie among an encoder's rows."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Spans:
    """Slices of an encoder's rows. A start token, if there is one, comes before `identity`."""

    identity: slice
    scenes: tuple[slice, ...]
    end: slice
    """The tokens that follow the text, and all padding."""
