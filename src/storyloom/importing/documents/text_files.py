"""Reads Markdown and plain text as paragraphs, headings and page breaks."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from storyloom.importing.documents.blocks import PAGE_BREAK, Block, Omitted
from storyloom.story.styled_text import Style, StyledText, from_tokens, joined
from storyloom.story.text import with_plain_spaces

# Authors put --- right under a page's last line, where Markdown would make that a heading.
_MARKDOWN_BREAK = re.compile(
    r"(?im)^ {0,3}(?:-{3,}|\\newpage|\\pagebreak) *$|\f|<hr ?/?>"
    r"|<(?:!--|div|p)[^<>]{0,200}(?:page[- ]?break|break-(?:after|before))[^<>]{0,200}>"
)
_SPACE_AFTER_MARK = re.compile(r"(?m)^([#>]+)\u00a0")
_HTML = re.compile(
    r"(?i)</?(?:p|div|span|center|[au]|small|big|su[bp]|font|img|h\d|ruby|rb|ins|mark)"
    r"(?:[ \u00a0]+[\w-]+=[^<>]*)?/?>"
)
_HTML_EMPHASIS = re.compile(r"(?i)<(?P<closes>/?)(?P<tag>i|em|b|strong)>")
_CONTENTS_HEADING = r"[#* ]{0,9}(?:table of )?contents[*: ]{0,9}\n+"
_LINK_TO_A_HEADING = r"[ \t]*(?:(?:[-*+]|\d+[.)])[ \t]+)?\[[^][\n]+\]\(#[^()\n]*\) *(?:\n|\Z)"
_LEFT_OUT_OF_MARKDOWN = [
    ("comments", r"<!--(?P<words>(?:(?!<!--).)*?)-->"),
    ("comments", r"%%(?P<words>[^%]*)%%"),
    ("comments", r"\{>>(?P<words>[^{}]*)<<\}"),
    ("struck-out text", r"\{--(?P<words>[^{}]*)--\}"),
    ("struck-out text", r"<(del|s|strike)>(?P<words>.{0,2000}?)</\1>"),
    (
        "hidden text",
        r"<(span|div|p)\s[^<>]{0,200}(?:hidden|display: ?none)[^<>]{0,200}>"
        r"(?P<words>.{0,2000}?)</\1>",
    ),
    ("pronunciation guides", r"<(r[tp])>(?P<words>[^<>]*)</\1>"),
    ("footnotes", r"^\[\^\w+\]:(?P<words>[^\n]*)|\[\^\w+\]"),
    ("the table of contents", r"^(?P<words>\[\[?_?toc_?\]\]?)$"),
    ("the table of contents", rf"^(?P<words>(?:{_CONTENTS_HEADING})?(?:{_LINK_TO_A_HEADING})+)"),
]
_TYPED_EMPHASIS = re.compile(r"(?<![\w*\\])(\*{1,3}|_)(?!\s)([^*_]+)(?<![\s\\])\1(?![\w*])")
# Japanese text files put a word's reading after it, in double angle brackets.
_TYPED_READING = re.compile(r"(?<=[\u3005\u4e00-\u9fff])\u300a([\u3041-\u30ff]+)\u300b")
_START_OF_READ_WORD = re.compile(r"\uff5c(?=[^\uff5c\u300a\n]{1,20}\u300a)")
_GUTENBERG_START = re.compile(r"(?m)^\*\*\*\s?START\sOF\sTH.*")
_GUTENBERG_END = re.compile(r"(?m)^(?:\*\*\*\s?END\sOF\sTH|End\sof\s(?:the\s)?Project\sGutenberg)")


def markdown_blocks(text: str, omitted: Omitted) -> Iterator[Block]:
    from markdown_it import MarkdownIt

    text = _SPACE_AFTER_MARK.sub(r"\1 ", text)
    front_matter = re.match(r"---\n((?:[\w-]+:.*\n|[ -]+ .*\n)+)---\n", text)
    if front_matter:
        yield from _title_and_author(front_matter[1], omitted)
        text = text[front_matter.end() :]
    text = _MARKDOWN_BREAK.sub("\n***\n", text)
    for what, pattern in _LEFT_OUT_OF_MARKDOWN:
        text = _leave_out(re.compile(f"(?ims){pattern}"), text, what, omitted)
    text = _HTML.sub("", re.sub(r"(?i)<br ?/?>\n?", "\n", text))
    # A list's numbers, a dash before speech and a word in angle brackets are the author's text.
    parser = MarkdownIt("commonmark", {"html": False}).disable(["list", "code"])
    width = _wrapping_width(text)
    heading_tag = ""
    last_line = 0
    for token in parser.enable("strikethrough").parse(text):
        if token.type == "heading_open":
            heading_tag = token.tag
        elif token.type == "hr":
            yield Block(PAGE_BREAK)
        elif token.type == "fence":
            yield from text_blocks(token.content, omitted)
        elif token.type == "inline" and token.map:
            if token.map[0] - last_line > 1:
                yield Block("")
            last_line = token.map[1]
            shown = _with_html_emphasis(_not_struck(token.children or [], omitted))
            words = from_tokens(map(_picture_as_note, shown))
            if heading_tag:
                yield Block("", "title" if heading_tag == "h1" else "heading").with_text(words)
            else:
                yield Block("").with_text(_unwrapped(words, width))
            heading_tag = ""


def _title_and_author(front_matter: str, omitted: Omitted) -> Iterator[Block]:
    for line in front_matter.splitlines():
        key, _, value = line.partition(":")
        if key.lower() in ("title", "author"):
            unquoted = value.strip(" \u00a0\"'")
            yield Block(f"{key}: {unquoted}")
        else:
            omitted.append(("front matter", line))


def _leave_out(pattern: re.Pattern[str], text: str, what: str, omitted: Omitted) -> str:
    omitted += [(what, match["words"] or "") for match in pattern.finditer(text)]
    return pattern.sub("", text)


def _not_struck(tokens: list[Any], omitted: Omitted) -> Iterator[Any]:
    depth = 0
    for token in tokens:
        if token.tag == "s":
            depth += token.nesting
        elif depth:
            omitted.append(("struck-out text", token.content))
        else:
            yield token


def _picture_as_note(token: Any) -> Any:
    if token.type != "image":
        return token
    return token.copy(type="text", content=f"[Illustration: {token.content}]")


def _with_html_emphasis(tokens: Iterator[Any]) -> Iterator[Any]:
    """Gives `<i>` and `<b>` the tokens of Markdown's own marks."""
    for token in tokens:
        start = 0
        if token.type != "text":
            yield token
            continue
        for match in _HTML_EMPHASIS.finditer(token.content):
            yield token.copy(content=token.content[start : match.start()])
            tag = "em" if match["tag"].lower() in ("i", "em") else "strong"
            yield token.copy(type=tag, tag=tag, nesting=-1 if match["closes"] else 1)
            start = match.end()
        yield token.copy(content=token.content[start:])


