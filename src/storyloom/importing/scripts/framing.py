"""Parts the camera's words in a paragraph of action from what the camera sees."""

import re
from dataclasses import dataclass, field

_NAME = r"[^\W\d][\w.-]*(?: [\w.-]+){0,2}?"
_OWNER = rf"(?P<owner>{_NAME})['\u2019][sS]?"
_POV = r"(?:POV|P\.O\.V\.?|POINT OF VIEW)"
_DEGREE = r"(?:(?:EXTREME(?:LY)?|MEDIUM|MED\.|VERY|BIG) )?"
_SURE_SIZE = (
    rf"{_DEGREE}(?:CLOSE[- ]?UP|(?:CLOSE|WIDE|LONG|FULL|MEDIUM|MED\.|TWO|AERIAL|OVERHEAD|TRACKING"
    r"|ESTABLISHING|CRANE|INSERT|REVERSE)[- ]SHOT"
    r"|(?:HIGH|LOW|WIDE|REVERSE|DUTCH)[- ]ANGLE(?: SHOT)?"
    r"|BIRD['\u2019]?S[- ]EYE VIEW|OVER[- ]THE[- ]SHOULDER(?: SHOT)?)"
)
_INITIALS = r"(?:[EMBX]?CU|E\.C\.U\.?|C\.U\.?|[EM]?[WL]S|OTS)"
_SIZE = (
    rf"{_DEGREE}(?:CLOSER?|WIDER?|TIGHT|MEDIUM|INSERT|(?:NEW |ANOTHER )?ANGLE|OVERHEAD|AERIAL"
    rf"|ESTABLISHING|HAND-?HELD|{_POV})"
)
_DIRECTION = r"(?:UP|DOWN|LEFT|RIGHT|IN|OUT|BACK|AWAY|FORWARD|ACROSS|ALONG|AROUND|OVER)\b"
_MANNER = r"(?:(?:SLOW(?:LY)?|QUICK(?:LY)?|WHIP|CRASH) )?"
_MOVE_VERB = r"(?:PAN|TILT|CRANE|DOLLY|DOLLIE|ZOOM|TRACK|PUSH|PULL)"
_CAMERA_MOVE = (
    rf"(?:THE )?CAMERA {_MANNER}(?:{_MOVE_VERB}|FOLLOW|MOVE|RISE|CIRCLE|FIND|HOLD|SWEEP|DRIFT)E?S"
    rf"(?: SLOWLY)?(?: {_DIRECTION}){{0,2}}"
)
_MOVE = (
    rf"(?:(?i:WE) )?{_MANNER}(?:{_MOVE_VERB}(?: {_DIRECTION}){{1,2}}|RACK FOCUS"
    r"|(?:PAN|TILT|DOLLY|ZOOM|TRACK)(?= (?i:TO|WITH)\b))"
)
_SIGN = r" ?(?:[:.,]|--+|[\u2013\u2014]|-(?= )|$)"
_LINK = r" (?i:ON|OF)\b:?"
_MOVE_LINK = r"(?: (?i:TO REVEAL|TO FIND|TO SHOW|REVEALING|TO|ON|AS|WITH)\b)?"

