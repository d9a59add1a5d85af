"""Reads a shot list, with a scene for each row under its header."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from storyloom.errors import StoryloomError, excerpt, listed
from storyloom.importing.characters import as_name
from storyloom.importing.imported import Imported, ImportedScene
from storyloom.importing.manuscripts.prose import excerpt_to_draw
from storyloom.importing.shot_lists.cast_cells import CastCells
from storyloom.importing.shot_lists.column_roles import NOTHING, roles_of
from storyloom.importing.shot_lists.durations import (
    USUAL_RATE,
    counts_frames,
    is_unit,
    rate_in,
    seconds_of,
)
from storyloom.importing.shot_lists.tables import Table
from storyloom.story.camera import MAX_SECONDS
from storyloom.story.dialogue import split_speech
from storyloom.story.readers.columns import column_role, find_header
from storyloom.story.readers.other_kinds import HEADING
from storyloom.story.styled_text import Style, plain_words, styled
from storyloom.story.text import MAX_SCENES, on_one_line, single_spaced, with_plain_spaces

_PRINTED = ("caption", "dialogue", "action")
_LONGEST_SCENE_NUMBER = 6
_RULE = re.compile(r"[-:=+|\s]*")
_OMITTED = re.compile(r"(?i)\W*(?:(?:shot|scene) (?:\w+ )?)?(?:omit|omitted|deleted)\W*")
_OMITTED_WITH_REASON = re.compile(r"\W*(?:OMIT|OMITTED|DELETED) ?[-:(,\u2013\u2014]")
_MARKED_SPEAKER = re.compile(r"(?m)^(\*{1,3})([^*:\n]{1,60})(?::\1|\1:)")

Cells = dict[str, str]
"""A row's text for each role. It is empty for a role that the row lacks."""


def read_shot_list(file: Path, table: Table, story: Imported, struck_rows: set[int]) -> Imported:
    _, top = find_header(table)
    header = [plain_words(cell) for cell in table[top]] if table else []
    start = top + 1
    if start < len(table) and _take_units(header, table[start], story):
        start += 1
    rows = {
        number: row
        for number, row in enumerate(table[start:], start + 1)
        if not _RULE.fullmatch("".join(row)) and not _repeats(header, row)
    }
    roles = roles_of(header, list(rows.values()))
    if "prompt" not in roles and not ("caption" in roles and "prompt" in map(column_role, header)):
        raise StoryloomError(
            f"{file} has no column that says what each shot shows. Give it a header row, with "
            "that column named Description."
        )
    above: list[str] = []
    for number, row in enumerate(table[:top], 1):
        filled = [plain_words(cell) for cell in row if not _RULE.fullmatch(cell)]
        if number in struck_rows:
            story.left_out.add("struck-out rows", " ".join(filled))
        else:
            above += filled
    reader = _Rows(story, header, roles, rate_in(" ".join([*header, *above])))
    reader.read_above(above)
    read = [
        f"{name} as {role or 'notes'}" for name, role in zip(header, roles, strict=True) if name
    ]
    story.guesses.append(f"Read the columns so: {listed(read, 30)}.")
    story.has_own_ids = "id" in roles
    for number, row in rows.items():
        reader.read(number, row, is_struck=number in struck_rows)
        if len(story.scenes) > MAX_SCENES:
            raise StoryloomError(f"{file} has over {MAX_SCENES} shots, the limit for a story.")
    if not story.scenes and "prompt" in roles:
        column = excerpt(header[roles.index("prompt")])
        raise StoryloomError(
            f"The column {column} of {file} is empty. Write in it what each shot shows."
        )
    reader.finish()
    return story


def _take_units(header: list[str], row: list[str], story: Imported) -> bool:
    """Adds to the header a duration's unit that stands under it. Returns whether there is one."""
    cells = [plain_words(cell) for cell in row]
    has_unit = False
    others = []
    for column, cell in enumerate(cells):
        name = header[column] if column < len(header) else ""
        if column_role(name) == "duration" and cell != name and is_unit(cell):
            header[column] = f"{name} ({cell.strip('()[]')})"
            has_unit = True
        elif cell != name:
            others.append(cell)
    if has_unit:
        story.left_out.add("text in a second header row", " ".join(others))
    return has_unit


def _is_omitted(cells: Cells, filled: list[str]) -> bool:
    """The word stands in place of the description, or anywhere in a row that has none."""
    described = cells["prompt"] or plain_words(cells["action"])
    texts = [described] if described else filled
    return any(_OMITTED.fullmatch(text) or _OMITTED_WITH_REASON.match(text) for text in texts)


