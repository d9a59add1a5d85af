"""Decides what each column of a shot list holds, by its header and its cells."""

import re
from collections.abc import Sequence

from storyloom.importing.shot_lists.durations import seconds_of
from storyloom.importing.shot_lists.tables import Table
from storyloom.story.camera import is_size_or_angle
from storyloom.story.readers.columns import column_role
from storyloom.story.styled_text import plain_words
from storyloom.story.text import with_plain_spaces

NOTHING = ("", "-", "\u2013", "\u2014", "n/a", "none")
"""What people type in a cell to leave it empty."""

# Of several columns that could say what a shot shows, the likeliest comes first.
_PROMPT_HEADERS = ("prompt", "desc", "action|happens|visual|content", "")
_SCRIPT_HEADER = re.compile(r"(?i)desc|action|happens")
_PICTURE_FILE = re.compile(
    r"(?i)^(?:https?:|=image\(|#value!|!\[)|\.(?:png|jpe?g|gif|webp|tiff?|psd|heic|mov|mp4)$"
)


def roles_of(header: Sequence[str], body: Table) -> list[str | None]:
    """A column with no role is kept as notes."""
    roles = [column_role(name) for name in header]
    columns = [_values(body, column) for column in range(len(header))]
    for column, role in enumerate(roles):
        values = columns[column]
        name = header[column].lower()
        if role == "id" and 2 * sum(map(is_size_or_angle, values)) > len(values):
            roles[column] = "size"
        elif role == "id" and name.startswith("frames"):
            roles[column] = "duration"
        elif role == "duration" and re.match(r"time\b", name):
            if roles.count(role) > 1 or not _are_short(values, name):
                roles[column] = None
        elif role == "dialogue" and name.startswith("audio") and roles.count(role) > 1:
            roles[column] = None
    _choose_prompt(header, columns, roles)
    for fallback in ("scene", "id", "caption"):
        if "prompt" not in roles and fallback in roles:
            column = roles.index(fallback)
            # Beside a column of pictures, the text is the caption.
            is_beside_pictures = fallback == "caption" and "prompt" in map(column_role, header)
            if any(" " in value for value in columns[column]) and not is_beside_pictures:
                roles[column] = "prompt"
    # Only the first column of a kind has its role, so that two numbers are never joined.
    return [None if role in roles[:column] else role for column, role in enumerate(roles)]


def _are_short(values: list[str], header: str) -> bool:
    """Under `Time`, 9:00 or 15 minutes is when a shot is filmed, or how long that takes."""
    return all(0 < (seconds_of(value, header) or 0) < 60 for value in values)


def _choose_prompt(header: Sequence[str], columns: Table, roles: list[str | None]) -> None:
    """One column is the prompt. Another that has the script's words is the action."""

    def rank(column: int) -> tuple[bool, int]:
        name = header[column].lower()
        place = next(i for i, words in enumerate(_PROMPT_HEADERS) if re.search(words, name))
        return not columns[column], place

    candidates = []
    for column, role in enumerate(roles):
        if role == "prompt":
            roles[column] = None
            files = [value for value in columns[column] if _PICTURE_FILE.search(value)]
            # A picture that is pasted in leaves its cell empty.
            holds_pictures = 2 * len(files) >= len(columns[column])
            if not holds_pictures or _SCRIPT_HEADER.search(header[column]):
                candidates.append(column)
    for place, column in enumerate(sorted(candidates, key=rank)):
        if place == 0:
            roles[column] = "prompt"
        elif _SCRIPT_HEADER.search(header[column]):
            roles[column] = "action"


def _values(body: Table, column: int) -> list[str]:
    """Returns the column's cells that are not empty."""
    cells = [with_plain_spaces(plain_words(row[column])) for row in body if column < len(row)]
    return [cell for cell in cells if cell.lower() not in NOTHING]
