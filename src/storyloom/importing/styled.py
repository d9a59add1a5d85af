"""Text with italics and bold. Rules read its plain words, and it is written out as Markdown."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import Any, Self

ITALIC = 1
BOLD = 2
"""Each is also its number of asterisks, and so is their sum."""
_EMPHASIS_OF_TAG = {"em": ITALIC, "strong": BOLD}


@dataclass(frozen=True)
class Styled:
    plain: str = ""
    emphasis: bytes = b""
    """For each character: 0, `ITALIC`, `BOLD` or their sum."""

    @classmethod
    def of(cls, plain: str, emphasis: int = 0) -> Self:
        return cls(plain, bytes([emphasis]) * len(plain))

    def __getitem__(self, part: slice) -> "Styled":
        return Styled(self.plain[part], self.emphasis[part])

    def __len__(self) -> int:
        return len(self.plain)

    def strip(self) -> "Styled":
        start = len(self.plain) - len(self.plain.lstrip())
        return self[start : len(self.plain.rstrip())]

    def split(self, separator: str) -> list["Styled"]:
        parts = []
        start = 0
        for part in self.plain.split(separator):
            parts.append(self[start : start + len(part)])
            start += len(part) + len(separator)
        return parts

    def without(self, pattern: str) -> "Styled":
        kept = []
        start = 0
        for match in re.finditer(pattern, self.plain):
            kept.append(self[start : match.start()])
            start = match.end()
        return joined([*kept, self[start:]])

    def markdown(self) -> str:
        return "\n\n".join(map(_paragraph_markdown, self.split("\n\n")))


def joined(parts: Iterable[Styled], separator: str = "") -> Styled:
    texts = list(parts)
    plain = separator.join(text.plain for text in texts)
    return Styled(plain, bytes(len(separator)).join(text.emphasis for text in texts))


def from_tokens(tokens: Iterable[Any]) -> Styled:
    """Reads the inline tokens of markdown-it."""
    parts = []
    open_tags: list[str] = []
    for token in tokens:
        if token.tag in _EMPHASIS_OF_TAG and token.nesting > 0:
            open_tags.append(token.tag)
        elif token.tag in _EMPHASIS_OF_TAG and token.tag in open_tags:
            open_tags.remove(token.tag)
        elif token.type in ("softbreak", "hardbreak"):
            parts.append(Styled.of("\n"))
        elif token.type == "image":
            parts.append(Styled.of(f"[Illustration: {token.content}]"))
        elif token.type in ("text", "code_inline"):
            emphasis = sum(_EMPHASIS_OF_TAG[tag] for tag in set(open_tags))
            parts.append(Styled.of(token.content, emphasis))
    return joined(parts)


def _paragraph_markdown(text: Styled) -> str:
    if any(text.emphasis):
        marked = "\n".join("".join(_marked_runs(line)) for line in text.split("\n"))
        # Markdown cannot write every mixture inside one word. The words matter more.
        if _as_read(marked) == text.plain:
            return marked
    escaped = _escaped(text.plain)
    if escaped == text.plain or _as_read(text.plain) == text.plain:
        return text.plain
    return escaped


def _marked_runs(line: Styled) -> Iterator[str]:
    stop = 0
    for emphasis, characters in groupby(line.emphasis):
        start = stop
        stop += len(list(characters))
        run = line.plain[start:stop]
        # Markdown reads no mark that has a space inside it, or a letter outside and a sign inside.
        first = r"[^\W_]" if line.plain[start - 1 : start].isalnum() else r"\S"
        last = r"[^\W_]" if line.plain[stop : stop + 1].isalnum() else r"\S"
        opening = re.search(first, run)
        closing = re.search(last, run[::-1])
        if not (opening and closing):
            yield _escaped(run)
            continue
        end = len(run) - closing.start()
        parts = (run[: opening.start()], run[opening.start() : end], run[end:])
        yield ("*" * emphasis).join(map(_escaped, parts))


def _escaped(plain: str) -> str:
    return re.sub(r"[\\*_]", r"\\\g<0>", plain)


def _as_read(markdown: str) -> str:
    return from_tokens(_emphasis_parser().parseInline(markdown)[0].children).plain


@cache
def _emphasis_parser() -> Any:
    from markdown_it import MarkdownIt

    return MarkdownIt("zero").enable(["emphasis", "escape"])
