"""Reads a shot list's durations, in the unit that the cell or its header gives."""

import re
from contextlib import suppress

from storyloom.story.camera import MAX_SECONDS, seconds

USUAL_RATE = 24.0
"""Frames to a second, where the file does not say."""

_NUMBER = r"[0-9]{0,7}[.,]?[0-9]{1,7}"
_FRAMES = r"ff?|fr|frm|frames?"
_SECONDS_IN = {
    "ss?|secs?|seconds?": 1,
    "ms|msecs?|millis|milliseconds?": 0.001,
    "mm?|mins?|minutes?": 60,
    "hh?|hrs?|hours?": 3600,
}
_NOT_TIME = re.compile(r"\b(?:ft|feet|bars?|beats?|pages?|pgs?|eighths?|days?)\b")
_UNIT = "|".join([_FRAMES, *_SECONDS_IN])
_TIMECODE = re.compile(r"[0-9]{1,2}:[0-9]{2}:[0-9]{2}[:;][0-9]{2}")
_FIELDS = re.compile(r"[0-9]{1,4}(?:[:;+.][0-9]{1,3}){1,3}")


def rate_in(text: str) -> float | None:
    """Returns 25 for `25 fps` or `@25`."""
    found = re.search(rf"(?i)({_NUMBER}) ?fps|@ ?({_NUMBER})", text[:200])
    if not found:
        return None
    return _number(found[1] or found[2]) or None


def counts_frames(cell: str, header: str) -> bool:
    return _ends_in_frames(cell, header) or bool(re.fullmatch(_FRAMES, _unit_of(cell, header)))


def is_unit(cell: str) -> bool:
    """Whether it is only a unit, such as `(frames)`, `in sec.` or `mm:ss:ff @ 25 fps`."""
    text = cell.lower()
    if rate_in(text):
        text = re.sub(r"[0-9]|fps", " ", text)
    elif re.search(r"[0-9]", text):
        return False
    words = [word for word in re.findall(r"\w+", text) if word not in ("in", "at")]
    if not words:
        return "fps" in cell.lower()
    return all(re.fullmatch(_UNIT, word) or _NOT_TIME.fullmatch(word) for word in words)


def seconds_of(cell: str, header: str, rate: float = USUAL_RATE) -> float | None:
    """Returns None for what is not a length of time that a shot can have."""
    with suppress(ValueError):
        length = round(_seconds(cell, header, rate), 3)
        if 0 < length <= MAX_SECONDS:
            return length
    return None


def _seconds(cell: str, header: str, rate: float) -> float:
    if _ends_in_frames(cell, header):
        *clock, frames = re.split("[:;+.]", cell)
        return _clock(clock) + int(frames) / rate
    units = _units_in(header)
    if len(units) == 2 and ":" in header and re.fullmatch(r"[0-9]{1,4}:[0-9]{1,3}", cell):
        first, second = cell.split(":")
        return _amount(first, units[0], rate) + _amount(second, units[1], rate)
    unit = _unit_of(cell, header)
    number = re.match(_NUMBER, cell)
    if not unit or not number:
        return float(seconds(cell))
    return _amount(number[0], unit, rate)


def _ends_in_frames(cell: str, header: str) -> bool:
    """Whether it is a timecode, or a time such as `02:12` under `sec:frames`."""
    if _TIMECODE.fullmatch(cell):
        return True
    units = _units_in(header)
    if not units or not re.fullmatch(_FRAMES, units[-1]) or _NOT_TIME.search(header.lower()):
        return False
    # A full stop is a decimal point, unless the header is written as `ss.ff`.
    if "." in cell and f".{units[-1]}" not in header.lower():
        return False
    return bool(_FIELDS.fullmatch(cell))


def _clock(fields: list[str]) -> int:
    """The last field is seconds, and each one before it counts sixty of the next."""
    total = 0
    for field in fields:
        total = 60 * total + int(field)
    return total


def _units_in(header: str) -> list[str]:
    return re.findall(rf"\b(?:{_UNIT})\b", header.lower().replace("_", " "))


def _amount(number: str, unit: str, rate: float) -> float:
    if re.fullmatch(_FRAMES, unit):
        return _number(number) / rate
    for spellings, length in _SECONDS_IN.items():
        if re.fullmatch(spellings, unit):
            return _in_full(number, length) * length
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
    units = _units_in(header)
    return units[-1] if units else ""


def _in_full(number: str, unit_length: float) -> float:
    """In milliseconds, `1,500` and `1.500` are a thousand and a half."""
    if unit_length < 1 and re.fullmatch(r"[0-9]{1,3}[.,][0-9]{3}", number):
        return float(re.sub("[.,]", "", number))
    return _number(number)


def _number(text: str) -> float:
    return float(text.replace(",", "."))