def text_blocks(text: str, omitted: Omitted) -> Iterator[Block]:
    """Blank lines separate paragraphs. In a text with none, each unwrapped line is a paragraph."""
    text = _without_licence(text, omitted)
    omitted += [("pronunciation guides", reading) for reading in _TYPED_READING.findall(text)]
    text = _TYPED_READING.sub("", _START_OF_READ_WORD.sub("", text))
    text = "\n".join(line.strip(" \t") for line in text.split("\n")).strip("\n")
    width = _wrapping_width(text)
    if "\n\n" not in text:
        for line in _unwrapped(_with_typed_emphasis(text), width).split("\n"):
            yield Block("").with_text(line)
        return
    for typed in text.split("\n\n"):
        if typed.startswith("\n"):
            yield Block("")
        yield Block("").with_text(_unwrapped(_with_typed_emphasis(typed.lstrip("\n")), width))


def _without_licence(text: str, omitted: Omitted) -> str:
    start = _GUTENBERG_START.search(text)
    end = _GUTENBERG_END.search(text, start.end()) if start else None
    if not (start and end):
        return text
    omitted.append(("Project Gutenberg's licence", text[: start.end()] + text[end.start() :]))
    return text[start.end() : end.start()]


def _with_typed_emphasis(text: str) -> StyledText:
    """Plain text has no italics, so people type `*this*` or `_this_` around whole words."""
    parts = []
    start = 0
    for match in _TYPED_EMPHASIS.finditer(text):
        style = Style(is_italic=match[1] != "**", is_bold=match[1].startswith("**"))
        parts += [StyledText.of(text[start : match.start()]), StyledText.of(match[2], style)]
        start = match.end()
    return joined([*parts, StyledText.of(text[start:])])


def _wrapping_width(text: str) -> int | None:
    """The length at which an editor broke the lines, if lines end in the middle of sentences."""
    lengths = sorted(
        len(line)
        for line, following in pairwise(text.split("\n"))
        if line[-1:].isalpha() and following[:1].islower()
    )
    if not lengths:
        return None
    usual = lengths[len(lengths) // 2]
    return usual if 55 <= usual <= 120 else None


def _unwrapped(text: StyledText, width: int | None) -> StyledText:
    """Joins lines that an editor broke, and keeps the shorter lines of verse."""
    lines = text.text.split("\n")
    parts = [lines[0]]
    for line, following in pairwise(lines):
        next_word = with_plain_spaces(following).partition(" ")[0]
        is_broken = width and len(line) + len(next_word) > width - 8
        parts += [" " if is_broken else "\n", following]
    return StyledText("".join(parts), text.styles)
