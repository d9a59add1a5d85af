"""Reads the cells of a spreadsheet, of separated text, or of a Markdown table."""

import csv
import re
import unicodedata
from collections.abc import Iterator
from datetime import time, timedelta
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from storyloom.errors import StoryloomError, excerpt, listed, needs_extra
from storyloom.importing.source_files import check_archive, check_length, damage_explained
from storyloom.story.readers.columns import best_separator, find_header, table_rows
from storyloom.story.styled_text import Style, StyledText, as_typed

MAX_ROWS = 5000
MAX_COLUMNS = 100
_MARKDOWN_RULE = re.compile(r"(?m)^ {0,3}\|? *:?-+:? *\|[-:| ]*$")
# An apostrophe before a formula's first sign only marks the cell as text.
_FORMULA_ESCAPE = re.compile(r"^'(?='*[=+\-@\uff1d\uff0b\uff0d\uff20])")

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


def workbook_table(file: Path, guesses: list[str]) -> Table:
    """Returns the visible sheet that is most like a shot list."""
    check_archive(file)
    with damage_explained(file), needs_extra("office", "Reading .xlsx"):
        from openpyxl import load_workbook

        workbook = load_workbook(file, read_only=True, data_only=True, rich_text=True)
        tables: dict[str, Table] = {}
        length = 0
        for sheet in workbook.worksheets[:50]:
            if sheet.sheet_state != "visible":
                continue
            sheet.reset_dimensions()
            rows = islice(sheet.iter_rows(max_col=MAX_COLUMNS + 1), MAX_ROWS + 1)
            table = [[_cell_text(cell) for cell in row] for row in rows]
            _fill_merged_cells(file, sheet, table)
            tables[sheet.title] = table
            length += sum(len(cell) for row in table for cell in row)
            check_length(file, length)
        workbook.close()
        chosen = max(tables, key=lambda name: min(2, find_header(tables[name])[0]))
    others = [name for name, table in tables.items() if name != chosen and any(map(any, table))]
    if others:
        guesses.append(f"Read the sheet {excerpt(chosen)}, and not {listed(map(excerpt, others))}.")
    return _within_limits(file, tables[chosen])


def _fill_merged_cells(file: Path, sheet: Any, table: Table) -> None:
    """A merged cell's value holds for each of its rows that has anything else in it."""
    is_used = [any(row) for row in table]
    length = 0
    for column, first, last in _merged_ranges(sheet):
        if first >= len(table) or column >= len(table[first]):
            continue
        value = table[first][column]
        for index in range(first + 1, min(last + 1, len(table))):
            length += len(value) + 1
            if is_used[index]:
                table[index][column] = value
        check_length(file, length)


def _merged_ranges(sheet: Any) -> Iterator[tuple[int, int, int]]:
    """Yields the first column, first row and last row of each, counted from 0."""
    from openpyxl.utils import range_boundaries

    # openpyxl lists them only if it loads every cell, and one range can hold billions.
    with sheet._get_source() as source:
        for _, element in ElementTree.iterparse(source):
            if element.tag.endswith("}mergeCell"):
                column, first, _, last = range_boundaries(element.attrib["ref"])
                yield (column or 1) - 1, (first or 1) - 1, (last or MAX_ROWS) - 1
            element.clear()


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
        shows_seconds = "s" in str(getattr(cell, "number_format", ""))
        value = value.total_seconds() / (1 if shows_seconds else 60)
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