def _repeats(header: Sequence[str], row: Sequence[str]) -> bool:
    """Whether it is the header again, or the lower row of a header whose cells are merged."""
    pairs = zip(header, map(plain_words, row), strict=False)
    return any(name == cell and column_role(name) == "prompt" for name, cell in pairs)


class _Rows:
    """Reads the rows in order, since a scene's number and heading hold for the rows after it."""

    def __init__(
        self, story: Imported, header: list[str], roles: list[str | None], rate: float | None
    ) -> None:
        self._story = story
        self._header = header
        self._roles = roles
        self._rate = rate
        self._cast = CastCells(story)
        self._scene_cell = ""
        self._heading = ""
        self._is_heading_printed = True
        self._heading_above = ("", "")
        """The heading cell and the scene number of the row above."""
        self._skipped: list[int] = []
        self._untimed: list[int] = []
        self._has_assumed_rate = False

    def read_above(self, cells: list[str]) -> None:
        """Finds the title among the cells above the header."""
        story = self._story
        for cell in cells:
            if cell.startswith("sep="):
                continue
            if _is_heading(cell):
                self._start_scene(cell)
            elif cell.startswith("#") or "title" in story.head:
                story.left_out.add("text above the header", cell)
            else:
                title = re.sub(r"(?i)^(?:title|project):\s*", "", cell)
                if title:
                    story.head["title"] = title
                    story.guesses.append(f"The title is {excerpt(with_plain_spaces(title))}.")

    def read(self, number: int, row: list[str], is_struck: bool) -> None:
        filled = [plain_words(cell) for cell in row if cell]
        if len(filled) == 1 and _is_heading(filled[0]) and not self._is_described(row):
            if is_struck:
                self._story.left_out.add("struck-out rows", filled[0])
            else:
                self._start_scene(filled[0])
            return
        cells = self._cells(row)
        self._scene_cell = cells["scene"] or self._scene_cell
        self._note_heading(cells)
        if is_struck:
            self._story.left_out.add("struck-out rows", " ".join(filled))
        elif _is_omitted(cells, filled):
            self._story.left_out.add("omitted shots", " ".join(filled))
        elif cells["prompt"] or cells["action"] or cells["caption"]:
            self._story.scenes.append(self._scene(number, cells))
        elif not cells["heading"] or len(filled) > 1:
            self._skipped.append(number)
            self._story.left_out.add("rows with no description", " ".join(filled))

    def finish(self) -> None:
        self._cast.cast_everyone()
        guesses = self._story.guesses
        if self._skipped:
            guesses.append(f"Left out row {listed(self._skipped)}, where there is no description.")
        if self._untimed:
            guesses.append(
                f"The duration in row {listed(self._untimed)} is kept as a note. A duration is "
                f"seconds, such as 2.5 or 0:03, up to {MAX_SECONDS}."
            )
        if self._has_assumed_rate:
            guesses.append(
                f"Frames are counted at {USUAL_RATE:g} to a second. For another rate, put it in "
                "the header, as in `Duration (frames, 25 fps)`."
            )
        if "cast" not in self._roles:
            guesses.append("No column names the characters. Add them to the story.")

    def _is_described(self, row: list[str]) -> bool:
        return any(cell and role == "prompt" for cell, role in zip(row, self._roles, strict=False))

    def _cells(self, row: Sequence[str]) -> Cells:
        cells: Cells = defaultdict(str)
        notes = []
        for column, marked in enumerate(row):
            words = plain_words(marked)
            if words.lower() in NOTHING:
                continue
            name = self._header[column] if column < len(self._header) else ""
            role = self._roles[column] if column < len(self._header) else None
            if role is None and name:
                notes.append(f"{name}: {words}")
            elif role is None or role == "notes":
                notes.append(words)
            else:
                cells[role] = marked if role in _PRINTED else with_plain_spaces(words)
            if role == "rate":  # a camera's rate matters even with no durations
                notes.append(f"{name}: {words}")
            if role == "prompt":
                cells["description"] = marked
        cells["notes"] = "\n".join(notes)
        return cells

    def _note_heading(self, cells: Cells) -> None:
        """A heading that is typed on each of its rows is printed only on the first."""
        heading = cells["heading"]
        if len(cells["scene"]) > _LONGEST_SCENE_NUMBER:
            if heading:
                cells["notes"] = f"{cells['scene']}\n{cells['notes']}".strip()
            else:
                heading = cells["scene"]
        in_id = re.match(r"\d+(?=[A-Za-z-])", cells["id"])
        here = (heading, in_id[0] if in_id else self._scene_cell)
        if heading and here != self._heading_above:
            self._start_scene(heading)
        self._heading_above = here

    def _start_scene(self, heading: str) -> None:
        if not self._is_heading_printed:
            self._story.left_out.add("headings with no shot", self._heading)
        self._heading = on_one_line(heading)
        self._is_heading_printed = False

    def _scene(self, number: int, cells: Cells) -> ImportedScene:
        scene = ImportedScene(prompt="", source="", is_cast_given="cast" in self._roles)
        self._cast.read(cells["cast"], scene)
        described = single_spaced(cells["prompt"] or plain_words(cells["action"]))
        caption = plain_words(cells["caption"])
        prompt = self._cast.with_names_as_listed(described or excerpt_to_draw(caption))
        place = cells["place"]
        if place.lower() not in prompt.lower():
            prompt = f"{prompt.rstrip('.')}, {place.lower() if place.isupper() else place}"
        action = cells["action"]
        has_emphasis = any(style != Style() for style in styled(cells["description"]).styles)
        if not action and (prompt != described or has_emphasis):
            action = cells["description"]
        duration = self._duration(number, cells)
        keys = {
            "heading": "" if self._is_heading_printed else self._heading,
            "action": action,
            "shot": ", ".join(filter(None, (cells["size"], cells["angle"]))),
            "caption": cells["caption"],
            "dialogue": _dialogue(cells["dialogue"]),
            "notes": cells["notes"],
            "duration": duration,
            "seed": cells["seed"],
            "negative": cells["negative"],
        }
        self._is_heading_printed = True
        scene.id = _shot_id(self._scene_cell, cells["id"]) or str(len(self._story.scenes) + 1)
        scene.prompt = prompt
        scene.keys = keys
        spoken = plain_words(cells["dialogue"])
        scene.source = with_plain_spaces(" ".join((prompt, caption, spoken)))
        scene.under = self._heading
        scene.is_prompt_given = bool(described)
        return scene

    def _duration(self, number: int, cells: Cells) -> str:
        """One that cannot be read is added to the row's notes."""
        typed = unicodedata.normalize("NFKC", cells["duration"])  # for full-width digits
        if not typed:
            return ""
        name = self._header[self._roles.index("duration")]
        self._rate = rate_in(f"{cells['rate']} fps") or self._rate
        length = seconds_of(typed, name, self._rate or USUAL_RATE)
        if length is None:
            has_unit = any(char.isalpha() for char in typed)
            label = "Duration" if has_unit else name  # the header may have its unit
            cells["notes"] = f"{cells['notes']}\n{label}: {typed}".strip()
            self._untimed.append(number)
            return ""
        if self._rate is None and counts_frames(typed, name):
            self._has_assumed_rate = True
        return f"{length:g}"


