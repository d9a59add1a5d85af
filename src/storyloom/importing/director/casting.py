"""Has the model describe the members that it noted, and puts them in the story."""

import math
from collections import Counter
from dataclasses import dataclass, field

from storyloom.importing.director.answers import list_form, object_form, text_form, words_of
from storyloom.importing.director.asking import Asker, Json, NoAnswer, Task, size_of
from storyloom.importing.director.draft import STAND_INS, Draft, with_values
from storyloom.importing.director.reading import MOST_IN_A_PART, SECTION_OF, Noted, spelling_of
from storyloom.importing.director.tokens import cut
from storyloom.story import Story
from storyloom.story.editing.long_form import written_out
from storyloom.story.editing.story_yaml import Data
from storyloom.story.guesses import GUESSED, PROPOSED, marked_keys, without_marks
from storyloom.story.series import STATE_KEYS
from storyloom.story.story import MAX_CHARACTERS

_AT_A_TIME = 5
_NONE = "none"
_MEMBER = object_form(
    name=text_form(50), kind={"enum": [*SECTION_OF, _NONE]}, description=text_form(250)
)
_TASK = Task(
    """You prepare a story for an image model, which knows none of its names. Describe each of \
`members`. Each has `notes` on its looks from the whole story, and a `passage` that names it.
- kind: correct it if it is wrong. Answer "none" for what is never seen or is no name at all, \
such as a voice, a sound or an ordinary word.
- description: one English phrase of at most 30 words that begins with "a" or "an", such as "a \
thin boy of nine with red curls, in a green jumper" or "a white cottage with a blue door". For a \
character, give the species or else the age and sex, then hair and usual clothes. Keep the \
author's own words for looks, and contradict none. Where the author gives too few, add plain \
details that suit the story and tell the members apart. Say only what can be seen in every \
picture: no names, relatives, feelings, actions or art style.""",
    object_form(members=list_form(_MEMBER, _AT_A_TIME)),
    answer_tokens=500,
)
_NAMING_KEYS = ("cast", "characters", "states", "from_now_on", "regions")


@dataclass
class Casting:
    """What became of the members."""

    described: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """A reason for each member that got no description."""


def guessed_members(draft: Draft) -> list[str]:
    members = draft.members()
    return [name for _, name, entry in members if marked_keys(entry).get("description") == GUESSED]


def most_questions(guessed: int, parts: int) -> int:
    members = min(guessed + MOST_IN_A_PART * parts, len(SECTION_OF) * MAX_CHARACTERS)
    return math.ceil(members / _AT_A_TIME)


def cast_story(draft: Draft, asker: Asker, notes: dict[str, Noted]) -> Casting:
    before = draft.story
    wanted = [*guessed_members(draft), *_newcomers(before, notes)]
    groups = [wanted[start : start + _AT_A_TIME] for start in range(0, len(wanted), _AT_A_TIME)]
    passages = [passage for _, passage in draft.passages()]
    materials = [_material(draft, asker, group, notes, passages) for group in groups]
    answers = asker.ask_each("describing the cast", _TASK, materials, "members")

    casting = Casting()
    for group, answer in zip(groups, answers, strict=True):
        if isinstance(answer, NoAnswer):
            casting.faults += [answer.why for _ in group]
            continue
        items = {spelling_of(words_of(item.get("name"), 60), group): item for item in answer}
        for name in group:
            _use(draft, name, notes[name].section, items.get(name, {}), casting)
    _add_changes(draft, notes)
    _mend_casts(draft, before)
    draft.read_again()
    return casting


def _newcomers(story: Story, notes: dict[str, Noted]) -> list[str]:
    """As many as the story has room for, with those first that are in most of it."""
    counts = Counter({section: len(getattr(story, section)) for section in STATE_KEYS})
    names = []
    for name in sorted(notes, key=lambda name: -notes[name].parts):
        section = notes[name].section
        if name not in story.members and counts[section] < MAX_CHARACTERS:
            counts[section] += 1
            names.append(name)
    return names


