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
_DIRECTION = r"up|down|left|right|in(?! the| an? )|out|back|away|forward|across|along|around|shot"
_MANNER = r"(?:(?:with|as|then|and|an?|slow|slowly|fast|quick|crash|whip) ){0,4}"
_MOVE = (
    rf"{_MANNER}(?:(?:the )?camera \w+|{_MOVE_VERB}(?:[ -](?:{_DIRECTION})|(?= to | with |$))"
    r"|hand-?held|steadicam|rack focus|static|locked off)\b"
)
_STARTS_WITH_MOVE = re.compile(_MOVE, re.IGNORECASE)
# In `CU Mara pulling up her hood`, only the camera's own words may come before a move.
_CAMERA_WORDS = {*" ".join(_ABBREVIATIONS.values()).lower().split(), *_ABBREVIATIONS, "up"}
_ASIDE = re.compile(rf" ?\({_MOVE}[^()]*\)| (?:- |(?=as (?:the )?camera )){_MOVE}.*", re.I)
_END_OF_MOVE = re.compile(r"\b(?:to|into|on) (.+)", re.IGNORECASE)
# Not the strokes of `3/4 view` and `w/ Teo`.
_SEPARATOR = re.compile(r"[,;]|(?<!\d)(?<!\b[wW])/")
_TIME = re.compile(
    r"(?:(?:(\d{1,2}):)?(\d{1,3})(?::| ?m(?:in|ins)? ?))?"
    r"(\d{0,4}[.,]?\d+)? ?(?:s|secs?\.?|seconds?|\")?"
)


def spelt_out(camera: str) -> str:
    """Returns `close-up, low angle` for `CU / low`. Other words stay as they are."""
    parts = [part.strip(" .") for part in _SEPARATOR.split(camera)]
    return ", ".join(
        _ABBREVIATIONS.get(_bare(part)) or _capitals_spelt_out(part) for part in parts if part
    )


def still_framing(camera: str) -> str:
    """Returns `wide shot` for `WS, crane up`. Told of the move, a model might draw a crane."""
    parts = (_ASIDE.sub("", part).strip(" .") for part in _SEPARATOR.split(camera))
    return spelt_out(", ".join(map(_without_move, parts)))


def _without_move(part: str) -> str:
    """A move runs to the end of its part, but where it ends is kept: `push in to CU`."""
    words = part.split()
    for count, word in enumerate(words[:4]):
        move = " ".join(words[count:])
        if _STARTS_WITH_MOVE.match(move):
            end = _END_OF_MOVE.search(move)
            start = " ".join(words[:count])
            return start or (end[1] if end else "")
        if _bare(word) not in _CAMERA_WORDS:
            break
    return part


def is_size_or_angle(text: str) -> bool:
    words = r"\b(?:close.?up|wide|medium|angle|(?:long|full|two|establishing).shot|overhead)\b"
    return bool(re.search(words, spelt_out(text), re.IGNORECASE))


def _bare(word: str) -> str:
    return word.lower().replace(".", "")


def _capitals_spelt_out(part: str) -> str:
    """`OTS Mara` has an abbreviation, but neither `Ms Gray` nor `LOW ANGLE` has one."""
    words = part.split()
    for place, word in enumerate(words):
        is_the_subject = place > 0 and words[place - 1].lower() in ("of", "in", "over")  # WS of LA
        if _is_initials(word) and not is_the_subject:
            words[place] = _ABBREVIATIONS.get(_bare(word), word)
    return " ".join(words)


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
