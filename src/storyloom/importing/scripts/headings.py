"""Reads a scene heading's number, place and time."""

import re
from dataclasses import dataclass

from storyloom.importing.characters import as_name, as_prompt
from storyloom.importing.scripts.framing import framing_of
from storyloom.story.readers.other_kinds import HEADING, INSIDE

_TIME_WORDS = {
    "by day": "day jour día dia giorno tag dag dzień день",
    "at night": "night nuit noche noite notte nacht natt noc ночь ніч",
    "at dawn": "dawn pre-dawn aube amanecer alba рассвет",
    "at dusk": "dusk twilight crépuscule atardecer dämmerung сумерки",
    "at sunset": "sunset",
    "at sunrise": "sunrise",
    "at noon": "noon",
    "at midnight": "midnight",
    "in the morning": "morning matin mañana manhã mattina morgen утро",
    "in the afternoon": "afternoon après-midi tarde pomeriggio nachmittag",
    "in the evening": "evening soir sera abend вечер",
}
_TIMES = {word: time for time, words in _TIME_WORDS.items() for word in words.split()}
_NO_PLACE = re.compile(
    r"(?:.* )?(?:later|earlier|ago|continuous|continued|cont['\u2019]?d|flashback|flashforward)"
    r"|(?:the )?(?:same(?: time)?|present|simultaneous|meanwhile|intercut|moving|driving|montage)"
    r"|various shots|magic hour|(?:18|19|20)\d\d|\d{1,2}(?::\d\d)? ?[ap]\.?m"
)
_ASIDE = re.compile(r"\([^()]*\)|\[[^][]*\]")
_BETWEEN_PARTS = re.compile(r" [-/]+ |-+ | -+|--|[\u2013\u2014]|, |(?<=\w{4})\. ")
_SAYS_WHERE = re.compile(r"(?i)\b(?:in|inside|outside)\b")
_ORDINAL = re.compile(r"(?<=\d)(?:St|Nd|Rd|Th)\b")
_FOUNTAIN_NUMBER = re.compile(r" ?#([\w.-]+)#$")


@dataclass(eq=False)
class Heading:
    text: str = ""
    number: str = "1"
    place: str = ""
    is_inside: bool = False
    time: str = ""
    camera: str = ""
    """The words for the camera that are among its parts."""
    subject: str = ""
    """The words of a heading with no INT or EXT, which may name a place, a person or a thing."""
    is_subject_a_place: bool = False


def heading_of(typed: str, number: str, count: int, before: Heading) -> Heading:
    """`count` is its position among the headings, which is its number if the script gives none."""
    text, typed_number = _without_number(typed)
    heading = Heading(text, typed_number or number.strip(". ") or str(count))
    prefix = HEADING.match(text)
    rest = _ASIDE.sub(" ", text[prefix.end() :] if prefix else text)
    places: list[str] = []
    is_same_time = False
    for typed_part in _BETWEEN_PARTS.split(rest):
        part = typed_part.strip(" .,:")
        words = part.lower().split()
        if not words:
            continue
        framing = framing_of(part)
        is_time = words[-1] in _TIMES and (len(words) == 1 or (bool(places) and len(words) <= 4))
        if is_time:
            heading.time = _TIMES[words[-1]]
        elif _NO_PLACE.fullmatch(" ".join(words)):
            is_same_time = True
        elif framing.terms and not framing.seen:
            heading.camera = part
        elif len(words) > 1 and words[-1] in ("day", "night") and part == rest.strip(" ."):
            places.append(part.rpartition(" ")[0])
            heading.time = _TIMES[words[-1]]
        else:
            places.append(part)
    if prefix:
        place = as_name(as_prompt(" ".join(places).upper()))
        heading.place = _ORDINAL.sub(lambda ending: ending[0].lower(), place) or before.place
        heading.is_inside = prefix["side"].upper().startswith(INSIDE)
    else:
        heading.subject = ", ".join(places)
        heading.is_subject_a_place = bool(heading.time or _SAYS_WHERE.search(heading.subject))
        is_same_time = True
    # A heading such as `THE TRUCK` is a closer look within the scene before it.
    if not prefix and not heading.is_subject_a_place:
        heading.place = before.place
        heading.is_inside = before.is_inside
    if is_same_time and not heading.time:
        heading.time = before.time
    return heading


def _without_number(text: str) -> tuple[str, str]:
    """A shooting script has the number in both margins, and Fountain has it between two `#`."""
    marked = _FOUNTAIN_NUMBER.search(text)
    if marked:
        return text[: marked.start()], marked[1]
    prefix = HEADING.match(text)
    if not prefix or not prefix["number"]:
        return text, ""
    number = prefix["number"]
    return re.sub(rf"(?: {re.escape(number)}\.?)+$", "", text[prefix.start("side") :]), number
