"""Takes the title, the author, the contact details and the contents off a manuscript's start."""

import re
from dataclasses import dataclass
from typing import Literal

from storyloom.errors import excerpt
from storyloom.importing.documents.blocks import PAGE_BREAK, Block
from storyloom.importing.imported import Imported
from storyloom.importing.manuscripts.art_notes import take_notes
from storyloom.importing.manuscripts.page_marks import CHAPTER, LABEL
from storyloom.story.readers.other_kinds import author_in
from storyloom.story.styled_text import UNSTYLED
from storyloom.story.text import with_plain_spaces

_MOST_LINES = 24
_LONGEST_TITLE = 80
_CONTACT = re.compile(
    r"\w@[\w-]+\.\w|https?://|\bwww\.|^(?i:tel|phone|mobile|cell|e-?mail|address|agent)\.?:"
    r"|^\+?(?:[ ().-]{0,2}\d){7,15}$|^(?i:p\.? ?o\.? box|apt\.?|flat|suite) \d"
    r"|^\d+\w?,? (?:[A-Z][\w.']* ){1,3}(?:St|Street|Rd|Road|Ave|Avenue|Lane|Ln|Drive|Dr|Way|Close"
    r"|Court|Place|Blvd|Terrace)\b\.?(?:,|$)"
    r"|\b[A-Z]{2},? \d{5}\b|\b[A-Z]{1,2}\d\w? \d[A-Z]{2}$"
)
_DETAIL = re.compile(
    r"(?i)^\(?(?:(?:about|approx\w*\.?|c\.|~) ?)?\d[\d,. ]{0,8}words\b|\d words\)?$|\bword ?count\b"
    r"|^(?:words|genre|ages?|age range|audience|date|draft|version|length|format) ?:"
    r"|^\(?(?:for )?ages \d|^(?:\u00a9|copyright (?:\u00a9|\(c\)|\d))|^all rights reserved"
    r"|^(?:illustrated|illustrations|pictures|translated) by\b"
    r"|^(?:an? )?(?:(?:rhyming|fiction|non-?fiction|children['\u2019]s) )*"
    r"(?:(?:picture|board)[- ]?book(?: manuscript| text)?|manuscript)(?:$| ?[,(|\u2013\u2014-])"
    r"|^(?:first|second|third|final) draft\b"
)
_ENDS_SENTENCE = re.compile(r"[.,;:\u3002\u0964][\"'\u201d\u2019]?$|^[\"'\u201c\u2018\u00ab\u300c]")
_EXCLAIMS = re.compile(r"[!?\uff01\uff1f][\"'\u201d\u2019]?$")
_PERSON = re.compile(r"(?!(?:The|An?) )(?:[A-Z\u00c0-\u00de][\w.'\u2019-]* ?){2,3}")
_CONTENTS = re.compile(r"(?i)(?:table of )?contents[.:]?")
_PAGE_NUMBER = re.compile(r"[ .\u2026]\d{1,4}$")

_Role = Literal["title", "subtitle", "byline", "contact", "detail", "short", "story"]


@dataclass
class _Line:
    text: str
    block: int
    role: _Role


def without_front_matter(body: list[Block], story: Imported) -> list[Block]:
    """Moves the title and the author's name into the story."""
    lines = _opening_lines(body)
    front = lines[: _length_of_front(lines)]
    title = _title_among(front)
    has_byline = any(line.role == "byline" for line in front)
    following = lines[len(front) : len(front) + 1]
    is_sure = _has_marked_title(front) or (title and has_byline)
    if following and not is_sure and _is_title(following[0], body):
        front += following
        title = following
    if title:
        story.head["title"] = ": ".join(re.sub(r"(?i)^title:\s*", "", one.text) for one in title)
        story.guesses.append(f"The title is {excerpt(with_plain_spaces(story.head['title']))}.")
    elif lines and _EXCLAIMS.search(lines[0].text):
        story.guesses.append(f"{excerpt(lines[0].text)} is read as the story, not as its title.")
    others = [line for line in front if line not in title]
    author = _author_among(others)
    if author:
        story.head["author"] = author_in(author.text) or author.text
    for line in others:
        if line is not author:
            story.left_out.add("front matter", line.text)
    rest = list(body)
    for line in front:
        block = rest[line.block]
        rest[line.block] = block.with_text(block.styled[len(line.text) + 1 :])._replace(
            style="body"
        )
    return rest


def _opening_lines(body: list[Block]) -> list[_Line]:
    """The lines before the first that is surely the story's."""
    lines: list[_Line] = []
    for index, block in enumerate(body):
        if block.text == PAGE_BREAK and lines:
            break
        if not block.text.strip():
            continue
        for number, text in enumerate(block.text.split("\n")):
            lines.append(_Line(text, index, _role(text, block, number)))
            if len(lines) > _MOST_LINES:
                return lines
            if len(lines) > 1 and lines[-2].role == "story":
                # A title may end in a full stop, as only the line under it can show.
                if lines[-1].role != "byline" or len(lines[-2].text) > _LONGEST_TITLE:
                    return lines[:-1]
                lines[-2].role = "short"
    return lines


