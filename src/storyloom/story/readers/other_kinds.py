"""Tells a plain text story from the kinds of file that must be imported first."""

import csv
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from shlex import quote

from storyloom.errors import StoryloomError, excerpt, warn
from storyloom.story.problems import StoryProblem
from storyloom.story.readers.columns import (
    HEADER_ROWS,
    best_separator,
    column_role,
    find_header,
    table_rows,
)
from storyloom.story.text import on_one_line, with_plain_spaces

KINDS = {
    "prose": "a manuscript",
    "screenplay": "a screenplay",
    "comic": "a comic script",
    "shots": "a shot list",
    "prompts": "a list of A1111 prompts",
    "brackets": "a StoryDiffusion story",
}
BINARY_KINDS = {".docx": "prose", ".odt": "prose", ".xlsx": "shots", ".png": "prompts"}

INSIDE = ("INT", "I/E", "INNEN", "BINNEN", "WN", "ИНТ", "ІНТ")  # noqa: RUF001
"""How the headings of scenes indoors begin."""
_SIDE = (
    r"(?:INT|EXT|EST|I/E|(?-i:INTERIOR|EXTERIOR|INT[EÉ]RIEUR|EXT[EÉ]RIEUR|INTERNO|ESTERNO"
    r"|INNEN|AUSSEN|AUßEN|BINNEN|BUITEN|WNĘTRZE|PLENER)|ИНТ|НАТ|ЭКСТ|ІНТ|ЕКСТ)"  # noqa: RUF001
)
HEADING = re.compile(
    r"(?:(?:(?!page|panel)[^\W\d_]{2,10}\.? )?"  # a word for a scene, in any language
    r"(?P<number>[A-Z]?\d{1,4}(?:[.-]\d{1,3})?[A-Z]{0,2})[.):]? +(?:[-\u2013\u2014] )?)?"
    rf"(?P<side>{_SIDE}(?:\.? ?/ ?{_SIDE})?)[.: ]",
    re.IGNORECASE,
)
_UNITS = "one|two|three|four|five|six|seven|eight|nine"
_COUNT = (
    rf"(?P<count>\d{{1,3}}(?:\.\d\d?)?|(?:twenty|thirty|forty)(?:[- ](?:{_UNITS}))?|{_UNITS}|ten"
    r"|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen)\b"
)
COMIC_PAGE = re.compile(
    rf"[#* ]*pages? {_COUNT}(?: ?(?:-|\u2013|&|and) ?\w+)?[.:* ]*"
    r"(?:[(\[:,\u2013\u2014-].{0,60}|\w+ panels?\W*)?",
    re.IGNORECASE,
)
COMIC_PANEL = re.compile(
    rf"[#* ]*(?:page (?P<page>\d{{1,3}})[,.: -]+)?panel #?{_COUNT}[.:*) \u2013\u2014-]*",
    re.IGNORECASE,
)
NUMBERED_PANEL = re.compile(r"[#* ]*(?P<page>\d{1,3})\.\d\d?[.:*)]*(?: [ \u2013\u2014-]*|$)")
"""The number of a page and of a panel on it, such as `3.2`."""
_BALLOON = re.compile(r"(?:\d\d?[.)]? )?\**(?P<speaker>[^:()]{1,30})(?:\([^()]*\))?\**:\** +\S")
BYLINE = re.compile(
    r"[*_#\s]{0,9}(?i:(?:(?:written|story|words)(?: (?:and|&) \w+)? )?by:?|authors?:)"
    r"[*_]{0,3} +(\S.{0,80})"
)
_BYLINE_IN_OTHER_LANGUAGES = re.compile(r"(?:von|par|por|door|av) (\S{1,30} \S.{0,50})")
_IN_NAMES = (
    "and",
    "al",
    "bin",
    "da",
    "de",
    "del",
    "der",
    "di",
    "du",
    "la",
    "le",
    "van",
    "von",
    "y",
)
_CHARACTER_LABEL = re.compile(r"(?i)[*\s]*characters?[*\s]*:")
_TITLE_OR_STYLE = re.compile(r"(?i)#|\**(?:title|style)s?\**\s*:")
_NAME_IN_BRACKETS = re.compile(r"\[([^][:]{1,40})\] *\S")
_WEB_UI = re.compile(r"--(?:negative_)?prompt\b|Negative prompt:|Steps: \d+, ")
_SENTENCE_END = re.compile(
    r"[.!?\u2026\u3002\uff01\uff1f\u061f\u0964][\"'\u201d\u2019\u00bb\u300d*_]*$"
)
_NARRATION = re.compile(r"\b(?:once upon|was|were|had|lived|said|asked|went|came|woke)\b", re.I)
_REPORTED_SPEECH = re.compile(
    r"[,.!?][\"'\u201d\u2019] (?:\w+ ){0,2}(?:said|asked|cried|replied)\b"
)
_PAGE = re.compile(r"[#*\[\s]{0,9}(?:chapter|page|spread) \w{1,12}[]*.:\s]{0,9}", re.IGNORECASE)