# Each is tried at the start of a sentence. A word with another meaning, such as CLOSE, must be in
# capitals, and have ON or a sign after it.
_SHOULDER = re.compile(rf"(?:OVER|OTS) (?:{_OWNER}|HIS|HER) (?i:SHOULDER)(?:{_LINK}|{_SIGN}|\b)")
_POINT_OF_VIEW = re.compile(
    rf"(?:FROM )?(?:{_OWNER}|(?P<thing>[A-Z]+(?: [A-Z]+){{0,2}})) {_POV}(?: SHOT)?"
    rf"(?:{_LINK}|{_SIGN})"
)
_POINT_OF_VIEW_FIRST = re.compile(rf"{_POV}(?: OF)? (?P<owner>[A-Z]+(?: [A-Z]+)?){_SIGN}")
_FRAMINGS = (
    re.compile(rf"(?P<words>{_SURE_SIZE}|{_INITIALS})(?:{_LINK}|{_SIGN}|(?= ))"),
    re.compile(rf"(?P<words>(?i:{_SURE_SIZE}))(?:{_LINK}|{_SIGN})"),
    re.compile(rf"(?P<words>{_SIZE})(?:{_LINK}|{_SIGN})"),
    re.compile(r"(?P<words>Close|Wide|Tight|Angle) on\b(?! (?:his|her|their|its) heels)"),
    re.compile(r"(?P<words>INSERT|ESTABLISHING)(?= [^a-z]+$)"),
    re.compile(rf"(?P<words>{_MOVE}){_MOVE_LINK}(?:{_SIGN}|(?= ))"),
    re.compile(
        rf"(?P<words>We (?i:{_MANNER}(?:PAN|TILT|ZOOM|PULL BACK|PUSH IN)\b(?: {_DIRECTION})?))"
        rf"{_MOVE_LINK}(?:{_SIGN})?"
    ),
)
_MOVE_ANYWHERE = re.compile(
    rf"(?:\b(?:as|and) )?\b(?P<words>{_CAMERA_MOVE})\b{_MOVE_LINK}(?: ?[,:])?", re.IGNORECASE
)
_SENTENCE_BREAK = re.compile(r"(?<=[.!?]) (?<!MED\. )")
_AS_A_SHOT = {
    "insert": "close-up",
    "insert shot": "close-up",
    "closer": "close",
    "tight": "close",
    "wider": "wide",
    "angle": "",
    "new angle": "",
    "another angle": "",
    "p.o.v": "pov",
    "point of view": "pov",
}


@dataclass
class Framing:
    seen: str = ""
    """The rest of the paragraph."""
    terms: list[str] = field(default_factory=list)
    """Sizes, angles and moves. An empty one stands for a new angle that the script leaves open."""
    shoulder: str = ""
    """Whose shoulder the camera looks over."""
    viewer: str = ""
    """Whose point of view it is."""


def framing_of(action: str) -> Framing:
    framing = Framing()
    sentences = [_without_camera(sentence, framing) for sentence in _SENTENCE_BREAK.split(action)]
    framing.seen = " ".join(filter(None, sentences))
    return framing


def is_camera_line(text: str) -> bool:
    return bool(framing_of(text).terms)


def _without_camera(sentence: str, framing: Framing) -> str:
    rest = sentence
    while rest:
        end = _read_opening(rest, framing)
        if not end:
            break
        rest = rest[end:].lstrip(" .,:-\u2013\u2014")
    framing.terms += [_term(move["words"]) for move in _MOVE_ANYWHERE.finditer(rest)]
    rest = _MOVE_ANYWHERE.sub("", rest)
    if rest == sentence:
        return sentence
    rest = " ".join(rest.split()).replace(" .", ".").lstrip(". ")
    if sentence[0].isupper():
        return rest[:1].upper() + rest[1:]
    return rest


def _read_opening(sentence: str, framing: Framing) -> int:
    """Reads one term at the start of a sentence, and returns where it ends."""
    shoulder = _SHOULDER.match(sentence)
    if shoulder:
        framing.terms.append("over-the-shoulder shot")
        framing.shoulder = shoulder["owner"] or ""
        return shoulder.end()
    for pattern in _FRAMINGS:
        match = pattern.match(sentence)
        if match:
            framing.terms.append(_term(match["words"]))
            return match.end()
    view = _POINT_OF_VIEW.match(sentence) or _POINT_OF_VIEW_FIRST.match(sentence)
    if view:
        framing.terms.append("pov")
        framing.viewer = view["owner"] or view["thing"]
        return view.end()
    return 0


def _term(words: str) -> str:
    term = words.lower().removeprefix("the ").removeprefix("we ").replace("med.", "medium")
    term = term.rstrip(".")
    return _AS_A_SHOT.get(term, term)