def _is_heading(cell: str) -> bool:
    return bool(HEADING.match(cell)) and cell[:3].isupper()


def _shot_id(scene_cell: str, shot_cell: str) -> str:
    """Returns `12A` for scene 12 and shot A, and `12-1` for its shot 1."""
    scene = _whole_number(scene_cell)
    shot = _whole_number(shot_cell)
    is_number = 0 < len(scene) <= _LONGEST_SCENE_NUMBER
    if is_number and not re.match(rf"{re.escape(scene)}\D", shot):
        separator = "-" if shot[:1].isdigit() else ""
        shot = scene + separator + shot
    return single_spaced(shot)


def _whole_number(cell: str) -> str:
    """Returns `3` for the `3.0` that a spreadsheet may save."""
    return cell.removesuffix(".0") if cell.removesuffix(".0").isdecimal() else cell


def _dialogue(cell: str) -> list[dict[str, str]]:
    cell = _MARKED_SPEAKER.sub(r"\2:", cell)
    # A speaker may stand on a line above their words.
    lines = re.sub(
        r"(?m)^([A-Z][A-Z \u00a0.'-]{1,40}(?<!\.)(?:\(.{1,40}\))?|.{1,40}(?=:)):? *\n(?=.)",
        r"\1: ",
        cell,
    )
    speeches = [split_speech(line) for line in lines.splitlines() if line.strip()]
    return [{as_name(plain_words(speaker)) or "text": text} for speaker, text in speeches]
