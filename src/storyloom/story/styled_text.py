"""Italics and bold in captions, dialogue and action, which a story writes as Markdown does."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from html import escape
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_MARKS = "*_\\"
_ESCAPES = str.maketrans({mark: f"\\{mark}" for mark in _MARKS})


class Style(NamedTuple):
    is_italic: bool = False
    is_bold: bool = False


@dataclass(frozen=True)
class StyledText:
    """Words without their marks. It can be cut anywhere, which Markdown cannot."""

    text: str = ""
    styles: tuple[Style, ...] = ()
    """One for each character."""

    @classmethod
    def plain(cls, text: str) -> "StyledText":
        return cls(text, (Style(),) * len(text))

    def __len__(self) -> int:
        return len(self.text)

    def __getitem__(self, part: slice) -> "StyledText":
        return StyledText(self.text[part], self.styles[part])

    def __add__(self, other: "StyledText") -> "StyledText":
        return StyledText(self.text + other.text, self.styles + other.styles)

    def spans(self) -> Iterator[tuple[str, Style]]:
        """Yields each stretch that has one style."""
        start = 0
        for style, group in groupby(self.styles):
            stop = start + len(list(group))
            yield self.text[start:stop], style
            start = stop

    def as_markdown(self) -> str:
        """Returns only the words if Markdown cannot mark them, as within some runs of signs."""
        marked = ""
        for text, style in self.spans():
            mark = "*" if style.is_italic else ""
            if style.is_bold:
                mark += "**"
            words = text.strip().translate(_ESCAPES)
            if words:
                marked += text.replace(text.strip(), f"{mark}{words}{mark}", 1)
            else:
                marked += text
        return marked if plain_words(marked) == self.text else as_typed(self.text)

    def as_html(self) -> str:
        parts = []
        for text, style in self.spans():
            part = escape(text)
            if style.is_italic:
                part = f"<em>{part}</em>"
            if style.is_bold:
                part = f"<strong>{part}</strong>"
            parts.append(part)
        return "".join(parts)


def styled(marked: str) -> StyledText:
    """Reads emphasis and backslash escapes, and nothing else of Markdown."""
    if not _has_marks(marked):
        return StyledText.plain(marked)
    depths = {"em": 0, "strong": 0}
    pieces = []
    styles: list[Style] = []
    for token in _parser().parseInline(marked)[0].children or ():
        if token.tag in depths:
            depths[token.tag] += token.nesting
            continue
        piece = "\n" if token.type == "hardbreak" else token.content
        pieces.append(piece)
        styles += [Style(depths["em"] > 0, depths["strong"] > 0)] * len(piece)
    return StyledText("".join(pieces), tuple(styles))


def plain_words(marked: str) -> str:
    return styled(marked).text if _has_marks(marked) else marked


def as_typed(text: str) -> str:
    """Escapes the text's signs if need be, so that it is printed just as it is."""
    return text if plain_words(text) == text else text.translate(_ESCAPES)


def _has_marks(text: str) -> bool:
    return any(mark in text for mark in _MARKS)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("zero").enable(["emphasis", "escape"])
