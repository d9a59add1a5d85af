"""Reads a shot list from a spreadsheet, with a scene for each row under its header."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import time, timedelta
from itertools import islice
from pathlib import Path

from storyloom.errors import StoryloomError, excerpt, listed, needs_extra
from storyloom.importing.characters import as_name, description_of
from storyloom.importing.imported import Imported, ImportedScene
from storyloom.importing.prose import excerpt_to_draw
from storyloom.importing.source_files import check_archive, check_length, damage_explained
from storyloom.story.camera import MAX_SECONDS, is_size_or_angle, seconds
from storyloom.story.dialogue import split_speech
from storyloom.story.noun_phrases import noun_phrase
from storyloom.story.readers.columns import best_separator, column_role, find_header, table_rows
from storyloom.story.story import MAX_CHARACTERS
from storyloom.story.text import MAX_SCENES, with_plain_spaces

MAX_ROWS = 5000
MAX_COLUMNS = 100
_PRINTED = ("caption", "dialogue")
_NOTHING = ("", "-", "\u2013", "\u2014", "n/a", "none")

Table = list[list[str]]


def text_table(file: Path, text: str) -> Table:
    text = text if text.endswith("\n") else f"{text}\n"
    # A cell's opening quote counts only after ordinary spaces.
    text = re.sub(r'(?<=[,;|])\u00a0(?=")', " ", text)
    try:
        # An unclosed quote would take in the extra row too.
        *rows, last = islice(table_rows(f"{text}\x01\n", best_separator(text)[1]), 50 * MAX_ROWS)
    except csv.Error as error:
        raise StoryloomError(f"Cannot read {file}: {error}. Check its quotes.") from None
    if "\x01" in "".join(last) and last != ["\x01"]:
        raise StoryloomError(f"{file}, row {len(rows) + 1}: a quote opens here and never closes.")
    return _within_limits(file, rows)


def workbook_table(file: Path, guesses: list[str]) -> Table:
    """Returns the visible sheet that is most like a shot list."""
    check_archive(file)
    with damage_explained(file), needs_extra("office", "Reading .xlsx"):
        from openpyxl import load_workbook

        workbook = load_workbook(file, read_only=True, data_only=True)
        tables: dict[str, Table] = {}
        length = 0
        for sheet in workbook.worksheets[:50]:
            if sheet.sheet_state != "visible":
                continue
            sheet.reset_dimensions()
            rows = islice(sheet.iter_rows(max_col=MAX_COLUMNS + 1), MAX_ROWS + 1)
            table = [[_cell_text(cell) for cell in row] for row in rows]
            tables[sheet.title] = table
            length += sum(len(cell) for row in table for cell in row)
            check_length(file, length)
        workbook.close()
        chosen = max(tables, key=lambda name: min(2, find_header(tables[name])[0]))
    others = [name for name, table in tables.items() if name != chosen and any(map(any, table))]
    if others:
        guesses.append(f"Read the sheet {excerpt(chosen)}, and not {listed(map(excerpt, others))}.")
    return _within_limits(file, tables[chosen])


def _cell_text(cell: object) -> str:
    value = getattr(cell, "value", None)
    if value is None:
        return ""
    if isinstance(value, time):
        value = timedelta(
            hours=value.hour, minutes=value.minute, seconds=value.second + value.microsecond / 1e6
        )
    if isinstance(value, timedelta):
        # Excel takes a typed 0:03 for hours and minutes, but shows what was typed.
        shows_seconds = "s" in str(getattr(cell, "number_format", ""))
        value = value.total_seconds() / (1 if shows_seconds else 60)
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _within_limits(file: Path, rows: Table) -> Table:
    if any(map(any, rows[MAX_ROWS:])) or any(any(row[MAX_COLUMNS:]) for row in rows):
        raise StoryloomError(f"{file} has over {MAX_ROWS} rows or {MAX_COLUMNS} columns.")
    # An apostrophe before a formula's first sign only marks the cell as text.
    escape = re.compile(r"^'(?='*[=+\-@\uff1d\uff0b\uff0d\uff20])")
    return [[escape.sub("", cell.strip()) for cell in row[:MAX_COLUMNS]] for row in rows[:MAX_ROWS]]


def read_shot_list(file: Path, table: Table, guesses: list[str]) -> Imported:
    story = Imported(guesses=guesses)
    _, top = find_header(table)
    header = table[top] if table else []
    body = table[top + 1 :]
    roles = _roles(header, body)
    if "prompt" not in roles:
        raise StoryloomError(
            f"{file} has no column that says what each shot shows. Give it a header row, with "
            "that column named Description."
        )
    above = (
        cell for row in table[:top] for cell in row if cell and not cell.startswith(("sep=", "#"))
    )
    title = next(above, None)
    if title:
        story.head["title"] = re.sub(r"(?i)^(?:title|project):\s*", "", title)
        story.guesses.append(f"The title is {excerpt(with_plain_spaces(story.head['title']))}.")
    read = [
        f"{name} as {role or 'notes'}" for name, role in zip(header, roles, strict=False) if name
    ]
    story.guesses.append(f"Read the columns so: {listed(read, 30)}.")
    story.has_own_ids = "id" in roles
    skipped = []
    untimed = []
    group = ""
    for number, row in enumerate(body, top + 2):
        cells = _cells(header, roles, row)
        group = cells["scene"] or group  # a merged cell has its value only in its first row
        if (cells["prompt"] or cells["caption"]) and row != header:
            if cells["duration"] and not _is_duration(cells["duration"]):
                cells["notes"] = f"{cells['notes']}\nDuration: {cells.pop('duration')}".strip()
                untimed.append(number)
            story.scenes.append(_scene(cells, group, story))
        elif any(row) and row != header:
            skipped.append(number)
        if len(story.scenes) > MAX_SCENES:
            raise StoryloomError(f"{file} has over {MAX_SCENES} shots, the limit for a story.")
    if skipped:
        story.guesses.append(f"Left out row {listed(skipped)}, where there is no description.")
    if untimed:
        story.guesses.append(
            f"The duration in row {listed(untimed)} is kept as a note. A duration is seconds, "
            f"such as 2.5 or 0:03, up to {MAX_SECONDS}."
        )
    if "cast" not in roles:
        story.guesses.append("No column names the characters. Add them to the story.")
    return story


def _roles(header: Sequence[str], body: Table) -> list[str | None]:
    roles = [column_role(name) for name in header]
    for column, role in enumerate(roles):
        values = _column(body, column)
        if role == "id" and 2 * sum(map(is_size_or_angle, values)) > len(values):
            roles[column] = "size"
        elif role == "duration" and header[column].lower() == "time":
            others = "duration" in roles[:column] + roles[column + 1 :]
            is_short = all(
                _is_duration(value) and seconds(value) < 60 for value in values
            )  # not 9:00
            roles[column] = role if is_short and not others else None
        elif role == "dialogue" and header[column].lower().startswith("audio"):
            roles[column] = role if roles.count(role) == 1 else None
    for fallback in ("scene", "id", "caption"):
        if "prompt" not in roles and fallback in roles:
            column = roles.index(fallback)
            if any(" " in value for value in _column(body, column)):
                roles[column] = "prompt"
    # Only the first column of a kind has its role, so that two numbers are never joined.
    return [None if role in roles[:column] else role for column, role in enumerate(roles)]


def _column(body: Table, column: int) -> list[str]:
    """Returns the column's cells that are not empty."""
    return [with_plain_spaces(row[column]) for row in body if column < len(row) and row[column]]


