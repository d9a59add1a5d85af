"""Reads the saved cast that a story names as its `series`, and joins it to the story's own."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from storyloom.errors import KeyPath, StoryloomError, Where, excerpt, listed, warn
from storyloom.files.record import Record
from storyloom.story.locations import Location, absolute_path
from storyloom.story.members import Character, PlaceOrThing, short_for
from storyloom.story.problems import StoryProblem
from storyloom.story.readers.document import Document
from storyloom.story.readers.formats import read_document
from storyloom.story.text import Line, Phrase, single_spaced

CAST_FILE = "cast.yaml"
PORTRAIT_KEYS = {"characters": "portrait", "places": "picture", "things": "picture"}
"""The key of a member's portrait, in each section of a story."""
STATE_KEYS = {"characters": "outfits", "places": "states", "things": "states"}
_PICTURE_KEYS = ("style_picture", "portrait", "picture", "photo")
_LOOK_KEYS = ("portrait", "picture", "photo", "reference")

_Data = dict[str, Any]
_Characters = dict[Phrase, Annotated[Character, short_for("description", Character)]]
_PlacesOrThings = dict[Phrase, Annotated[PlaceOrThing, short_for("description", PlaceOrThing)]]


class _SavedCast(Record):
    """All that a cast file may hold. It may come from someone else, so it has no settings."""

    style: Line = ""
    style_picture: Location | None = None
    characters: _Characters = Field(default_factory=dict)
    places: _PlacesOrThings = Field(default_factory=dict)
    things: _PlacesOrThings = Field(default_factory=dict)


@dataclass
class _Joined(Document):
    """A story's data with a saved cast in it."""

    cast: Document = field(kw_only=True)

    def where(self, key: KeyPath) -> Where:
        if _known_length(key, self.cast) > _known_length(key, self):
            return self.cast.where(key)
        return super().where(key)


def with_series(story: Document) -> Document:
    """Returns the story with the cast and style of its series, if it names one."""
    data = story.data
    if not isinstance(data, dict):
        return story
    folder = series_folder(data.get("series"), story.path)
    if folder is None:
        return story
    cast = _read_cast(folder, story.where(("series",)))
    saved: Any = cast.data

    joined = dict(data)
    is_restyled = _has_another_style(data, saved, story.path.parent)
    if data.get("style") is None:
        joined["style"] = saved.get("style")
    if data.get("style_picture") is None and not is_restyled:
        joined["style_picture"] = saved.get("style_picture")
    redrawn: list[str] = []
    for section in PORTRAIT_KEYS:
        entries = data.get(section) or {}
        if isinstance(entries, dict):
            members = saved.get(section, {})
            joined[section] = _joined_section(section, members, entries, is_restyled, redrawn)
    if redrawn:
        changed = "style" if is_restyled else "description"
        warn(
            f"The {changed} is not the one saved in the series, so this story has its own "
            f"portrait of {listed(map(excerpt, redrawn), 5)}, made from the saved portrait."
        )
    return _Joined(story.path, joined, story.lines, cast=cast)


def series_folder(typed: object, story_file: Path) -> Path | None:
    """The folder that the value of `series` names. Checking the story reports any other value."""
    if not isinstance(typed, str) or not typed:
        return None
    return Path(absolute_path(typed, story_file.parent))


def saved_cast(folder: str | Path | None) -> _Data:
    """The cast in a folder, with absolute paths and no short forms. It is empty if unreadable."""
    if folder is None:
        return {}
    try:
        saved: Any = _read_cast(Path(folder), Where()).data
    except StoryloomError:  # reading the story reports it
        return {}
    return dict(saved)


def cast_named_by(story: _Data, story_file: Path) -> _Data:
    """The saved cast of a story that is being edited, and so may not be valid."""
    return saved_cast(series_folder(story.get("series"), story_file))


def without_series(story: _Data) -> _Data:
    """Takes out of a whole story's data, whose paths are absolute, what its series gave it."""
    saved = saved_cast(story.get("series"))
    if not saved:  # the story has all that it needs without the folder
        return _without(story, "series")
    data = _beyond(story, _without(saved, *PORTRAIT_KEYS))
    for section, portrait_key in PORTRAIT_KEYS.items():
        entries = dict(data.pop(section, {}))
        for name, member in _respelt(saved.get(section, {}), entries).items():
            photo = member.get(portrait_key) or member.get("photo")
            given = _beyond(entries.pop(name, {}), member | {"photo": photo})
            if given:
                entries[name] = given
        if entries:
            data[section] = entries
    return data


def names_in(cast: _Data) -> set[str]:
    """The names of all members in lower case, since a name is the same in any case."""
    return {name.casefold() for section in PORTRAIT_KEYS for name in cast.get(section, ())}


