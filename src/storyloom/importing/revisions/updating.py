"""Merges a revised file into its story. The base of the merge is what the earlier import read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from storyloom.importing.imported import Imported
from storyloom.importing.revisions.marks import entries_of, unmarked, with_each_entry
from storyloom.story.editing.ids import id_of
from storyloom.story.editing.long_form import SECTIONS, ValuePath, written_out
from storyloom.story.editing.merge import SCENE_ORDER, Conflict, is_reordered, merge
from storyloom.story.editing.story_yaml import Data
from storyloom.story.guesses import PROPOSED, marked_keys, without_marks
from storyloom.story.series import names_in

_NAMED = ("characters", "places")
_WORDS_TO_DRAW = ("prompt", "cast", "shot", "description")


@dataclass(frozen=True)
class Change:
    path: ValuePath
    verb: Literal["added", "removed", "changed", "corrected", "put back"]


@dataclass(frozen=True)
class Update:
    data: Data
    """The story, with the file's changes."""
    changes: Sequence[Change]
    conflicts: Sequence[Conflict]
    words: Mapping[str, str]
    """Each scene's action, caption or prompt by its id, also for those that were removed."""


def updated(marked: Data, base: Imported, new: Imported, series: Data) -> Update:
    """`series` is the story's saved cast, whose members a revised file neither adds nor changes.

    The result has no marks of guesses.
    """
    story = unmarked(marked)
    old_data = _without_members_of(series, _in_terms_of(story, base))
    new_data = _without_members_of(series, _in_terms_of(story, new))
    stored = _without_outdated_proposals(marked, old_data, new_data)
    scenes = merge(old_data, stored, new_data).data["scenes"]
    merged = merge(old_data, stored, _with_what_is_still_used(old_data, new_data, scenes))
    data = {key: value for key, value in merged.data.items() if value or key in story}
    changes = list(_changes(stored, data))

    conflicts = merged.conflicts
    for name, description in new_data["characters"].items():
        characters = data.get("characters") or {}
        if name not in characters and _is_cast(name, scenes):
            data["characters"] = characters | {name: description}
            changes.append(Change(("characters", name), "put back"))
            conflicts = [other for other in conflicts if other.path != ("characters", name)]
    words = _words(story) | _words(data)
    return Update(_with_only_character_kept(story, data, series), changes, conflicts, words)


def _without_outdated_proposals(story: Data, old: Data, new: Data) -> Data:
    """What a language model proposed is no edit of the user's, so it gives way to a revision."""
    old_entries = dict(entries_of(old))
    new_entries = dict(entries_of(new))

    def reverted(path: ValuePath, entry: Data) -> Data:
        before = old_entries.get(path)
        now = new_entries.get(path, {})
        result = without_marks(entry)
        if before is None or all(before.get(key) == now.get(key) for key in _WORDS_TO_DRAW):
            return result
        for key, source in marked_keys(entry).items():
            if source == PROPOSED and key in before:
                result[key] = before[key]
            elif source == PROPOSED and path[0] == "scenes":  # other scenes may use an outfit
                del result[key]
        return result

    return with_each_entry(story, reverted)


def _in_terms_of(story: Data, imported: Imported) -> Data:
    """A name stays in the story's section for it, so a thing that speaks is still a thing."""
    section_of = {
        name.casefold(): section for section in SECTIONS for name in story.get(section) or ()
    }

    def belongs(name: str, section: str) -> bool:
        return section_of.get(name.casefold(), section) == section

    data = _spelt_as_in(story, imported.story_data())
    for section in _NAMED:
        data[section] = {
            name: look for name, look in data[section].items() if belongs(name, section)
        }
    for scene in data["scenes"]:
        if "cast" in scene:
            scene["cast"] = [name for name in scene["cast"] if belongs(name, "characters")]
    return data


def _spelt_as_in(story: Data, imported: Data) -> Data:
    """A name is the same in any case, so the story's spelling is used."""
    respelt = dict(imported)
    for section in _NAMED:
        spellings = {name.casefold(): name for name in story.get(section) or ()}
        entries = imported.get(section, {})
        respelt[section] = {spellings.get(name.casefold(), name): entries[name] for name in entries}
    return respelt


def _without_members_of(series: Data, imported: Data) -> Data:
    saved = names_in(series)
    data = dict(imported)
    for section in _NAMED:
        entries = imported[section]
        data[section] = {name: entries[name] for name in entries if name.casefold() not in saved}
    return data


def _with_what_is_still_used(old: Data, new: Data, scenes: list[Any]) -> Data:
    """A revision removes no setting, and no name that is still in one of the story's scenes."""
    text = repr(scenes)
    kept = {"settings": old.get("settings", {}) | new.get("settings", {})}
    for section in _NAMED:
        used = {name: entry for name, entry in old[section].items() if name in text}
        kept[section] = used | new[section]
    return new | kept


def _is_cast(name: str, scenes: list[Any]) -> bool:
    casts = (scene.get("cast") for scene in scenes if isinstance(scene, dict))
    return any(isinstance(cast, list) and name in cast for cast in casts)


def _with_only_character_kept(story: Data, data: Data, series: Data) -> Data:
    """A story's only character is in scenes that do not name it, until a second one comes."""
    before = _characters(story, series)
    after = _characters(data, series)
    if len(before) != 1 or len(after) < 2 or before[0] not in after:
        return data
    scenes = []
    for scene in data["scenes"]:
        fields = written_out(scene, "prompt")
        is_named = any(name.lower() in fields.get("prompt", "").lower() for name in after)
        is_uncast = "prompt" in fields and "cast" not in fields
        if scene in story["scenes"] and is_uncast and not is_named:
            scenes.append(fields | {"cast": list(before)})
        else:
            scenes.append(scene)
    return data | {"scenes": scenes}


def _characters(story: Data, series: Data) -> list[str]:
    names = [*series.get("characters", ()), *(story.get("characters") or ())]
    return list({name.casefold(): name for name in names}.values())


def _changes(before: Data, after: Data) -> Iterator[Change]:
    for key in before | after:
        if key == "scenes":
            old = _by_id(before[key])
            new = _by_id(after[key])
            yield from _changed_entries((key,), old, new)
            if is_reordered(old, new):
                yield Change(SCENE_ORDER, "changed")
        elif key in (*_NAMED, "settings"):
            yield from _changed_entries((key,), before.get(key) or {}, after.get(key) or {})
        else:
            yield from _changed_value((key,), before.get(key), after.get(key))


def _changed_entries(path: ValuePath, before: Data, after: Data) -> Iterator[Change]:
    for key in before | after:
        old = before.get(key)
        new = after.get(key)
        if len(path) == 1 and isinstance(old, dict) and isinstance(new, dict):
            yield from _changed_entries((*path, key), old, new)
        else:
            yield from _changed_value((*path, key), old, new)


def _changed_value(path: ValuePath, old: Any, new: Any) -> Iterator[Change]:
    if old == new:
        return
    if old is None:
        yield Change(path, "added")
    elif new is None:
        yield Change(path, "removed")
    elif path[-1] in ("caption", "title") and isinstance(new, dict):
        yield Change(path, "corrected")
    else:
        yield Change(path, "changed")


def _words(story: Data) -> dict[str, str]:
    words = {}
    for scene_id, scene in _by_id(story["scenes"]).items():
        texts = (scene.get(key) for key in ("action", "caption", "prompt"))
        words[scene_id] = next((text for text in texts if isinstance(text, str)), "")
    return words


def _by_id(scenes: list[Any]) -> Data:
    return {scene["id"]: scene for scene in scenes if id_of(scene)}
