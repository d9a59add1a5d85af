"""Makes shots of a screenplay: one for each paragraph of action, with the dialogue after it."""

import re
from collections import Counter
from dataclasses import dataclass, field

from storyloom.errors import StoryloomError, listed
from storyloom.importing.characters import (
    as_name,
    as_prompt,
    description_of,
    with_article,
    without_introduction,
)
from storyloom.importing.imported import Imported, ImportedScene
from storyloom.importing.numbering import unused_id
from storyloom.importing.screenplay_files import Element
from storyloom.story.dialogue import MAX_SPEECHES, Speech
from storyloom.story.readers.other_kinds import HEADING
from storyloom.story.story import MAX_CHARACTERS
from storyloom.story.text import MAX_SCENES, with_plain_spaces

_SPEECHES_IN_A_SHOT = 4
_LONGEST_PROMPT = 700
_TIMES = {
    "day": "by day",
    "night": "at night",
    "dawn": "at dawn",
    "dusk": "at dusk",
    "sunset": "at sunset",
    "sunrise": "at sunrise",
    "noon": "at noon",
    "midnight": "at midnight",
    "morning": "in the morning",
    "afternoon": "in the afternoon",
    "evening": "in the evening",
}
_SAME_TIME = re.compile(r"continuous|later|same|cont'?d|flashback|present")
_CAMERA = re.compile(
    r"((?:EXTREME |MEDIUM |VERY )?(?:CLOSE[- ]?UP|CLOSE|WIDE|LONG SHOT|TWO[- ]SHOT|E?CU|POV|INSERT"
    r"|(?:HIGH|LOW|REVERSE) ANGLE|ANGLE|OVERHEAD|AERIAL|ESTABLISHING)(?: SHOT| ANGLE)?)"
    r"(?: ON\b:?| OF\b| ?[-:\u2013\u2014]+|\.?$) *(.*)"
)
_NOT_A_BODY = re.compile(
    r"(?i)\b(?:narrator|voices?|radio|tv|phone|intercom|machine|announcer|all|both|everyone|and)\b"
)
_TRANSITION = re.compile(
    r"(?:FADE|CUT|DISSOLVE|SMASH|THE END|END\b|BLACKOUT|TITLE|SUPER\b|BACK TO|INTERCUT)[^a-z]*"
    r"|(?:SUPER(?:IMPOSE)?|TITLE(?: CARD)?|CHYRON):.*"
)


@dataclass
class _Heading:
    text: str = ""
    number: str = "1"
    place: str = ""
    is_inside: bool = False
    time: str = ""


