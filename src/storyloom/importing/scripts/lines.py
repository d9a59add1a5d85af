"""Reads a typed script as lines, without its title page, notes, and the marks of printed pages."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from storyloom.errors import StoryloomError
from storyloom.importing.documents.blocks import PAGE_BREAK
from storyloom.importing.scripts.elements import (
    OUTLINE,
    PAGE_MARKS,
    TITLE_PAGE,
    Element,
    is_credit,
    is_omitted,
    is_transition,
    left_out,
    title_page,
)
from storyloom.story.readers.document import error_on_line
from storyloom.story.readers.other_kinds import COMIC_PAGE, COMIC_PANEL, NUMBERED_PANEL, is_heading
from storyloom.story.styled_text import styled
from storyloom.story.text import MAX_LENGTH, on_one_line, with_plain_spaces

_LONGEST_TITLE_PAGE = 25
_RIGHT_MARGIN = 40
_KEY = re.compile(r"(\w[\w ]{0,30}):(?!//)")
_KEYS_FOR_TITLE = ("title", "titre", "titel", "título", "titolo", "tytuł", "название")
_KEYS_FOR_AUTHOR = (
    *("author", "authors", "writer", "written by"),
    *("auteur", "auteurs", "autor", "autora", "autorin", "autore", "автор"),
)
_TITLE_KEYS = {
    *_KEYS_FOR_TITLE,
    *_KEYS_FOR_AUTHOR,
    *("credit", "source", "draft", "draft date", "date"),
    *("contact", "contact info", "note", "notes", "copyright", "revision"),
}
_NOTE = re.compile(r"\[\[((?:(?!\n\n|\[\[|\]\]).)*)\]\]", re.DOTALL)
_REMOVED = "\0"
_CONTINUED = re.compile(
    r"\((?i:more|continued|cont['\u2019]?d)\)"
    r"|(?:\w{1,5} +)?CONTINUED(?::(?: +\(\d+\))?(?: +\w{1,5}\.?)?| +\(\d+\))?"
)
_PAGE_NUMBER = re.compile(r"(?:.{0,80}\S {5,})?\d{1,3}[A-Z]?\.|(?i:page|p\.) \d+(?: of \d+)?\.?")
_REVISION_MARK = re.compile(r"(?<=   )\*$")


@dataclass(frozen=True)
class Line:
    typed: str
    """With its marks of emphasis, and without its indent."""
    plain: str
    indent: int = 0
    is_after_gap: bool = False
    """Whether an empty line comes before it."""
    starts_page: bool = False


def script_lines(file: Path, text: str) -> tuple[list[Element], list[Line]]:
    """Returns the title page and what is left out, and then the lines of the script itself."""
    for number, line in enumerate(text.split("\n"), 1):
        if len(line) > MAX_LENGTH:
            raise error_on_line(file, number, f"this line has over {MAX_LENGTH} characters.")
    elements: list[Element] = []
    lines = _lines(_without_notes(file, text, elements))
    start = _read_keys(lines, elements) or _read_title_page(lines, elements)
    return elements, _without_page_marks(lines[start:], elements)


def _without_notes(file: Path, text: str, elements: list[Element]) -> str:
    """Removes cut text, which is between /* and */, and notes, which are between [[ and ]]."""

    def without_cut(cut: re.Match[str]) -> str:
        if not cut[2]:
            raise StoryloomError(f"{file} has a /* with no */, which would hide the rest of it.")
        elements.append(left_out("cut text", cut[1]))
        return _REMOVED

    text = re.sub(r"(?s)/\*(.*?)(\*/|\Z)", without_cut, text)
    elements += [left_out(OUTLINE, note) for note in _NOTE.findall(text)]
    return _NOTE.sub(_REMOVED, text)


def _lines(text: str) -> list[Line]:
    lines = []
    is_after_gap = True
    starts_page = False
    for on_page in text.replace(PAGE_BREAK, f"\n{PAGE_BREAK}").split("\n"):
        whole = on_page.removeprefix(PAGE_BREAK)
        starts_page = starts_page or on_page.startswith(PAGE_BREAK)
        spaced = whole.replace(_REMOVED, "").expandtabs(5).rstrip()
        typed = _REVISION_MARK.sub("", spaced).strip()
        if typed:
            indent = len(spaced) - len(spaced.lstrip())
            plain = with_plain_spaces(styled(typed).text)
            lines.append(Line(typed, plain, indent, is_after_gap, starts_page))
            is_after_gap = False
            starts_page = typed.startswith("===")  # Fountain's page break
        # In Fountain, a line of two spaces keeps a speech going.
        elif whole != "  " and _REMOVED not in whole:
            is_after_gap = True
    return lines


def opens_the_script(text: str) -> bool:
    if COMIC_PAGE.fullmatch(text) or COMIC_PANEL.match(text) or NUMBERED_PANEL.match(text):
        return True
    is_forced_heading = text.startswith(".") and text[1:2].isalnum()
    return is_forced_heading or is_heading(text) or is_omitted(text) or is_transition(text)


def _key(line: Line) -> str:
    key = _KEY.match(line.plain)
    return key[1].strip().lower() if key else ""


def _read_keys(lines: list[Line], elements: list[Element]) -> int:
    """Reads a title page of `Key: value` lines, and returns how many lines it has."""
    entries: list[tuple[str, list[str]]] = []
    count = 0
    for line in lines:
        key = _key(line)
        is_known = key in _TITLE_KEYS
        # `TITLE:` in capitals further down is a title on the screen.
        if opens_the_script(line.plain) and not (is_known and not (entries and line.is_after_gap)):
            break
        if entries and line.is_after_gap and not is_known and not _has_more_keys(lines, count):
            break
        if key and (is_known or line.indent < 3 or not entries):
            entries.append((key, [styled(line.typed).text.partition(":")[2]]))
        elif entries:
            entries[-1][1].append(styled(line.typed).text)
        else:
            break
        count += 1
    has_known_key = any(key in _TITLE_KEYS for key, _ in entries)
    if not has_known_key and (count == len(lines) or not _are_all_keys(lines[:count])):
        return 0
    for key, values in entries:
        value = on_one_line(" ".join(values))
        if key in _KEYS_FOR_TITLE:
            elements.append(Element("title", value))
        elif key in _KEYS_FOR_AUTHOR:
            elements.append(Element("author", value))
        else:
            elements.append(left_out(TITLE_PAGE, value))
    return count


def _are_all_keys(lines: list[Line]) -> bool:
    """In capitals, as in `OVER BLACK:` or `MARA: Hello`, the words are the script's own."""
    keys = [line.plain.partition(":")[0] for line in lines if _key(line)]
    has_only_entries = all(_key(line) or line.indent >= 3 for line in lines)
    return has_only_entries and not all(key.isupper() for key in keys)


