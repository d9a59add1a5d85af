"""Reads a comic script, in which each panel is a scene."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from storyloom.importing.documents.blocks import Block
from storyloom.importing.imported import Imported
from storyloom.importing.scripts.elements import element_of
from storyloom.importing.scripts.framing import is_camera_line
from storyloom.importing.scripts.headings import Heading
from storyloom.importing.scripts.lines import Line, script_lines
from storyloom.importing.scripts.scenes import add_shots, story_with_head
from storyloom.importing.scripts.shots import Shot, Spoken, cue_parts
from storyloom.importing.scripts.typed import document_lines
from storyloom.story.readers.other_kinds import COMIC_PAGE, COMIC_PANEL, NUMBERED_PANEL, is_heading
from storyloom.story.styled_text import styled
from storyloom.story.text import with_plain_spaces

_LABEL = re.compile(
    r"(?:\d{1,2}[.)]? +)?(?P<label>[^\W\d][\w .'\u2019#/&-]{0,30}?(?: ?\([^()]{1,80}\))*)"
    r"(?::(?: +|$)|$)"
)
_CAPTION = re.compile(r"(?i)(?:\w+ )?(?:caption|cap|narration|narrator)(?:/.*| box| \d+)?")
_NOTE = re.compile(r"(?i)sfx|fx|sound(?: effects?)?|(?:\w+ )?notes?|title|credits|sign")
_NO_WORDS = re.compile(r"(?i)\(?(?:no (?:copy|dialogue|text)|silent(?: panel)?|(?:the )?end)\.?\)?")


@dataclass
class _Panel:
    shot: Shot
    lines: list[Line]
    is_whole_page: bool = False
    """Whether it is a page that has no panels."""


def read_comic(file: Path, text: str, blocks: list[Block] | None) -> Imported:
    if blocks is not None:
        text = "\n".join(line for block in blocks for line in document_lines(block))
    elements, lines = script_lines(file, text)
    story = story_with_head(elements)
    panels = _panels(lines, story)
    # Where the speakers are in capitals, `Background: trees` is part of the picture.
    capitals_only = any(_label(line, capitals_only=True) for line in lines if _is_in_a_panel(line))
    for panel in panels:
        _fill(panel, capitals_only)
    story.guesses.append("Each panel is a scene, with its captions and speeches.")
    add_shots(story, [panel.shot for panel in panels])
    return story


def _is_in_a_panel(line: Line) -> bool:
    return not (COMIC_PANEL.match(line.plain) or COMIC_PAGE.fullmatch(line.plain))


def _panels(lines: list[Line], story: Imported) -> list[_Panel]:
    panels: list[_Panel] = []
    page = Heading()
    page_number = 0
    # Where panels are called panels, `1.2` is the number of a balloon.
    has_named_panels = any(COMIC_PANEL.match(line.plain) for line in lines)
    panel_label = COMIC_PANEL if has_named_panels else NUMBERED_PANEL
    for line in lines:
        label = panel_label.match(line.plain)
        if label:
            if label["page"] and int(label["page"]) != page_number:
                page_number = int(label["page"])
                page = Heading(f"Page {page_number}", str(page_number))
            shot = Shot(page)
            if panels and panels[-1].is_whole_page and panels[-1].shot.heading is page:
                shot.notes = [remark.plain for remark in panels.pop().lines]
            panels.append(_Panel(shot, [_after(line, label.end())]))
        elif COMIC_PAGE.fullmatch(line.plain):
            digits = re.search(r"(?i)pages? (\d+)", line.plain)
            page_number = int(digits[1]) if digits else page_number + 1
            page = Heading(line.plain.strip("# "), str(page_number))
            panels.append(_Panel(Shot(page), [], is_whole_page=True))
        elif panels:
            panels[-1].lines.append(line)
        elif line is lines[0] and "title" not in story.head:
            story.head["title"] = line.plain.strip("# ")
        else:
            story.left_out.add("text before the first page", line.plain)
    return panels


def _after(line: Line, count: int) -> Line:
    """Returns a line without its first `count` characters, whose emphasis goes with them."""
    rest = element_of("dialogue", styled(line.typed)[count:])
    return replace(line, typed=rest.markdown, plain=with_plain_spaces(rest.text))


def _label(line: Line, capitals_only: bool) -> re.Match[str] | None:
    """Finds who speaks, or a word such as CAPTION, at the start of a line."""
    label = _LABEL.match(line.plain)
    if not label or _NO_WORDS.fullmatch(line.plain) or is_heading(line.plain):
        return None
    name = cue_parts(label["label"])[0]
    has_colon = ":" in label[0]
    if is_camera_line(name) or len(name.split()) > 3 or (name.endswith(".") and not has_colon):
        return None
    is_name = name.isupper() or (has_colon and name.istitle() and not capitals_only)
    return label if is_name else None


def _fill(panel: _Panel, capitals_only: bool) -> None:
    passages: list[tuple[str, list[str]]] = [("", [])]
    for index, line in enumerate(panel.lines):
        label, words = passages[-1]
        is_on_the_panel_s_line = index == 0 and not panel.is_whole_page
        new_label = None if is_on_the_panel_s_line else _label(line, capitals_only)
        is_awaited = bool(label) and not any(words)
        if _NO_WORDS.fullmatch(line.plain):
            panel.shot.notes.append(line.plain)
        elif is_awaited and line.plain.startswith("(") and line.plain.endswith(")"):
            passages[-1] = (f"{label} {line.plain}", words)
        elif new_label and not (is_awaited and ":" not in new_label[0]):
            passages.append((new_label["label"], [_after(line, new_label.end()).typed]))
        elif is_awaited or not line.is_after_gap:
            words.append(line.typed)
        else:
            passages.append(("", [line.typed]))
    for label, words in passages:
        _add_passage(panel.shot, label, " ".join(words).strip())


def _add_passage(shot: Shot, label: str, typed: str) -> None:
    name, direction = cue_parts(label)
    if not label or not typed:
        action = element_of("action", styled(typed or label))
        if action.text:
            shot.action.append(action)
            shot.shown.append(action.text)
        return
    words = element_of("dialogue", styled(typed))
    if _CAPTION.fullmatch(name):
        shot.captions.append(words)
    elif _NOTE.fullmatch(name):
        shot.notes.append(f"{label}: {words.text}")
    else:
        shot.speeches.append(Spoken(name, direction.replace("(OP)", "(off)"), words))