def _material(
    draft: Draft, asker: Asker, names: list[str], notes: dict[str, Noted], passages: list[str]
) -> Json:
    title = cut(draft.story.title, 30)
    share = (asker.room_for(_TASK) - size_of({"title": title})) // len(names)
    members = []
    for name in names:
        looks = list(notes[name].looks)
        guess = draft.story.members.get(name)
        if guess and guess.description not in STAND_INS.values():
            looks.append(guess.description)
        kind = notes[name].section.removesuffix("s")
        member = {"name": name, "kind": kind, "notes": cut("; ".join(looks), share // 2)}
        room = min(share - size_of(member) - 10, 400)
        members.append(member | {"passage": cut(_first_passage(name, passages), room)})
    return {"title": title, "members": members}


def _first_passage(name: str, passages: list[str]) -> str:
    for passage in passages:
        start = passage.lower().find(name.lower())
        if start >= 0:
            word_start = passage.rfind(" ", max(0, start - 130), max(0, start - 100)) + 1
            return passage[word_start or max(0, start - 130) :]
    return ""


def _use(draft: Draft, name: str, section: str, item: Json, casting: Casting) -> None:
    kind = str(item.get("kind")).lower()
    exists = name in draft.story.members
    entry = written_out(draft.data[section][name], "description") if exists else {}
    is_bare = without_marks(entry).keys() <= {"description"}
    if kind == _NONE and not exists:
        return
    if kind == _NONE and is_bare and not _is_used(draft, name, (*_NAMING_KEYS, "prompt", "shot")):
        draft.remove_member(section, name)
        casting.dropped.append(name)
        return

    description = words_of(item.get("description"), 500).rstrip(". ")
    if kind == _NONE or len(description.split()) < 2 or _repeats_name(description, name):
        casting.faults.append("gave no usable answer")
        return
    if description.startswith(("A ", "An ", "The ")):
        description = description[0].lower() + description[1:]
    described = with_values(entry, {"description": description}, PROPOSED)
    new_section = SECTION_OF.get(kind, section)
    if exists and (not is_bare or _is_used(draft, name, _NAMING_KEYS)):
        new_section = section
    if exists and new_section != section:
        draft.remove_member(section, name)
    if draft.set_member(new_section, name, described):
        casting.described.append(name)
        return
    casting.faults.append("gave no usable answer")
    if exists and new_section != section:
        draft.set_member(section, name, entry)


def _repeats_name(description: str, name: str) -> bool:
    """`a grey heron` may describe Heron, but `Mara, a pilot` gives the image model a name."""
    words = description.replace(",", " ").split()
    return not name.islower() and set(name.split()) <= set(words)


def _is_used(draft: Draft, name: str, keys: tuple[str, ...]) -> bool:
    """Whether a value that is no guess has the name, under one of those keys of a scene."""
    names = draft.story.cast()
    for typed in (*draft.scenes, draft.data.get("cover")):
        scene = written_out(typed, "prompt")
        marks = marked_keys(scene)
        for key in keys:
            if not scene.get(key) or marks.get(key) == GUESSED:
                continue
            if key in _NAMING_KEYS:
                used = _names_under(scene, key)
            else:
                used = [*names.names_in(scene[key]), *names.others_in(scene[key])]
            if spelling_of(name, used):
                return True
    return False


def _names_under(scene: Data, key: str) -> list[str]:
    value = scene[key]
    return [name.strip() for name in (value.split(",") if isinstance(value, str) else value)]


def _add_changes(draft: Draft, notes: dict[str, Noted]) -> None:
    """Gives members their outfits and states, unless the user wrote some."""
    for section, name, entry in draft.members():
        key = STATE_KEYS[section]
        if name not in notes or (entry.get(key) and key not in marked_keys(entry)):
            continue
        states = dict(entry.get(key) or {})
        for change in notes[name].changes:
            more = states | {change.name: change.looks}
            changed = with_values(entry, {key: more}, PROPOSED)
            if change.name not in states and draft.set_member(section, name, changed):
                states = more


def _mend_casts(draft: Draft, before: Story) -> None:
    """Takes dropped names out of guessed casts, and keeps who is in a scene that lists nobody."""
    story = draft.with_only({"prompt": "a picture"})
    names = story.cast()
    for index in range(len(draft.positions)):
        scene = draft.scene(index)
        earlier = before.resolved_scenes[index].cast
        cast = [name for name in earlier if name in story.characters]
        if scene.get("cast") is not None:
            needs_guess = len(cast) < len(earlier)
        elif 1 in (len(before.characters), len(story.characters)):
            # A story's only character is in scenes that do not name it.
            cast = list(dict.fromkeys([*cast, *names.names_in(scene["prompt"])]))
            needs_guess = set(cast) != set(draft.with_only(scene).resolved_scenes[0].cast)
        else:
            needs_guess = False
        if needs_guess:
            draft.set_scene(index, with_values(scene, {"cast": cast}, GUESSED))
