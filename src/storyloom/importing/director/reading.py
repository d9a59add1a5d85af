"""Has the model read the whole story in parts, and gathers what it notes of each member."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from storyloom.importing.director.answers import (
    WHOLE_NUMBER,
    list_form,
    number_of,
    object_form,
    text_form,
    words_of,
)
from storyloom.importing.director.asking import Asker, Json, NoAnswer, Task, objects_in, size_of
from storyloom.importing.director.draft import Draft
from storyloom.importing.director.tokens import cut, packed, pieces_of
from storyloom.story.noun_phrases import without_article

SECTION_OF = {"character": "characters", "place": "places", "thing": "things"}
MOST_IN_A_PART = 20
_LONGEST_PART = 8000
"""In tokens. A longer one would have more members than an answer may list."""
_NARRATOR = "narrator"
_CHANGE = object_form(
    name=text_form(30), looks=text_form(120), first_scene=WHOLE_NUMBER, last_scene=WHOLE_NUMBER
)
_MEMBER = object_form(
    name=text_form(50),
    kind={"enum": list(SECTION_OF)},
    looks=text_form(300),
    changes=list_form(_CHANGE, 4),
)
_TASK = Task(
    """You prepare a story for its illustrator. `story` has numbered scenes from it. List whatever \
must look the same in several pictures, the most important first: each character who is seen \
(not a crowd, or someone only heard or spoken of), and each place and thing that comes back.
- name: as the story spells it, in the story's language, with no article. Use a name from `known` \
if it means the same one. A storyteller who is seen but has no name is "Narrator".
- looks: the author's own words on its age, sex, species, body, colours and clothes, copied from \
these scenes. Leave it empty if there are none.
- changes: only where the story gives it other clothes or another state for a while. Each has a \
name of one word, such as "pyjamas", its looks in English, such as "in striped pyjamas" or "with \
its roof fallen in", and the first and last scene in which it holds. \
A mood or a pose is no change.""",
    object_form(members=list_form(_MEMBER, MOST_IN_A_PART)),
    answer_tokens=1000,
)


@dataclass(frozen=True)
class Change:
    """An outfit or a state, and scenes in which it holds."""

    name: str
    looks: str
    numbers: range


@dataclass
class Noted:
    section: str
    looks: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    parts: int = 0
    """How many parts of the story have it."""


def room_for_text(asker: Asker) -> int:
    return min(asker.room_for(_TASK) * 5 // 6, _LONGEST_PART)


def parts_of(draft: Draft, asker: Asker) -> list[Json]:
    room = room_for_text(asker)
    pieces = [
        f"[{number}] {piece}"
        for number, passage in draft.passages()
        for piece in pieces_of(passage, room - 12)
    ]
    parts = []
    for run in packed(map(size_of, pieces), room):
        story = pieces[run.start : run.stop]
        text = " ".join(story).casefold()
        known = [name for name in draft.story.members if name.casefold() in text]
        known_names = cut(", ".join(known), asker.room_for(_TASK) - room - 12)
        parts.append({"known": known_names, "story": story})
    return parts


def read_story(draft: Draft, asker: Asker, parts: list[Json]) -> tuple[dict[str, Noted], list[str]]:
    """Returns the notes by each member's name, and a reason for each part that got no answer."""
    notes: dict[str, Noted] = {}
    for section in SECTION_OF.values():
        notes |= {name: Noted(section) for name in getattr(draft.story, section)}
    faults = []
    answers = asker.ask_each("reading the story", _TASK, parts, "members")
    for part, answer in zip(parts, answers, strict=True):
        if isinstance(answer, NoAnswer):
            faults.append(answer.why)
        else:
            _note(answer[:MOST_IN_A_PART], " ".join(part["story"]), notes)
    return notes, faults


def _note(members: list[Json], text: str, notes: dict[str, Noted]) -> None:
    typed_names = [without_article(words_of(member.get("name"), 60)) for member in members]
    listed = {typed.casefold() for typed in typed_names}
    for typed, member in zip(typed_names, members, strict=True):
        section = SECTION_OF.get(str(member.get("kind")).lower())
        if not typed or not section:
            continue
        name = spelling_of(typed, notes)
        if name is None and section == "characters":
            others = [other for other in notes if notes[other].section == section]
            name = fuller_or_shorter(typed, [one for one in others if one.casefold() not in listed])
        if name is None and _is_in(typed, text):
            name = _out_of_capitals(typed, section)
        if name is None:
            continue
        noted = notes.setdefault(name, Noted(section))
        noted.parts += 1
        looks = words_of(member.get("looks"), 1000)
        if looks and looks not in noted.looks:
            noted.looks.append(looks)
        noted.changes += _changes_in(member)


def _changes_in(member: Json) -> list[Change]:
    changes = []
    for change in objects_in(member.get("changes"))[:4]:
        name = words_of(change.get("name"), 40).lower()
        looks = words_of(change.get("looks"), 200).rstrip(".")
        first = number_of(change.get("first_scene")) or 0
        last = number_of(change.get("last_scene")) or first
        if name and looks:
            changes.append(Change(name, looks, range(first, last + 1)))
    return changes


def spelling_of(typed: str, names: Iterable[str]) -> str | None:
    wanted = without_article(typed).casefold()
    return next((name for name in names if without_article(name).casefold() == wanted), None)


def fuller_or_shorter(typed: str, names: Iterable[str]) -> str | None:
    """Returns `Mara` for `Mara Voss`, or the other way round, if only one name fits."""
    words = set(typed.casefold().split())
    fitting = []
    for name in names:
        other = set(name.casefold().split())
        if words and (words <= other or other <= words):
            fitting.append(name)
    return fitting[0] if len(fitting) == 1 else None


def _is_in(name: str, text: str) -> bool:
    """Other scripts join endings or words to a name, so only Latin letters may not follow it."""
    if name.casefold() == _NARRATOR:
        return True
    if "," in name or (name.isascii() and len(name) < 2):
        return False
    return bool(re.search(rf"(?<![a-z]){re.escape(name)}(?![a-z])", text, re.IGNORECASE))


def _out_of_capitals(name: str, section: str) -> str:
    """A script's capitals are not part of a name."""
    if not name.isupper():
        return name
    return name.title() if section == "characters" else name.lower()