def kind_of(path: Path, text: str) -> str | None:
    """Returns one of `KINDS`, or None if the text may be a plain story."""
    text = with_plain_spaces(text)
    lines = [line[:5000] for line in _first_lines(text)]
    if not lines:
        return None
    if _CHARACTER_LABEL.match(lines[0]):
        return None
    if _is_table(path, text, lines[0]):
        return "shots"
    if lines[0].startswith(("<?xml", "<FinalDraft")):
        return "screenplay"
    if _is_comic(lines) or _has_numbered_panels(lines):
        return "comic"
    if _is_screenplay(path, lines):
        return "screenplay"
    if any(_WEB_UI.match(line) for line in lines):
        return "prompts"
    names = [found[1] for found in map(_NAME_IN_BRACKETS.match, lines) if found]
    if lines[0].startswith("[") and ("NC" in names or len(set(names)) < len(names)):
        return "brackets"
    return "prose" if _is_prose(lines) else None


def refuse_other_kinds(path: Path, text: str) -> None:
    kind = kind_of(path, text)
    if kind:
        advice = ""
        if path.suffix.lower() in (".txt", ".md", ""):
            advice = ' If it is a plain text story, start it with "Character:".'
        raise needs_import(path, kind, advice)
    lines = _first_lines(with_plain_spaces(text))
    opening = _opening(lines)
    if _is_mostly_sentences(lines[1:]) and not _may_describe(opening):
        warn(
            f"{excerpt(opening)} is read as the character, and each later line as a prompt.",
            StoryProblem.MAY_NEED_IMPORT,
            quoted_file=quote(str(path)),
        )


def needs_import(path: Path, kind: str, advice: str = "") -> StoryloomError:
    sentence = f"{path} looks like {KINDS[kind]}, not a story file, so it must be imported."
    return StoryloomError(
        sentence + advice, StoryProblem.NEEDS_IMPORT, quoted_file=quote(str(path))
    )


def _first_lines(text: str) -> list[str]:
    return [line.strip() for line in text[:50_000].splitlines() if line.strip()]


def _is_table(path: Path, text: str, first_line: str) -> bool:
    known, separator = best_separator(text)
    if path.suffix.lower() not in (".csv", ".tsv"):
        if known < 2:
            return False
        # A prompt's tags may include `character` and `illustration`, but it has no columns.
        rows = list(islice(table_rows(text[:50_000], separator), HEADER_ROWS))
        header, *body = filter(any, rows[find_header(rows)[1] :])
        has_phrase = any(re.match(r"(?i)an? |\d", cell) for cell in header)
        return not has_phrase and any(len(row) == len(header) for row in body[:2])
    if known >= 2:
        return True
    with suppress(csv.Error):
        for separator in ",;\t":
            if all(len(row) > 1 for row in islice(filter(any, table_rows(text, separator)), 20)):
                return True
    return column_role(first_line) == "prompt"


def is_heading(line: str) -> bool:
    """Whether a line begins as a scene heading does. Only INT and EXT may be in lower case."""
    prefix = HEADING.match(with_plain_spaces(line))
    if not prefix:
        return False
    is_usual = prefix["side"].upper().startswith(("INT", "EXT", "I/E"))
    return prefix["side"].replace("ß", "").isupper() or is_usual


