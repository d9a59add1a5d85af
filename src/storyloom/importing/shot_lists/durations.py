"""Reads a shot list's durations, in the unit that the cell or its header gives."""

import re
from contextlib import suppress

from storyloom.story.camera import MAX_SECONDS, seconds

USUAL_RATE = 24.0
"""Frames to a second, where the file does not say."""

_NUMBER = r"[0-9]{0,7}[.,]?[0-9]{1,7}"
_FRAMES = r"f|fr|frm|frames?"
_SECONDS_IN = {
    "s|secs?|seconds?": 1,
    "ms|msecs?|millis|milliseconds?": 0.001,
    "m|mins?|minutes?": 60,
    "h|hrs?|hours?": 3600,
}
_NOT_TIME = re.compile(r"\b(?:ft|feet|bars?|beats?|pages?|pgs?|eighths?|days?)\b")
_TIMECODE = re.compile(r"([0-9]{1,2}:[0-9]{2}:[0-9]{2})[:;]([0-9]{2})")


def rate_in(text: str) -> float | None:
    """Returns 25 for `25 fps` or `@25`."""
    found = re.search(rf"(?i)({_NUMBER}) ?fps|@ ?({_NUMBER})", text[:200])
    if not found:
        return None
    return _number(found[1] or found[2]) or None


def counts_frames(cell: str, header: str) -> bool:
    return bool(_TIMECODE.fullmatch(cell) or re.fullmatch(_FRAMES, _unit_of(cell, header)))


def seconds_of(cell: str, header: str, rate: float = USUAL_RATE) -> float | None:
    """Returns None for what is not a length of time that a shot can have."""
    with suppress(ValueError):
        length = round(_seconds(cell, header, rate), 3)
        if 0 < length <= MAX_SECONDS:
            return length
    return None


def _seconds(cell: str, header: str, rate: float) -> float:
    timecode = _TIMECODE.fullmatch(cell)
    if timecode:
        return float(seconds(timecode[1])) + int(timecode[2]) / rate
    unit = _unit_of(cell, header)
    number = re.match(_NUMBER, cell)
    if not unit or not number:
        return float(seconds(cell))
    if re.fullmatch(_FRAMES, unit):
        return _number(number[0]) / rate
    for spellings, length in _SECONDS_IN.items():
        if re.fullmatch(spellings, unit):
            return _in_full(number[0], length) * length
    raise ValueError(f"{unit} is not a unit of time")


def _unit_of(cell: str, header: str) -> str:
    """The word after the cell's number, or else the header's. A time such as `0:03` has none."""
    amount = re.fullmatch(rf"{_NUMBER} ?([a-z]*)\.?", cell.lower())
    if not amount:
        return ""
    if amount[1]:
        return amount[1]
    header = header.lower().replace("_", " ")
    other = _NOT_TIME.search(header)
    if other:
        return other[0]
    # In `min:sec`, a number alone is of the last unit.
    units = re.findall(rf"\b(?:{_FRAMES}|{'|'.join(_SECONDS_IN)})\b", header)
    return str(units[-1]) if units else ""


def _in_full(number: str, unit_length: float) -> float:
    """In milliseconds, `1,500` and `1.500` are a thousand and a half."""
    if unit_length < 1 and re.fullmatch(r"[0-9]{1,3}[.,][0-9]{3}", number):
        return float(re.sub("[.,]", "", number))
    return _number(number)


def _number(text: str) -> float:
    return float(text.replace(",", "."))
