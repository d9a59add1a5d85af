"""Divides a screenplay into shots: one for each paragraph of action, with the dialogue after it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from storyloom.errors import StoryloomError
from storyloom.importing.characters import as_name
from storyloom.importing.left_out import LeftOut
from storyloom.importing.scripts.elements import Element, is_omitted, is_transition
from storyloom.importing.scripts.framing import framing_of, is_camera_line
from storyloom.importing.scripts.headings import Heading, heading_of
from storyloom.story.dialogue import MAX_SPEECHES
from storyloom.story.readers.other_kinds import is_heading
from storyloom.story.text import MAX_LENGTH, MAX_SCENES

_SPEECHES_IN_A_SHOT = 4
_BEAT = re.compile(
    r"\(?(?:then,? )?(?:an? |another )?(?:(?:long|short|brief|awkward|tense),? ){0,2}"
    r"(?:beat|pause|silence)(?:[.,] then)?[.:,\u2026 -]*\)?",
    re.IGNORECASE,
)
_CONTINUED = re.compile(r"(?i)[ ,;/]*\b(?:cont['\u2019]?d|continued|continuing|cont)\b\.?")
_OVER_THE_PICTURE = ("SUPER", "TITLE", "CHYRON", "SUBTITLE")


@dataclass
class Spoken:
    name: str
    """The speaker, as the script spells it here."""
    direction: str
    """Any brackets after the name, such as `(V.O.) (quietly)`."""
    words: Element


@dataclass
class Shot:
    heading: Heading
    action: list[Element] = field(default_factory=list)
    """Its paragraphs, all of which are printed."""
    shown: list[str] = field(default_factory=list)
    """The words of those that make its picture."""
    speeches: list[Spoken] = field(default_factory=list)
    captions: list[Element] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def cue_parts(cue: str) -> tuple[str, str]:
    """Returns `MARA` and `(V.O.)` for `MARA (V.O.) (CONT'D)`."""
    name, bracket, rest = cue.rstrip("^ ").partition("(")
    direction = _CONTINUED.sub("", bracket + rest).replace("()", "")
    return name.strip(" :"), direction.strip()


def shots_of(elements: Iterable[Element], left_out: LeftOut) -> list[Shot]:
    divider = _Divider(left_out)
    for element in elements:
        divider.add(element)
    divider.end_scene()
    return divider.shots


def one_for_each_heading(shots: list[Shot]) -> list[Shot]:
    merged: list[Shot] = []
    for shot in shots:
        if merged and merged[-1].heading is shot.heading and _fit_together(merged[-1], shot):
            merged[-1].action += shot.action
            merged[-1].speeches += shot.speeches
            merged[-1].notes += shot.notes
        else:
            merged.append(shot)
    return merged


def _fit_together(first: Shot, second: Shot) -> bool:
    texts = [paragraph.markdown for paragraph in (*first.action, *second.action)]
    length = len("\n\n".join([*texts, *first.notes, *second.notes]))
    return length <= MAX_LENGTH and len(first.speeches) + len(second.speeches) <= MAX_SPEECHES


class _Divider:
    def __init__(self, left_out: LeftOut) -> None:
        self.shots: list[Shot] = []
        self._left_out = left_out
        self._heading = Heading()
        self._heading_count = 0
        self._headings_with_shots = 0
        self._next = Shot(self._heading)
        """What is waiting for the next shot: a line for the camera, a beat or a note."""
        self._speaker = ""
        self._extension = ""
        self._directions: list[str] = []

    def add(self, element: Element) -> None:
        kind = element.kind
        if kind not in ("dialogue", "parenthetical"):
            self._end_speech()
        if kind == "character":
            self._speaker, self._extension = cue_parts(element.text)
        elif kind == "parenthetical":
            self._directions.append(f"({element.text.strip('()')})")
        elif kind == "dialogue":
            self._add_speech(element)
        elif is_omitted(element.text.upper() if kind == "heading" else element.text):
            self._omit_scene(element)
        elif kind == "note" or is_transition(element.text):
            self._add_note(element.text)
        elif kind == "heading" and (is_heading(element.text) or not is_camera_line(element.text)):
            self._add_heading(element)
        else:
            self._add_action(element)

    def end_scene(self) -> None:
        self._end_speech()
        has_picture = self._heading.place or self._heading.subject
        if self._next.shown or (has_picture and not self._current()):
            self._start()
        self._keep_beats()

    def _current(self) -> Shot | None:
        if self.shots and self.shots[-1].heading is self._heading:
            return self.shots[-1]
        return None

    def _start(self) -> Shot:
        if not self._current():
            self._headings_with_shots += 1
        if self._headings_with_shots > MAX_SCENES:
            raise StoryloomError(
                f"A story needs from 1 to {MAX_SCENES} shots, and this has more headings than that."
            )
        shot = self._next
        shot.heading = self._heading
        self.shots.append(shot)
        self._next = Shot(self._heading)
        return shot

    def _keep_beats(self) -> None:
        """A beat that no action follows is printed with the shot that it is in."""
        current = self._current()
        if current:
            current.action += self._next.action
            self._next.action = []

    def _add_heading(self, element: Element) -> None:
        self.end_scene()
        self._heading_count += 1
        self._heading = heading_of(element.text, element.label, self._heading_count, self._heading)
        self._speaker = ""
        self._extension = ""

    def _omit_scene(self, element: Element) -> None:
        text = element.text
        is_under_its_heading = element.kind != "heading" and not self._current()
        if is_under_its_heading and not self._next.shown:
            text = f"{self._heading.text} {text}"
            self._heading = Heading(number=self._heading.number)
        else:
            self._heading_count += 1
        self._left_out.add("omitted scenes", text)

    def _add_note(self, text: str) -> None:
        current = self._current()
        is_opening = not self.shots and not self._heading.text
        if current:
            current.notes.append(text)
        elif is_opening and is_transition(text) and not text.startswith(_OVER_THE_PICTURE):
            # A note is printed under its shot, where FADE IN would follow the heading.
            self._left_out.add("the opening transition", text)
        else:
            self._next.notes.append(text)

    def _add_action(self, element: Element) -> None:
        if _BEAT.fullmatch(element.text):
            self._next.action.append(element)
            return
        framing = framing_of(element.text)
        has_subject = bool(self._next.shown and framing_of(self._next.shown[-1]).seen)
        if has_subject and (framing.terms or element.kind != "action"):
            self._start()
        self._next.action.append(element)
        self._next.shown.append(element.text)
        # A line such as `INSERT - THE PASSPORT` is the title of the action that follows it.
        is_title = framing.terms and (element.text.isupper() or not framing.seen)
        is_finished = framing.seen.endswith((".", "!", "?"))
        if is_finished or not (is_title or (element.kind != "action" and element.text.isupper())):
            self._start()

    def _add_speech(self, element: Element) -> None:
        bracketed = re.match(r"(\([^()]{1,100}\))\s(.+)", element.text)
        if bracketed and element.markdown.startswith(bracketed[1]):
            self._directions.append(bracketed[1])
            markdown = element.markdown.removeprefix(bracketed[1]).lstrip()
            element = element._replace(text=bracketed[2], markdown=markdown)
        shot = self._current()
        if not shot or self._next.shown or len(shot.speeches) == _SPEECHES_IN_A_SHOT:
            shot = self._start()
        self._keep_beats()
        direction = " ".join([self._extension, *self._directions]).strip()
        shot.speeches.append(Spoken(self._speaker, direction, element))
        self._directions = []

    def _end_speech(self) -> None:
        if self._directions:
            self._add_note(" ".join([as_name(self._speaker), *self._directions]))
            self._directions = []