def _is_duration(text: str) -> bool:
    try:
        return bool(0 < seconds(text) <= MAX_SECONDS)
    except ValueError:
        return False


def _cells(header: Sequence[str], roles: list[str | None], row: Sequence[str]) -> dict[str, str]:
    cells: dict[str, str] = defaultdict(str)
    notes = []
    for column, value in enumerate(row):
        if value.lower() in _NOTHING:
            continue
        heading = header[column] if column < len(header) else ""
        role = roles[column] if column < len(header) else None
        if role is None and heading:
            notes.append(f"{heading}: {value}")
        elif role is None or role == "notes":
            notes.append(value)
        else:
            cells[role] = value if role in _PRINTED else with_plain_spaces(value)
    cells["notes"] = "\n".join(notes)
    return cells


def _scene(cells: dict[str, str], group: str, story: Imported) -> ImportedScene:
    prompt = " ".join(cells["prompt"].split()) or excerpt_to_draw(cells["caption"])
    cast = list(_cast(cells["cast"], prompt, story))
    place = cells["place"]
    if place.lower() not in prompt.lower():
        prompt = f"{prompt.rstrip('.')}, {place.lower() if place.isupper() else place}"
    scene_id = _whole_number(cells["id"])
    group = _whole_number(group)
    if group and len(group) <= 6 and not re.match(rf"{re.escape(group)}\D", scene_id):
        separator = "-" if scene_id[:1].isdigit() else ""
        scene_id = group + separator + scene_id
    elif len(group) > 6 and cells["scene"]:
        cells["notes"] = f"{group}\n{cells['notes']}".strip()
    keys = {
        "shot": ", ".join(filter(None, (cells["size"], cells["angle"]))),
        "caption": cells["caption"],
        "dialogue": _dialogue(cells["dialogue"]),
        "notes": cells["notes"],
        "duration": f"{seconds(cells['duration']):g}" if cells["duration"] else "",
        "seed": cells["seed"],
        "negative": cells["negative"],
    }
    return ImportedScene(
        id=" ".join(scene_id.split()) or str(len(story.scenes) + 1),
        prompt=prompt,
        cast=cast,
        keys=keys,
        source=with_plain_spaces(" ".join((prompt, cells["caption"], cells["dialogue"]))),
        is_prompt_given=bool(cells["prompt"]),
    )


