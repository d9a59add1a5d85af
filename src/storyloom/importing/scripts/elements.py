"""The elements of a script, which every kind of script file is read as."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from storyloom.story.readers.other_kinds import BYLINE, is_heading
from storyloom.story.styled_text import StyledText
from storyloom.story.text import on_one_line, single_spaced, with_plain_spaces

ElementKind = Literal[
    "title",
    "author",
    "heading",
    "shot",
    "action",
    "character",
    "parenthetical",
    "dialogue",
    "note",
    "left out",
]
TITLE_PAGE = "the rest of the title page"
OUTLINE = "outlines, synopses and notes"
PAGE_MARKS = "page numbers, MORE and CONTINUED"

_STYLES: dict[str, ElementKind] = {
    **dict.fromkeys(("sceneheading", "sceneheader", "slugline", "slug"), "heading"),
    **dict.fromkeys(("action", "sceneaction", "scenedescription"), "action"),
    **dict.fromkeys(("character", "charactername", "charactercue", "speaker"), "character"),
    **dict.fromkeys(("parenthetical", "parenthesis", "wryly"), "parenthetical"),
    **dict.fromkeys(("dialogue", "dialog", "lyrics"), "dialogue"),
    **dict.fromkeys(("transition", "newact", "endofact", "actbreak"), "note"),
    "shot": "shot",
}
_OUTLINE_STYLE = re.compile(r"outline.*|summary|synopsis|(?:script)?notes?|castlist|sequence|beat")
_TRANSITION = re.compile(
    r"(?:FADE (?:IN|OUT|UP|TO)|(?:CUT|DISSOLVE|WIPE|SMASH|BACK) TO|(?:SMASH|MATCH|JUMP) CUT"
    r"|END OF|BLACKOUT|INTERCUT|TITLE (?:OVER|CARD|SEQUENCE))\b[^a-z]*"
    r"|(?:(?:THE )?END|END (?:MONTAGE|FLASHBACK|CREDITS)|CUT|DISSOLVE|TITLES?)[.:]?"
    r"|[A-Z ]+ TO:|(?:SUPER(?:IMPOSED?)?|TITLE(?: CARD| OVER)?|CHYRON|SUBTITLE) ?[:\u2013-].*"
)
_SCENE_NUMBER = r"#?[A-Z]?\d[\w.]{0,6}#?"
_SCENE_NUMBERS = rf"{_SCENE_NUMBER}(?:(?: ?[-\u2013,&] ?| (?:THRU|TO|AND) ){_SCENE_NUMBER}){{0,9}}"
_OMITTED = rf"[(\[]?OMIT(?:TED)?[)\]]?\.?(?: +{_SCENE_NUMBERS})?"
_OMITTED_SCENE = re.compile(rf"(?:SCENES? )?(?:{_SCENE_NUMBERS}[:)]? +(?:- )?)?{_OMITTED}")
_OMITTED_AFTER_HEADING = re.compile(rf" {_OMITTED}$")
_CREDIT = re.compile(
    r"(?i)(?:[\w-]+ ){0,4}(?:screenplay|teleplay|script|play|film|written|adapted|created) by:?"
    r"(?: +(\S.{0,80}))?"
)


class Element(NamedTuple):
    kind: ElementKind
    text: str
    """Its plain words."""
    markdown: str = ""
    """Its words with their emphasis, for printing."""
    label: str = ""
    """A heading's scene number, or what sort of text is left out."""


def element_of(kind: ElementKind, words: StyledText, label: str = "") -> Element:
    is_printed_as_typed = kind in ("title", "author", "dialogue")
    text = on_one_line(words.text) if is_printed_as_typed else single_spaced(words.text)
    return Element(kind, text, on_one_line(words.strip().as_markdown()), label)


def left_out(what: str, text: str) -> Element:
    return Element("left out", text, label=what)


def kind_of_style(style_name: str) -> ElementKind | None:
    """Reads the name of a paragraph's type in Final Draft, or of its style in a word processor."""
    name = re.sub(r"[\W_]|^screenplay", "", style_name.lower())
    return "left out" if _OUTLINE_STYLE.fullmatch(name) else _STYLES.get(name)


def is_transition(text: str) -> bool:
    """Words that are laid over the picture, such as a SUPER, count too."""
    return bool(_TRANSITION.fullmatch(text))


def is_omitted(text: str) -> bool:
    """Whether it keeps the place of a scene that was cut, as `12 OMITTED 12` does."""
    if is_heading(text):
        return bool(_OMITTED_AFTER_HEADING.search(text))
    return bool(_OMITTED_SCENE.fullmatch(text))


def is_credit(line: str) -> bool:
    """Whether it names the author, or is the `by` above the name."""
    plain = with_plain_spaces(line)
    return bool(BYLINE.fullmatch(f"{plain} .") or _CREDIT.fullmatch(plain))


def _author_in(typed: str) -> str:
    plain = with_plain_spaces(typed)
    credit = BYLINE.fullmatch(plain) or _CREDIT.fullmatch(plain)
    return on_one_line(typed[credit.start(1) :]) if credit and credit[1] else ""


def title_page(lines: Sequence[str]) -> Iterator[Element]:
    """Reads a title page that has no keys: the title comes first, and the author after `by`."""
    rest = list(lines[1:])
    if lines:
        yield Element("title", on_one_line(lines[0]))
    for index, (line, following) in enumerate(pairwise([*rest, ""])):
        line_count = 1 if _author_in(line) else 2
        author = _author_in(" ".join([line, following][:line_count]))
        if author and is_credit(line):
            yield Element("author", author)
            del rest[index : index + line_count]
            break
    yield left_out(TITLE_PAGE, " ".join(rest))
