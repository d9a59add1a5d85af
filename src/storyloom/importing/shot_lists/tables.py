"""Reads the cells of a spreadsheet, of separated text, or of a Markdown table."""

import csv
import re
import unicodedata
from datetime import time, timedelta
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from storyloom.errors import StoryloomError, excerpt, listed, needs_extra
from storyloom.importing.imported import Imported
from storyloom.importing.source_files import check_archive, check_length, damage_explained
from storyloom.story.readers.columns import best_separator, column_role, find_header, table_rows
from storyloom.story.styled_text import Style, StyledText, as_typed

MAX_ROWS = 5000
MAX_COLUMNS = 100
_MARKDOWN_RULE = re.compile(r"(?m)^ {0,3}\|? *:?-+:? *\|[-:| ]*$")
# An apostrophe before a formula's first sign only marks the cell as text.
_FORMULA_ESCAPE = re.compile(r"^'(?='*[=+\-@\uff1d\uff0b\uff0d\uff20])")

_Range = tuple[int, int, int]
"""The first column, first row and last row of merged cells, counted from 0."""

Table = list[list[str]]
"""Rows of cells. Each cell has italics, bold and escapes as a story's printed text does."""


def text_table(file: Path, text: str) -> Table:
    if _MARKDOWN_RULE.search(text):
        table = _markdown_table(text)
        if find_header(table)[0] >= 2:
            return _within_limits(file, table)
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
    return _within_limits(file, [[_from_plain(cell) for cell in row] for row in rows])


def _markdown_table(text: str) -> Table:
    """A heading or a paragraph outside the tables is a row of one cell."""
    from markdown_it import MarkdownIt

    rows: Table = []
    is_in_row = False
    for token in MarkdownIt("zero").enable(["table", "heading"]).parse(text):
        if token.tag == "tr":
            is_in_row = token.nesting > 0
            if is_in_row:
                rows.append([])
        elif token.type == "inline":
            cell = re.sub(r"(?i)<br ?/?>", "\n", token.content)
            if is_in_row:
                rows[-1].append(cell)
            else:
                rows.append([cell])
    return rows


class _Sheet(NamedTuple):
    whole: Table
    kept: Table
    """The same cells without their struck-out words."""
    struck_words: dict[int, list[str]]
    """By the number of the row."""
    hidden_rows: list[int]


def workbook_table(file: Path, story: Imported) -> tuple[Table, set[int]]:
    """Returns the visible sheet that is most like a shot list, and its struck-out rows' numbers."""
    check_archive(file)
    with damage_explained(file), needs_extra("office", "Reading .xlsx"):
        from openpyxl import load_workbook

        workbook = load_workbook(file, read_only=True, data_only=True, rich_text=True)
        sheets: dict[str, _Sheet] = {}
        length = 0
        for worksheet in workbook.worksheets[:50]:
            if worksheet.sheet_state != "visible":
                continue
            sheet = _read_sheet(file, worksheet)
            sheets[worksheet.title] = sheet
            length += sum(len(cell) for row in sheet.whole for cell in row)
            check_length(file, length)
        workbook.close()
        chosen = max(sheets, key=lambda name: min(2, find_header(sheets[name].whole)[0]))
    others = [name for name in sheets if name != chosen and any(map(any, sheets[name].whole))]
    if others:
        story.guesses.append(
            f"Read the sheet {excerpt(chosen)}, and not {listed(map(excerpt, others))}."
        )
    sheet = sheets[chosen]
    struck_rows = _struck_rows(sheet)
    table = list(sheet.kept)
    for number, words in sheet.struck_words.items():
        if number in struck_rows:
            # Its scene number and heading may still hold for the rows after it.
            table[number - 1] = sheet.whole[number - 1]
        else:
            story.left_out.add("struck-out text", " ".join(words))
    hidden = [number for number in sheet.hidden_rows if number not in struck_rows]
    if hidden:
        story.guesses.append(
            f"Read the hidden row {listed(hidden)} too, since a filter may be what hides it. "
            "To leave a row out, strike it out or delete it."
        )
    return _within_limits(file, table), struck_rows