def _whole_number(cell: str) -> str:
    """Returns `3` for the `3.0` that a spreadsheet may save."""
    return cell.removesuffix(".0") if cell.removesuffix(".0").isdecimal() else cell


def _dialogue(cell: str) -> list[dict[str, str]]:
    # A speaker may stand on a line above their words.
    lines = re.sub(
        r"(?m)^([A-Z][A-Z \u00a0.'-]{1,40}(?<!\.)(?:\(.{1,40}\))?|.{1,40}(?=:)):? *\n(?=.)",
        r"\1: ",
        cell,
    )
    speeches = [split_speech(line) for line in lines.splitlines() if line.strip()]
    return [{as_name(speaker) or "text": text} for speaker, text in speeches]


def _cast(cell: str, prompt: str, story: Imported) -> Iterator[str]:
    """Yields the names in a cell such as `Mara, Tom` or `a grey heron`, and adds any new ones."""
    for part in _parts(" ".join(cell.split())):
        description: str | None
        described = re.fullmatch(r"([^(:,]+?) ?(?:\((.+)\)|[:,] (.+))", part)
        if re.match(r"(?:an?|the|An?) [a-z]", part):
            description = part[0].lower() + part[1:]
            name = _name_for(description, story.characters)
        elif described:
            name = as_name(described[1])
            description = described[2] or described[3]
        else:
            name = as_name(part)
            description = description_of(name, prompt)
        spellings = {known.casefold(): known for known in story.characters}
        name = spellings.get(name.casefold(), name)
        if (name not in story.characters and len(story.characters) < 4 * MAX_CHARACTERS) or (
            description and name not in story.given_looks
        ):
            story.add_character(name, description, is_given=True)
        yield name


def _name_for(description: str, characters: dict[str, str]) -> str:
    """Returns whoever looks like that, or else the shortest unused name: `heron`, `grey heron`."""
    for name, known in characters.items():
        if known.lower() == description.lower():
            return name
    phrase = noun_phrase(description)
    for name in (phrase.split()[-1], phrase):
        if name not in characters:
            return name
    return description


def _parts(cell: str) -> Iterable[str]:
    """Splits between people, but not inside `a small, black and white cat` or in brackets."""
    joiner = r"(?:,? and |,? & |, ?| ?[;/+] ?)"
    if re.match(r"(?:an?|the|An?) [a-z]", cell):
        is_second = r"(?:an?|the) " if not re.search(r" (?:in|with) ", cell) else "(?<=; )"
        return re.split(rf"{joiner}(?={is_second}|[A-Z])", cell)
    return filter(None, re.split(rf"{joiner}(?![^(]*\))(?!(?<=, )an? )", cell))
