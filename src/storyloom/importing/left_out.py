"""Counts the text that an import leaves out, so that none goes missing in silence."""

from collections import defaultdict

from storyloom.errors import counted, excerpt
from storyloom.story.text import single_spaced


class LeftOut:
    def __init__(self) -> None:
        self._pieces: dict[str, list[str]] = defaultdict(list)

    def add(self, what: str, text: str) -> None:
        """`what` names the kind of text, in lower case, such as `hidden text`."""
        if text.strip():
            self._pieces[what].append(single_spaced(text))

    def sentences(self) -> list[str]:
        sentences = []
        for what, pieces in self._pieces.items():
            words = counted(sum(len(piece.split()) for piece in pieces), "word")
            places = f" in {len(pieces)} places, such as" if len(pieces) > 1 else ","
            sentences.append(f"{what[0].upper()}{what[1:]}: {words}{places} {excerpt(pieces[0])}.")
        return sentences