def _read_cast(folder: Path, named_at: Where) -> Document:
    file = folder / CAST_FILE
    if not os.path.isfile(file):  # noqa: PTH113 (pathlib raises on a name that is too long)
        raise StoryloomError(
            f"The series is missing: there is no {file}. Give `series` the path of the saved "
            "cast's folder, from this story file.",
            StoryProblem.SERIES_MISSING,
            named_at,
        )
    if not _is_inside(file, folder):
        raise StoryloomError(f"{file} is a link that leads out of its folder. Put the file there.")
    document = read_document(file)
    if not isinstance(document.data, dict):
        sentence = "a saved cast should be 'key: value' pairs, such as `characters:`."
        raise document.error(document.lines.get((), 1), sentence)
    cast = _SavedCast.parse(document.data, document.where)
    data = _with_checked_paths(cast.model_dump(exclude_defaults=True), (), document)
    return Document(file, data, document.lines)


def _with_checked_paths(value: Any, key: KeyPath, document: Document) -> Any:
    """A cast from someone else must not have other pictures of the user's sent to a service."""
    if isinstance(value, dict):
        return {name: _with_checked_paths(value[name], (*key, name), document) for name in value}
    if key[-1] not in _PICTURE_KEYS:
        return value
    folder = document.path.parent
    file = absolute_path(value, folder)
    if not _is_inside(Path(file), folder):
        sentence = f"{excerpt(value)} leads out of the cast's folder. Put the picture in it."
        raise StoryloomError(sentence, where=document.where(key))
    if not os.path.isfile(file):  # noqa: PTH113
        sentence = f"the cast's folder has no picture {excerpt(value)}."
        raise StoryloomError(sentence, where=document.where(key))
    return file


def _is_inside(file: Path, folder: Path) -> bool:
    return Path(os.path.realpath(file)).is_relative_to(os.path.realpath(folder))


def _has_another_style(story: _Data, saved: _Data, base: Path) -> bool:
    if _differs(story.get("style"), saved.get("style", "")):
        return True
    picture = story.get("style_picture")
    if not isinstance(picture, str):
        return False
    if "style_picture" not in saved:
        return True
    # Few stories need Pillow to be read, and it would slow every command's start.
    from storyloom.files.pictures import open_in_srgb

    given = open_in_srgb(Path(absolute_path(picture, base)))
    return given.tobytes() != open_in_srgb(Path(saved["style_picture"])).tobytes()


def _differs(typed: object, saved: str) -> bool:
    return typed is not None and single_spaced(str(typed)) != saved


def _joined_section(
    section: str, saved: _Data, entries: _Data, is_restyled: bool, redrawn: list[str]
) -> _Data:
    """Adds to `redrawn` the names whose saved portrait has become their photo."""
    joined = {}
    for name, member in _respelt(saved, entries).items():
        given = _written_out(entries.get(name))
        if given is None:
            continue
        if _differs(given.get("description"), member["description"]):
            member = _without(member, "seen")
            is_changed = True
        else:
            is_changed = is_restyled
        if given.keys() & _LOOK_KEYS:
            member = _without(_in_words(member, section), "seen")
        elif is_changed:
            photo = member.get(PORTRAIT_KEYS[section]) or member.get("photo")
            member = _in_words(member, section)
            if photo:
                member["photo"] = photo
                redrawn.append(name)
        joined[name] = member | given
        key = STATE_KEYS[section]
        if isinstance(given.get(key), dict):
            joined[name][key] = _joined_states(member.get(key, {}), given[key])
    return joined | _without(entries, *joined)


def _joined_states(saved: _Data, entries: _Data) -> _Data:
    joined = {}
    for name, state in _respelt(saved, entries).items():
        given = _written_out(entries.get(name))
        if given is not None and not _differs(given.get("description"), state["description"]):
            joined[name] = state | given
    return joined | _without(entries, *joined)


def _in_words(member: _Data, section: str) -> _Data:
    """Returns a saved member with no pictures, of itself or of its states."""
    key = STATE_KEYS[section]
    states = {name: _without(state, "picture") for name, state in member.get(key, {}).items()}
    return _without(member, *_LOOK_KEYS) | {key: states}


def _respelt(saved: _Data, entries: _Data) -> _Data:
    """A name is the same in any case, so the story's spelling is used."""
    spellings = {single_spaced(name).casefold(): name for name in entries}
    return {spellings.get(name.casefold(), name): value for name, value in saved.items()}


def _written_out(entry: object) -> _Data | None:
    """The keys that an entry gives. None is for a value that checking the story will report."""
    if entry is None or isinstance(entry, str):
        entry = {"description": entry or None}
    if not isinstance(entry, dict):
        return None
    return {key: value for key, value in entry.items() if value is not None}


def _without(record: _Data, *keys: str) -> _Data:
    return {key: value for key, value in record.items() if key not in keys}


def _beyond(record: _Data, saved: _Data) -> _Data:
    """The values, at any depth, that `saved` does not have."""
    beyond = {}
    for key, value in record.items():
        if isinstance(value, dict) and isinstance(saved.get(key), dict):
            value = _beyond(value, saved[key])
        if value and value != saved.get(key):
            beyond[key] = value
    return beyond


def _known_length(key: KeyPath, document: Document) -> int:
    """How much of a key's path the document's file has."""
    lengths = range(1, len(key) + 1)
    return sum(key[:length] in document.lines for length in lengths)
