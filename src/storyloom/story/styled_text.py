"""Italics and bold in captions, dialogue and action, which a story writes as Markdown does."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from html import escape
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_MARKS = "*_\\"
_ESCAPES = str.maketrans({mark: f"\\{mark}" for mark in _MARKS})


class Style(NamedTuple):
    is_italic: bool = False
    is_bold: bool = False


UNSTYLED = Style()


@dataclass(frozen=True)
class StyledText:
    """Words without their marks. It can be cut anywhere, which Markdown cannot."""

    text: str = ""
    styles: tuple[Style, ...] = ()
    """One for each character."""

    @classmethod
    def of(cls, text: str, style: Style = UNSTYLED) -> "StyledText":
        return cls(text, (style,) * len(text))

    def __len__(self) -> int:
        return len(self.text)

    def __getitem__(self, part: slice) -> "StyledText":
        return StyledText(self.text[part], self.styles[part])

    def __add__(self, other: "StyledText") -> "StyledText":
        return StyledText(self.text + other.text, self.styles + other.styles)

    def strip(self) -> "StyledText":
        start = len(self.text) - len(self.text.lstrip())
        return self[start : len(self.text.rstrip())]

    def split(self, separator: str) -> list["StyledText"]:
        parts = []
        start = 0
        for part in self.text.split(separator):
            parts.append(self[start : start + len(part)])
            start += len(part) + len(separator)
        return parts

    def without(self, pattern: str) -> "StyledText":
        kept = []
        start = 0
        for match in re.finditer(pattern, self.text):
            kept.append(self[start : match.start()])
            start = match.end()
        return joined([*kept, self[start:]])

    def spans(self) -> Iterator[tuple[str, Style]]:
        """Yields each stretch that has one style."""
        start = 0
        for style, group in groupby(self.styles):
            stop = start + len(list(group))
            yield self.text[start:stop], style
            start = stop

    def as_markdown(self) -> str:
        """Returns only the words if Markdown cannot mark them, as within some runs of signs."""
        marked = "\n\n".join(map(_paragraph_markdown, self.split("\n\n")))
        # A sign in one paragraph can pair with a sign in another.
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


def joined(parts: Iterable[StyledText], separator: str = "") -> StyledText:
    texts: list[str] = []
    styles: list[Style] = []
    for part in parts:
        if texts:
            styles += [UNSTYLED] * len(separator)
        texts.append(part.text)
        styles += part.styles
    return StyledText(separator.join(texts), tuple(styles))


def styled(marked: str) -> StyledText:
    """Reads emphasis and backslash escapes, and nothing else of Markdown."""
    if not _has_marks(marked):
        return StyledText.of(marked)
    return from_tokens(_parser().parseInline(marked)[0].children or ())


def from_tokens(tokens: Iterable["Token"]) -> StyledText:
    """Reads the inline tokens of markdown-it."""
    depths = {"em": 0, "strong": 0}
    parts = []
    for token in tokens:
        style = Style(depths["em"] > 0, depths["strong"] > 0)
        if token.tag in depths:
            depths[token.tag] = max(0, depths[token.tag] + token.nesting)
        elif token.type in ("softbreak", "hardbreak"):
            parts.append(StyledText.of("\n", style))
        elif token.type in ("text", "code_inline"):
            parts.append(StyledText.of(token.content, style))
    return joined(parts)


def plain_words(marked: str) -> str:
    return styled(marked).text if _has_marks(marked) else marked


def as_typed(text: str) -> str:
    """Escapes the text's signs if need be, so that it is printed just as it is."""
    return text if plain_words(text) == text else text.translate(_ESCAPES)


def _paragraph_markdown(words: StyledText) -> str:
    if any(style != UNSTYLED for style in words.styles):
        marked = "\n".join("".join(_marked_spans(line)) for line in words.split("\n"))
        # Markdown cannot write every mixture inside one word. The words matter more.
        if plain_words(marked) == words.text:
            return marked
    return as_typed(words.text)


def _marked_spans(line: StyledText) -> Iterator[str]:
    stop = 0
    for span, style in line.spans():
        start = stop
        stop += len(span)
        # Markdown reads no mark that has a space inside it, or a letter outside and a sign inside.
        first = r"[^\W_]" if line.text[start - 1 : start].isalnum() else r"\S"
        last = r"[^\W_]" if line.text[stop : stop + 1].isalnum() else r"\S"
        opening = re.search(first, span)
        closing = re.search(last, span[::-1])
        if not (opening and closing):
            yield span.translate(_ESCAPES)
            continue
        mark = "*" if style.is_italic else ""
        if style.is_bold:
            mark += "**"
        end = len(span) - closing.start()
        parts = (span[: opening.start()], span[opening.start() : end], span[end:])
        yield mark.join(part.translate(_ESCAPES) for part in parts)


def _has_marks(text: str) -> bool:
    return any(mark in text for mark in _MARKS)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("zero").enable(["emphasis", "escape"])