def _has_more_keys(lines: list[Line], start: int) -> bool:
    """Whether a known key follows, with only keys and indented values before it."""
    for line in lines[start : start + _LONGEST_TITLE_PAGE]:
        if opens_the_script(line.plain) or not (_key(line) or line.indent >= 3):
            return False
        if _key(line) in _TITLE_KEYS:
            return True
    return False


def _read_title_page(lines: list[Line], elements: list[Element]) -> int:
    """Reads a title page as it is printed, which is known by its page break or its byline."""
    opening = lines[:_LONGEST_TITLE_PAGE]
    count = next((index for index, line in enumerate(opening) if opens_the_script(line.plain)), 0)
    page_starts = [index for index in range(1, count + 1) if opening[index].starts_page]
    if page_starts:
        count = page_starts[-1]
    page = [styled(line.typed).text.strip("#>=< ") for line in opening[:count]]
    if not page_starts and not any(map(is_credit, page[1:6])):
        return 0
    elements += title_page([line for line in page if line])
    return count


def _without_page_marks(lines: list[Line], elements: list[Element]) -> list[Line]:
    kept: list[Line] = []
    is_after_gap = False
    is_speech_cut = False
    for line in lines:
        is_after_gap = is_after_gap or line.is_after_gap
        is_far_right = line.indent >= _RIGHT_MARGIN
        is_number = _PAGE_NUMBER.fullmatch(line.plain) or (is_far_right and line.plain.isdigit())
        # Right under a speaker, `12.` is a speech.
        is_spoken = bool(kept) and kept[-1].plain.isupper() and not (is_after_gap or is_far_right)
        is_in_sentence = not is_after_gap and bool(kept) and kept[-1].plain[-1].islower()
        is_apart = is_far_right or is_speech_cut or not is_in_sentence
        is_page_number = is_number and is_apart and not is_spoken
        is_page_mark = _CONTINUED.fullmatch(line.plain) or is_page_number
        if is_page_mark and not (is_heading(line.plain) or COMIC_PAGE.fullmatch(line.plain)):
            elements.append(left_out(PAGE_MARKS, line.plain))
            is_speech_cut = is_speech_cut or line.plain.upper() == "(MORE)"
            continue
        # The next page repeats the speaker of a speech that it goes on with.
        if not (is_speech_cut and "(CONT" in line.plain.upper()):
            kept.append(replace(line, is_after_gap=is_after_gap))
        is_after_gap = False
        is_speech_cut = False
    return kept