def _is_comic(lines: list[str]) -> bool:
    """A plain story may number its prompts as panels, but it has no pages and nobody speaks."""
    panels = [bool(COMIC_PANEL.match(line)) for line in lines]
    if sum(panels) <= sum(map(is_heading, lines)) / 2:
        return False
    has_pages = any(COMIC_PAGE.fullmatch(line) for line in lines)
    return has_pages or panels[0] or not all(panels[panels.index(True) :])


def _has_numbered_panels(lines: list[str]) -> bool:
    """Prompts, sections and scenes may be numbered `1.1` too, but they have no balloons."""
    unnumbered = [line for line in lines if not NUMBERED_PANEL.match(line)]
    if len(lines) - len(unnumbered) < 2 or any(map(is_heading, unnumbered)):
        return False
    if any(map(is_heading, lines)) and not any(map(COMIC_PAGE.fullmatch, lines)):
        return False
    balloons = map(_BALLOON.match, unnumbered)
    return any(balloon and balloon["speaker"].isupper() for balloon in balloons)


def _is_screenplay(path: Path, lines: list[str]) -> bool:
    if path.suffix.lower() in (".fountain", ".spmd"):
        return True
    if lines[0].startswith(("a ", "an ")):
        return False
    prefixes = (HEADING.match(line.lstrip("*_")) for line in lines)
    headings = [bool(prefix and prefix["side"][:2].isupper()) for prefix in prefixes]
    # A plain story may use headings as its prompts, but then it has nothing between them.
    return any(headings) and (headings[0] or not all(headings[headings.index(True) :]))


def _is_prose(lines: list[str]) -> bool:
    """A plain story begins with a description, and a manuscript with a title or a sentence."""
    if any(_CHARACTER_LABEL.match(line) for line in lines[:4]):
        return False
    opening = _opening(lines)
    if opening[:1].islower() and not author_in(opening):
        return False
    if any(map(author_in, lines[:4])):
        return True
    main_clause = re.split(r"\b(?:who|that|which|whose)\b", opening)[0]
    if _NARRATION.search(main_clause) and (_SENTENCE_END.search(opening) or len(opening) > 50):
        return True
    if _may_describe(opening) and not opening.istitle():
        return False
    rest = [line for line in lines[1:] if not _PAGE.fullmatch(line) and re.search(r"\w", line)]
    text = " ".join(rest)
    is_told = _REPORTED_SPEECH.search(text) or re.search("(?i)once upon a time", text)
    return bool(is_told or (len(_NARRATION.findall(text)) > 1 and _is_mostly_sentences(rest)))


def _opening(lines: list[str]) -> str:
    """The line that would be taken for the character."""
    for line in lines:
        if not (_TITLE_OR_STYLE.match(line) or _PAGE.fullmatch(line)):
            return line.lstrip("-*\u2022 \t")
    return ""


def author_in(line: str) -> str | None:
    """Returns the name in `by Ann Lee` or `Author: Ann Lee`, but nothing for `By the Sea`."""
    plain = with_plain_spaces(line)
    byline = BYLINE.fullmatch(plain) or _BYLINE_IN_OTHER_LANGUAGES.fullmatch(plain)
    if not byline:
        return None
    words = byline[1].split()
    is_name = not words[0].islower() and words[0] not in ("The", "A", "An")
    is_phrase = any(word.islower() and word not in _IN_NAMES for word in words)
    return on_one_line(line[byline.start(1) :]) if is_name and not is_phrase else None


def _may_describe(line: str) -> bool:
    return line[:1].islower() or bool(re.match(r"(?i)an? |\**characters?\b|[^.!?]*, an? ", line))


def _is_mostly_sentences(lines: list[str]) -> bool:
    worded = [line for line in lines if re.search(r"\w", line) and not _PAGE.fullmatch(line)]
    return 2 * sum(bool(_SENTENCE_END.search(line[-12:])) for line in worded) > len(worded)