@dataclass
class _Shot:
    heading: _Heading
    action: str = ""
    camera: str = ""
    speeches: list[tuple[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_screenplay(elements: list[Element]) -> Imported:
    head = {kind: text for kind, text, _ in elements if kind in ("title", "author")}
    story = Imported(head=head)
    shots = _shots(elements)
    if len(shots) > MAX_SCENES:
        shots = _one_for_each_heading(shots)
        story.guesses.append(
            f"A shot for each paragraph would make over {MAX_SCENES}, so each heading is one shot. "
            "Its first paragraph is the prompt, and the rest are notes."
        )
    else:
        story.guesses.append(
            "Each paragraph of action is a shot, with the dialogue that follows it."
        )
    if not 0 < len(shots) <= MAX_SCENES:
        raise StoryloomError(f"A story needs from 1 to {MAX_SCENES} shots, not {len(shots)}.")
    action = "\n".join(element.text for element in elements if element.kind == "action")
    speakers = Counter(speaker for shot in shots for speaker in _seen_speakers(shot))
    # Someone who never speaks is introduced in capitals, with a description.
    silent = re.findall(
        r"(?<![\w ]{2}[A-Z] )\b([A-Z]{2,20}(?: [A-Z]{2,20})?)(?:, an? | \(\d)", action
    )
    spoken = {word for name in speakers for word in name.upper().split()}
    names = list(speakers)
    names += [as_name(capitals) for capitals in silent if spoken.isdisjoint(capitals.split())]
    for name in list({name.casefold(): name for name in names}.values())[: 4 * MAX_CHARACTERS]:
        story.add_character(name, description_of(name, action))
    if story.characters:
        story.guesses.append(f"The characters are {listed(story.characters)}.")
    _add_scenes(story, shots, _add_places(story, shots))
    return story


def _shots(elements: list[Element]) -> list[_Shot]:
    shots: list[_Shot] = []
    heading = _Heading()
    heading_count = 0
    headings_with_shots = 0
    speaker = ""
    direction = ""
    camera = ""
    notes: list[str] = []  # for the next shot

    def start(action: str = "") -> None:
        nonlocal camera, notes, headings_with_shots
        if not is_current():
            headings_with_shots += 1
        if headings_with_shots > MAX_SCENES:
            raise StoryloomError(
                f"A story needs from 1 to {MAX_SCENES} shots, and this has more headings than that."
            )
        shots.append(_Shot(heading, action, camera, notes=notes))
        camera = ""
        notes = []

    def is_current() -> bool:
        return bool(shots) and shots[-1].heading is heading

    def add_note(note: str) -> None:
        if is_current():
            shots[-1].notes.append(note)
        else:
            notes.append(note)

    for kind, text, number in [*elements, Element("heading", "")]:
        if direction and kind not in ("dialogue", "parenthetical"):
            add_note(speaker + direction)
            direction = ""
        framing = _CAMERA.fullmatch(text) if kind in ("heading", "shot", "action") else None
        if kind == "transition" or (kind in ("heading", "action") and _TRANSITION.fullmatch(text)):
            add_note(text)
        elif framing:
            camera = "" if framing[1] in ("ANGLE", "INSERT") else framing[1].lower()
            if framing[2]:
                start(framing[2])
        elif kind == "heading":
            if heading.place and not is_current():
                start()
            heading_count += 1
            heading = _heading(text, number or str(heading_count), heading)
        elif kind in ("action", "shot"):
            start(text)
        elif kind == "character":
            name, bracket, rest = re.sub(r"(?i) ?\(cont['\u2019]?d\.?\)", "", text).partition("(")
            speaker = f"{as_name(name)} {bracket}{rest}".strip()
            direction = ""
        elif kind == "parenthetical":
            direction += f" ({text.strip('()')})"
        elif kind == "dialogue":
            bracketed = re.match(r"(\([^()]{1,100}\))\s(.+)", text)
            if bracketed:
                direction += f" {bracketed[1]}"
                text = bracketed[2]
            if camera or not is_current() or len(shots[-1].speeches) == _SPEECHES_IN_A_SHOT:
                start()
            shots[-1].speeches.append(((speaker + direction).strip(), text))
            direction = ""
    return shots


def _heading(text: str, number: str, before: _Heading) -> _Heading:
    prefix = HEADING.match(text)
    rest = re.sub(r"\([^()]*\)", "", text[prefix.end() :] if prefix else text)
    parts = [part.strip(" .") for part in re.split(r" [-\u2013\u2014]+ |--|, ", rest)]
    places: list[str] = []
    time = ""
    for part in filter(None, parts):
        words = part.lower().split()
        if len(words) <= 3 and words[-1] in _TIMES:
            time = _TIMES[words[-1]]
        elif places and _SAME_TIME.search(part.lower()):
            time = time or before.time
        else:
            places.append(as_name(as_prompt(part.upper())))
    place = " ".join(places).strip()
    if not prefix:
        return _Heading(text, number, place, before.is_inside, before.time)
    return _Heading(text, number, place, text.upper().startswith("INT"), time)


def _one_for_each_heading(shots: list[_Shot]) -> list[_Shot]:
    merged: list[_Shot] = []
    for shot in shots:
        last = merged[-1] if merged and merged[-1].heading is shot.heading else None
        if last and len(last.speeches) < MAX_SPEECHES - 4 and len("".join(last.notes)) < 2000:
            last.speeches += shot.speeches
            last.notes += filter(None, (shot.action, *shot.notes))
        else:
            merged.append(shot)
    return merged


def _seen_speakers(shot: _Shot) -> list[str]:
    speeches = (Speech.model_construct(speaker=who, text=text) for who, text in shot.speeches)
    seen = (speech.name for speech in speeches if speech.name and not speech.is_unseen)
    return [name for name in dict.fromkeys(seen) if not _NOT_A_BODY.search(name)]


def _add_places(story: Imported, shots: list[_Shot]) -> dict[str, str]:
    """Returns how a prompt refers to each heading's place: by its name, or else in words."""
    counts = Counter(shot.heading.place for shot in shots if shot.heading.place)
    main = {place for place, _ in counts.most_common(MAX_CHARACTERS)}
    names = story.names()
    people = {name.casefold() for name in story.characters}
    phrases = {}
    for place in counts:
        words = re.sub(r"^.*['\u2019]s ", "", place)  # whose kitchen it is means nothing to a model
        description = with_article(words.lower())
        if place in main and place.casefold() not in people and not names.names_in(words):
            story.places[place] = description
            phrases[place] = place
        else:
            phrases[place] = description
    if story.places:
        story.guesses.append(f"The headings name these places: {listed(story.places, 8)}.")
    return phrases


def _add_scenes(story: Imported, shots: list[_Shot], places: dict[str, str]) -> None:
    names = story.names()
    ids: set[str] = set()
    heading_before = None
    for shot in shots:
        heading = shot.heading
        is_new_heading = heading is not heading_before
        heading_before = heading
        notes = [heading.text] if is_new_heading else []
        action = _in_lower_case(shot.action, story)
        for name in set(names.names_in(action)):
            action = without_introduction(action, name, story.characters[name])
        action = as_prompt(action).rstrip(".")
        if len(action) > _LONGEST_PROMPT:
            action = action[:_LONGEST_PROMPT].rpartition(". ")[0] or action[:_LONGEST_PROMPT]
            notes.append(shot.action)
        notes += shot.notes
        speakers = _seen_speakers(shot)
        cast = [*names.names_in(action), *speakers]
        if (
            not cast
            and not is_new_heading
            and re.search(r"(?i)\b(?:he|she|they|his|her)\b", action)
        ):
            cast = story.scenes[-1].cast
        first_suffix = "-1" if heading.number[-1].isalpha() else "a"
        scene_id = unused_id(heading.number + first_suffix, ids)
        ids.add(scene_id)
        dialogue = [{speaker or "text": text} for speaker, text in shot.speeches]
        source = " ".join((heading.place, shot.action, *(text for _, text in shot.speeches)))
        scene = ImportedScene(
            id=scene_id,
            prompt=_prompt(action, speakers, heading, places),
            cast=cast,
            keys={
                "shot": shot.camera,
                "dialogue": dialogue,
                "notes": "\n".join(filter(None, notes)),
            },
            source=with_plain_spaces(source),
        )
        story.scenes.append(scene)


def _prompt(action: str, speakers: list[str], heading: _Heading, places: dict[str, str]) -> str:
    parts = []
    if action:
        parts.append(action)
    elif speakers:
        parts.append(f"{' and '.join(speakers)} talking")
    if heading.place:
        preposition = "inside" if heading.is_inside else "at"
        parts.append(f"{preposition} {places[heading.place]}")
    if heading.time:
        parts.append(heading.time)
    return ", ".join(parts) or "an empty stage"


def _in_lower_case(action: str, story: Imported) -> str:
    """Screenplays put first appearances and sounds in capitals. Names get their usual spelling."""
    names = {name.upper(): name for name in story.characters}
    known = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
    capitals = rf"(?<!\w)(?:{known}|[A-Z]{{2,}}|(?<=[A-Z]['\u2019])S)(?!\w)"
    return re.sub(capitals, lambda match: names.get(match[0], match[0].lower()), action)
