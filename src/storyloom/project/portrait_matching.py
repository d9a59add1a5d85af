"""Matches portraits to their folders of takes after the story has been edited."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import count

from storyloom.planning.portraits import Portraits
from storyloom.project.manifest import Slot


def renamed_characters(
    before: Sequence[Slot], after: Sequence[Slot], names: Collection[str]
) -> dict[str, str]:
    """Maps each name that has left the story to the new name that took its place in a scene."""
    casts = {slot.key: slot.cast for slot in before}
    old_names = {name for cast in casts.values() for name in cast}
    return {
        old: new
        for slot in after
        if len(cast := casts.get(slot.key, ())) == len(slot.cast)
        for old, new in zip(cast, slot.cast, strict=True)
        if old not in names and new not in old_names
    }


def match_portraits(
    portraits: Portraits,
    slots: Sequence[Slot],
    renamed: Mapping[str, str],
    is_held: Callable[[Slot], bool],
) -> tuple[Slot, ...]:
    """Returns the old slots, and one for each new portrait.

    A new name gets the slot of a name that has left, if their descriptions are the same or
    `renamed` links them. Otherwise, a held slot of a name that has left is marked as unplaced.
    """
    story, by_id = portraits.story, {slot.id or "": slot for slot in slots}
    in_use = {*story.characters, *story.places, *story.things, *portraits.by_id}
    old_names, has_newcomer = {new: old for old, new in renamed.items()}, False
    for key, portrait in portraits.to_draw.items():
        if key not in by_id:
            left = {old: slot for old, slot in by_id.items() if old not in in_use}
            alike = [old for old, slot in left.items() if slot.prompt == portrait.description]
            linked = key.replace(portrait.name, old_names.get(portrait.name, portrait.name), 1)
            if old := next((old for old in (*alike, linked) if old in left), None):
                by_id[key] = by_id.pop(old)
            else:
                used = {slot.key for slot in by_id.values()}
                unused = next(key for key in portrait_keys() if key not in used)
                by_id[key], has_newcomer = Slot(key=unused, prompt="", cast=()), True
        by_id[key] = by_id[key].model_copy(update={"id": key, "prompt": portrait.description})
    for key, slot in by_id.items():
        unplaced = key not in in_use and (slot.unplaced or (has_newcomer and is_held(slot)))
        by_id[key] = slot.model_copy(update={"unplaced": unplaced})
    return tuple(by_id.values())


def portrait_keys() -> Iterator[str]:
    return (hashlib.sha256(f"portrait {n}".encode()).hexdigest()[:8] for n in count())
