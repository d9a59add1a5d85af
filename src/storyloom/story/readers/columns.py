"""Recognises the header of a shot list by the usual names of its columns."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

HEADER_ROWS = 30
"""The header is looked for in this many rows."""

_NAMES = {
    "id": "shot|id|shot id|panel|frame|page|slate|setup",
    "scene": "scene|sc|sequence|seq",
    "heading": "heading|scene head(?:ing|er)|slug|slug ?line",
    "prompt": "description|desc|action|prompt|visual|video|picture|image|illustration"
    "|(?:shot|scene|visual|action|image|panel) (?:description|prompt|action)|what happens|content",
    "cast": "character|cast|subject|talent|who|actor",
    "caption": "caption|narration|text|word",
    "dialogue": "dialog|dialogue|line|speech|vo|v o|voice ?over|audio",
    "size": "size|(?:shot|camera) (?:size|type)|type|type of shot|framing|camera shot",
    "angle": "angle|(?:camera|shot) angle",
    "duration": "duration|dur|length|time|timing|second|sec|run ?time|running time|screen time"
    "|millisecond|frame count",
    "rate": "fps|frame ?rate",
    "place": "location|place|setting|set",
    "notes": "note|comment|remark",
    "seed": "seed",
    "negative": "negative|negative prompt",
}


def column_role(heading: str) -> str | None:
    """Returns what a column holds. A heading such as `Shot No.` or `Duration (s)` is understood."""
    heading = heading[:80]
    without_brackets = re.sub(r"\([^()]*\)|\[[^][]*\]", "", heading.lower())
    words = " ".join(re.findall(r"[^\W_]+|#", without_brackets))
    bare = re.sub(r" ?(?:#|\b(?:no|nr|num|number))$", "", words)
    bare = re.sub(
        r"(?<=\w) (?:in )?(?:s|secs?|seconds|ms|milliseconds|frames|mins?|minutes)$", "", bare
    )
    if words and not bare:
        return "id"
    for role, names in _NAMES.items():
        if re.fullmatch(f"(?:{names})s?", bare):
            return role
    # In `Action / Description` or `Dialogue & SFX`, the first word decides.
    first = re.split(r"[/&+]", heading)[0]
    return column_role(first) if first != heading else None


def find_header(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """Returns how many known columns the likeliest header has, and the index of its row."""
    counts = [len({column_role(cell) for cell in row[:100]} - {None}) for row in rows[:HEADER_ROWS]]
    if not counts:
        return 0, 0
    most = max(counts)
    return most, counts.index(most)


def table_rows(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=False)


def best_separator(text: str) -> tuple[int, str]:
    """Returns the most known columns that a separator gives, and that separator."""

    def known_columns(separator: str) -> int:
        with suppress(csv.Error):
            return find_header(list(islice(table_rows(text[:50_000], separator), HEADER_ROWS)))[0]
        return 0

    best = max(",;\t|", key=known_columns)
    return known_columns(best), best