def _role(text: str, block: Block, number: int) -> _Role:
    plain = with_plain_spaces(text)
    if author_in(text):
        return "byline"
    if plain.lower().startswith("title:") or (block.style == "title" and number == 0):
        return "story" if CHAPTER.fullmatch(plain) else "title"
    if len(plain) > 2 * _LONGEST_TITLE or CHAPTER.fullmatch(plain):
        return "story"
    is_sentence = plain.endswith(".") and len(plain.split()) > 8
    if _CONTACT.search(plain) and not is_sentence:
        return "contact"
    if _DETAIL.search(plain):
        return "detail"
    if block.style == "subtitle":
        return "subtitle"
    if block.style == "heading":
        return "short"
    is_short = len(plain) <= _LONGEST_TITLE and not _ENDS_SENTENCE.search(plain)
    return "short" if is_short and not take_notes(block.styled)[1] else "story"


def _length_of_front(lines: list[_Line]) -> int:
    length = 0
    for index, line in enumerate(lines):
        if line.role == "title" and _has_marked_title(lines[:index]):
            break
        previous = lines[length - 1]
        ends_address = length and previous.role == "contact" and previous.block == line.block
        if line.role not in ("short", "story") or (ends_address and line.role == "short"):
            length = index + 1
    return length


def _has_marked_title(lines: list[_Line]) -> bool:
    return any(line.role == "title" for line in lines)


def _title_among(front: list[_Line]) -> list[_Line]:
    """The title's line, and that of any subtitle."""
    roles = [line.role for line in front]
    subtitles = [line for line in front if line.role == "subtitle"]
    byline = roles.index("byline") if "byline" in roles else 0
    if "title" in roles:
        start = roles.index("title")
        if roles[start + 1 : byline] == ["short"]:
            return front[start:byline]
        return [front[start], *subtitles]
    contacts = [index for index, role in enumerate(roles) if role == "contact"]
    address = range(contacts[0], contacts[-1]) if contacts else range(0)
    authors = [author_in(line.text) for line in front]
    short = [
        index
        for index, line in enumerate(front)
        if line.role == "short" and index not in address and line.text not in authors
    ]
    above_byline = [index for index in short if index < byline]
    if above_byline:
        last = above_byline[-1]
        start = last - 1 if last - 1 in short else last
        return front[start : last + 1]
    return [front[short[0]], *subtitles] if short else []


def _is_title(line: _Line, body: list[Block]) -> bool:
    block = body[line.block]
    following = next((other for other in body[line.block + 1 :] if other.text), None)
    if line.role != "short" or following is None or block.text != line.text:
        return False
    if block.style != "body" or UNSTYLED not in block.styled.styles:
        return True
    if not _EXCLAIMS.search(line.text):
        return not _starts_stanza(line, body)
    long_words = re.findall(r"[^\W\d_]{4,}|\w+\W*$", line.text)
    return not any(word[0].islower() for word in long_words) or _is_before_labels(line, body)


def _starts_stanza(line: _Line, body: list[Block]) -> bool:
    """Whether its sentence goes on in the very next paragraph."""
    return body[line.block + 1].text[:1].islower() and not line.text.istitle()


def _is_before_labels(line: _Line, body: list[Block]) -> bool:
    following = next(block for block in body[line.block + 1 :] if block.text)
    has_label = any(block.text == PAGE_BREAK for block in body[: line.block])
    return following == LABEL and not has_label


def _author_among(lines: list[_Line]) -> _Line | None:
    """The byline, or else a name above the contact details."""
    for line in lines:
        if line.role == "byline":
            return line
    has_contact = any(line.role == "contact" for line in lines)
    first = next((line for line in lines if line.role != "detail"), None)
    if has_contact and first and first.role == "short" and _PERSON.fullmatch(first.text):
        return first
    return None


def without_contents(body: list[Block], story: Imported) -> list[Block]:
    """Leaves out a typed table of contents: lines that have a page number, or come again later."""
    headings = (index for index, block in enumerate(body) if _is_contents_heading(block))
    start = next(headings, None)
    if start is None:
        return body
    last_seen: dict[str, int] = {}
    for index, block in enumerate(body):
        last_seen |= dict.fromkeys(map(_entry, block.text.split("\n")), index)
    stop = start
    for index in range(start, len(body)):
        lines = body[index].text.strip().splitlines()
        entries = lines[1:] if index == start else lines
        is_numbered = body[index].style == "body" and all(map(_PAGE_NUMBER.search, entries))
        if not is_numbered and any(last_seen.get(_entry(line), 0) <= index for line in entries):
            break
        if entries:
            stop = index + 1
    story.left_out.add("the table of contents", " ".join(block.text for block in body[start:stop]))
    return body[:start] + body[stop:]


def _is_contents_heading(block: Block) -> bool:
    return bool(_CONTENTS.fullmatch(with_plain_spaces(block.text.partition("\n")[0])))


def _entry(line: str) -> str:
    """The words of a heading, which its entry in the contents has too."""
    return " ".join(re.findall(r"[^\W\d_]+", line.casefold()))
