"""The three-way merge of two edits of a story.

`stored` is the story as it is kept now, and `incoming` is another edit of `base`. What only one of
them changed is taken. Where both changed a value, the stored one stays, and the incoming one is
returned in a conflict. A scene is its id, or else its exact contents.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from storyloom.story.editing.balloons import with_balloons_kept
from storyloom.story.editing.ids import id_of
from storyloom.story.editing.long_form import SECTIONS, ValuePath, written_out
from storyloom.story.editing.story_yaml import Data

SCENE_ORDER: ValuePath = ("scenes",)
"""The path of a conflict whose values are lists of ids."""

_TRANSLATED = ("caption", "title", "author")
# A prompt and its cast describe one picture, so the two are taken or left together.
_PROMPT_AND_CAST = ("prompt", "cast")


@dataclass(frozen=True)
class Conflict:
    """A value that both sides changed. It is None on a side that removed it or never had it."""

    path: ValuePath
    base: Any
    stored: Any
    incoming: Any
    follows: str | None = None
    """For a whole scene, the id of the scene before it in the incoming story."""


@dataclass(frozen=True)
class Merged:
    data: Data
    conflicts: Sequence[Conflict]


def merge(base: Data, stored: Data, incoming: Data) -> Merged:
    merger = _Merger()
    data = merger.record((), base, stored, incoming)
    return Merged(data, merger.conflicts)


def is_same(one: Any, other: Any) -> bool:
    """Compares two values as a story file would have them, where an empty text is left out."""
    return bool(one == other or _without_blanks(one) == _without_blanks(other))


def _without_blanks(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_blanks(item) for item in value]
    if isinstance(value, dict):
        return {key: _without_blanks(item) for key, item in value.items() if item not in ("", None)}
    return None if value == "" else value


class _Merger:
    def __init__(self) -> None:
        self.conflicts: list[Conflict] = []

    def value(
        self, path: ValuePath, base: Any, stored: Any, incoming: Any, follows: str | None = None
    ) -> Any:
        if is_same(incoming, base) or is_same(incoming, stored):
            return stored
        if path == ("scenes",):
            return self._scenes(base or [], stored or [], incoming or [])
        if path == ("settings",):
            return self.record(path, base or {}, stored or {}, incoming or {})
        if len(path) == 1 and path[0] in SECTIONS:
            return self._section(path, base or {}, stored or {}, incoming or {})
        if is_same(stored, base):
            return incoming
        joined = self._joined(path, base, stored, incoming)
        if joined is not None:
            return joined
        self.conflicts.append(Conflict(path, base, stored, incoming, follows))
        return stored

    def record(self, path: ValuePath, base: Data, stored: Data, incoming: Data) -> Data:
        is_scene = path == ("cover",) or (len(path) == 2 and path[0] == "scenes")
        is_prompt_disputed = is_scene and _both_changed(_PROMPT_AND_CAST, base, stored, incoming)
        merged = dict(stored)
        for key in stored | incoming | base:
            old, kept, new = (side.get(key) for side in (base, stored, incoming))
            if is_prompt_disputed and key in _PROMPT_AND_CAST:
                if not is_same(new, old) and not is_same(new, kept):
                    self.conflicts.append(Conflict((*path, key), old, kept, new))
                continue
            value = self.value((*path, key), old, kept, new)
            if value is not None:
                merged[key] = value
            elif kept is not None:
                del merged[key]
        return merged

    def _joined(self, path: ValuePath, base: Any, stored: Any, incoming: Any) -> Any:
        """Merges the parts of a value that both sides changed. Returns None if it has no parts."""
        if stored is None or incoming is None:
            return None
        if len(path) == 3 and path[0] == "scenes" and path[2] == "dialogue":
            return with_balloons_kept(base, stored, incoming)
        was_translated = path[-1] in _TRANSLATED and isinstance(stored, dict)
        if was_translated and isinstance(incoming, str) and base in stored.values():
            return {key: incoming if text == base else text for key, text in stored.items()}
        sides = [base or {}, stored, incoming]
        if len(path) == 2 and path[0] in SECTIONS:
            entry = self.record(path, *(written_out(side, "description") for side in sides))
            return stored if entry == written_out(stored, "description") else entry
        if all(isinstance(side, dict) for side in sides):
            return self.record(path, *sides)
        return None

    def _section(self, path: ValuePath, base: Data, stored: Data, incoming: Data) -> Data:
        """A new name goes where the incoming side has it, so a renamed entry keeps its place."""
        entries = self.record(path, base, stored, incoming)
        order = _with_inserted([name for name in stored if name in entries], incoming, entries)
        return {name: entries[name] for name in order}

    def _scenes(self, base: list[Any], stored: list[Any], incoming: list[Any]) -> list[Any]:
        old, kept, new = (_by_identity(side) for side in (base, stored, incoming))
        predecessors = dict(zip(new, [None, *new], strict=False))
        scenes = {}
        for key in kept | new:
            sides = (old.get(key), kept.get(key), new.get(key))
            scene = self.value(("scenes", key), *sides, follows=predecessors.get(key))
            if scene is not None:
                scenes[key] = scene

        order = [key for key in kept if key in new]
        new_order = [key for key in new if key in kept]
        if order != new_order and is_reordered(old, new):
            if is_reordered(old, kept):
                self.conflicts.append(Conflict(SCENE_ORDER, list(old), order, new_order))
            else:
                order = new_order
        # The stored side's own scenes go in last, so each stays right after the one it follows.
        order = _with_inserted(order, new, scenes)
        order = _with_inserted(order, kept, scenes)
        return [scenes[key] for key in order]


def _both_changed(keys: Sequence[str], base: Data, stored: Data, incoming: Data) -> bool:
    old, kept, new = ([side.get(key) for key in keys] for side in (base, stored, incoming))
    return not is_same(kept, old) and not is_same(new, old)


def _by_identity(scenes: list[Any]) -> dict[str, Any]:
    by_identity = {}
    seen = Counter[str]()
    for scene in scenes:
        identity = id_of(scene) or repr(scene)
        seen[identity] += 1
        if seen[identity] > 1:
            identity = f"{identity} ({seen[identity]})"
        by_identity[identity] = scene
    return by_identity


def is_reordered(one: Collection[str], other: Collection[str]) -> bool:
    """Whether the keys that both have are in different orders."""
    return [key for key in one if key in other] != [key for key in other if key in one]


def _with_inserted(order: list[str], side: Collection[str], wanted: Collection[str]) -> list[str]:
    """Adds each `wanted` key of `side` that `order` lacks, after the key that it follows there."""
    placed = set(order)
    followers: dict[str | None, list[str]] = defaultdict(list)
    leader = None
    for key in side:
        if key in placed:
            leader = key
        elif key in wanted:
            followers[leader].append(key)
    result = followers[None]
    for key in order:
        result += [key, *followers[key]]
    return result