def _read_sheet(file: Path, worksheet: Any) -> _Sheet:
    worksheet.reset_dimensions()
    sheet = _Sheet([], [], {}, [])
    rows = islice(worksheet.iter_rows(max_col=MAX_COLUMNS + 1), MAX_ROWS + 1)
    for number, row in enumerate(rows, 1):
        whole = [_cell_text(cell) for cell in row]
        kept = list(whole)
        for column, cell in enumerate(row):
            if not whole[column]:
                continue
            runs = cell.value if isinstance(cell.value, list) else [cell.value]
            struck = [str(run) for run in runs if _is_struck(run, cell)]
            if struck:
                kept[column] = _rich_text([run for run in runs if not _is_struck(run, cell)])
                sheet.struck_words.setdefault(number, []).extend(struck)
        sheet.whole.append(whole)
        sheet.kept.append(kept)
    merged, hidden = _merged_and_hidden(worksheet)
    _fill_merged_cells(file, merged, sheet.whole)
    _fill_merged_cells(file, merged, sheet.kept)
    for number, texts in enumerate(sheet.whole, 1):
        if number in hidden and any(texts):
            sheet.hidden_rows.append(number)
    return sheet


def _is_struck(run: object, cell: Any) -> bool:
    """A run of words with no font of its own has the cell's."""
    return bool(getattr(run, "font", cell.font).strike)


def _struck_rows(sheet: _Sheet) -> set[int]:
    """A row is struck out if all of it is, or all that says what the shot shows."""
    if not sheet.struck_words:
        return set()
    header = sheet.whole[find_header(sheet.whole)[1]]
    described = [column for column, name in enumerate(header) if column_role(name) == "prompt"]
    numbers = set()
    for number in sheet.struck_words:
        whole = sheet.whole[number - 1]
        kept = sheet.kept[number - 1]
        had_description = any(whole[column] for column in described)
        has_description = any(kept[column].strip() for column in described)
        if not any(kept) or (had_description and not has_description):
            numbers.add(number)
    return numbers


def _fill_merged_cells(file: Path, merged: list[_Range], table: Table) -> None:
    """A merged cell's value holds for each of its rows that has anything else in it."""
    is_used = [any(row) for row in table]
    length = 0
    for column, first, last in merged:
        if first >= len(table) or column >= len(table[first]):
            continue
        value = table[first][column]
        for index in range(first + 1, min(last + 1, len(table))):
            length += len(value) + 1
            if is_used[index]:
                table[index][column] = value
        check_length(file, length)


def _merged_and_hidden(sheet: Any) -> tuple[list[_Range], set[int]]:
    """Returns the merged ranges, and the numbers of the hidden rows."""
    from openpyxl.utils import range_boundaries

    merged = []
    hidden = set()
    number = 0
    # openpyxl lists them only if it loads every cell, and one range can hold billions.
    with sheet._get_source() as source:
        for _, element in ElementTree.iterparse(source):
            if element.tag.endswith("}mergeCell"):
                column, first, _, last = range_boundaries(element.attrib["ref"])
                merged.append(((column or 1) - 1, (first or 1) - 1, (last or MAX_ROWS) - 1))
            elif element.tag.endswith("}row"):
                number = int(element.get("r", number + 1))
                if element.get("hidden") in ("1", "true"):
                    hidden.add(number)
            element.clear()
    return merged, hidden


def _cell_text(cell: object) -> str:
    value = getattr(cell, "value", None)
    if value is None:
        return ""
    if isinstance(value, list):
        return _rich_text(value)
    if isinstance(value, time):
        value = timedelta(
            hours=value.hour, minutes=value.minute, seconds=value.second + value.microsecond / 1e6
        )
    if isinstance(value, timedelta):
        # Excel takes a typed 0:03 for hours and minutes, but shows what was typed.
        minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
        hours, minutes = divmod(minutes, 60)
        shown = f"{hours:.0f}:{minutes:02.0f}"
        if seconds or "s" in str(getattr(cell, "number_format", "")):
            shown += f":{seconds:06.3f}".removesuffix(".000")
        return shown
    return f"{value:.15g}" if isinstance(value, float) else _from_plain(str(value))


def _rich_text(parts: list[Any]) -> str:
    """Keeps the italics and bold of words within a cell."""
    words = StyledText()
    for part in parts:
        font = getattr(part, "font", None)
        style = Style(bool(font.i), bool(font.b)) if font else Style()
        words += StyledText.of(str(part), style)
    return words.as_markdown()


def _within_limits(file: Path, rows: Table) -> Table:
    if any(map(any, rows[MAX_ROWS:])) or any(any(row[MAX_COLUMNS:]) for row in rows):
        raise StoryloomError(f"{file} has over {MAX_ROWS} rows or {MAX_COLUMNS} columns.")
    return [[_tidied(cell) for cell in row[:MAX_COLUMNS]] for row in rows[:MAX_ROWS]]


def _tidied(cell: str) -> str:
    """An accent may be stored apart from its letter, which would make a name another."""
    return unicodedata.normalize("NFC", cell.strip())


def _from_plain(cell: str) -> str:
    return as_typed(_FORMULA_ESCAPE.sub("", cell.strip()))
