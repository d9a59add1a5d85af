"""The camera's size and angle in a scene, and the scene's duration."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from storyloom.errors import excerpt
from storyloom.story.text import with_plain_spaces

MAX_SECONDS = 600

_ABBREVIATIONS = {
    **dict.fromkeys(("ecu", "xcu"), "extreme close-up"),
    "bcu": "big close-up",
    **dict.fromkeys(("cu", "close"), "close-up"),
    "mcu": "medium close-up",
    **dict.fromkeys(("ms", "medium", "mid"), "medium shot"),
    "mls": "medium long shot",
    "mws": "medium wide shot",
    **dict.fromkeys(("fs", "full"), "full shot"),
    **dict.fromkeys(("ls", "long"), "long shot"),
    **dict.fromkeys(("ws", "wide"), "wide shot"),
    **dict.fromkeys(("els", "xls"), "extreme long shot"),
    **dict.fromkeys(("ews", "xws"), "extreme wide shot"),
    **dict.fromkeys(("est", "establishing"), "establishing shot"),
    "ots": "over-the-shoulder shot",
    "pov": "point-of-view shot",
    **dict.fromkeys(("2s", "2-shot"), "two-shot"),
    **dict.fromkeys(("ha", "high"), "high angle"),
    **dict.fromkeys(("la", "low"), "low angle"),
    "dutch": "Dutch angle",
}
_MOVE_VERB = (
    r"(?:arc|boom|cran|doll|pan|pedestal|pull|push|swish|tilt|track|truck|whip|zoom)"
    r"(?:e|es|s|y|ies|ying|ing|ning)?"
)
_DIRECTION = r"up|down|left|right|in|out|back|away|forward|across|along|around|over|to|with|from"
_MANNER = r"(?:(?:the )?camera |then |and |slow(?:ly)? |fast |quick |crash |whip )*"
# `truck in the rain` is no move.
_MOVE = re.compile(
    rf"{_MANNER}(?:{_MOVE_VERB} (?!in (?:the|an?) )(?:{_DIRECTION}|shot)\b.*|{_MOVE_VERB}"
    r"|hand-?held|steadicam|rack focus.*|static|locked off)\.?",
    re.IGNORECASE,
)
_SUBJECT_FOLLOWS = re.compile(r"\b(?:of|on|over|at|with|the|an?)\b(?!-)", re.IGNORECASE)
_TIME = re.compile(
    r"(?:(?:(\d{1,2}):)?(\d{1,3})(?::| ?m(?:in|ins)? ?))?"
    r"(\d{0,4}[.,]?\d+)? ?(?:s|secs?\.?|seconds?|\")?"
)


def spelt_out(camera: str) -> str:
    """Returns `close-up, low angle` for `CU / low`. Other words stay as they are."""
    parts = [part.strip(" .") for part in re.split(r"[,;/]", camera)]
    return ", ".join(
        _ABBREVIATIONS.get(_bare(part)) or _capitals_spelt_out(part) for part in parts if part
    )


def still_framing(camera: str) -> str:
    """Returns `wide shot` for `WS, crane up`. Told of the move, a model might draw a crane."""
    parts = [_without_move(part.split()) for part in re.split(r"[,;/]", camera)]
    return spelt_out(", ".join(parts))


def _without_move(words: list[str]) -> str:
    """A move runs to the end of its part. In the subject, as in `CU on the pan`, it is a noun."""
    for count in range(len(words)):
        before = " ".join(words[:count])
        may_follow = not before or before.endswith(" -") or not _SUBJECT_FOLLOWS.search(before)
        if may_follow and _MOVE.fullmatch(" ".join(words[count:])):
            return before.removesuffix(" -")
    return " ".join(words)


def is_size_or_angle(text: str) -> bool:
    words = r"\b(?:close.?up|wide|medium|angle|(?:long|full|two|establishing).shot|overhead)\b"
    return bool(re.search(words, spelt_out(text), re.IGNORECASE))


def _bare(word: str) -> str:
    return word.lower().replace(".", "")


def _capitals_spelt_out(part: str) -> str:
    """`OTS Mara` has an abbreviation, but neither `Ms Gray` nor `LOW ANGLE` has one."""
    return " ".join(
        _ABBREVIATIONS.get(_bare(word), word) if _is_initials(word) else word
        for word in part.split()
    )


def _is_initials(word: str) -> bool:
    return word.isupper() and len(_bare(word)) <= 3 and _bare(word) not in ("low", "mid")


def seconds(duration: Any) -> Any:
    """Reads `2.5`, `2,5 s` or `0:02.5` as a number of seconds."""
    if not isinstance(duration, str):
        return duration
    match = _TIME.fullmatch(with_plain_spaces(duration).strip().lower())
    if not match or not any(match.groups()):
        raise ValueError(f"write it in seconds, such as 2.5 or 0:03, not {excerpt(duration)}.")
    hours, minutes, rest = (float((part or "0").replace(",", ".")) for part in match.groups())
    return 3600 * hours + 60 * minutes + rest


Seconds = Annotated[
    float,
    Field(gt=0, le=MAX_SECONDS),
    BeforeValidator(seconds, json_schema_input_type=float | str),
]
