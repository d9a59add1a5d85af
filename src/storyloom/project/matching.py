"""Find each scene's takes again after the story has been edited."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from difflib import SequenceMatcher
from itertools import count

from storyloom.project.manifest import Slot
from storyloom.story import Story

# The surest signs come first. A sign of None matches nothing.
_SIGNS: list[Callable[[Slot], Hashable]] = [
    lambda slot: slot.id,
    lambda slot: (slot.prompt, slot.cast, slot.extras, slot.caption),
    lambda slot: (slot.prompt, slot.cast, slot.extras),
    lambda slot: (slot.prompt, slot.cast),
]
# These may be chance, so they never bring a scene back from the shelf.
_WEAK_SIGNS: list[Callable[[Slot], Hashable]] = [
    lambda slot: slot.caption or None,
    lambda slot: slot.prompt,
]


def match(
    story: Story, slots: Sequence[Slot], shelf: Sequence[Slot]
) -> tuple[tuple[Slot, ...], tuple[Slot, ...]]:
    """A slot for each scene of `story`, and the slots that no scene has any more."""
    scenes = [_describe(story, index) for index in range(len(story.scenes))]
    free = {slot.key: slot for slot in (*slots, *shelf)}
    used, active = set(free), {slot.key for slot in slots}
    found: dict[int, Slot] = {}
    for sign in _SIGNS + _WEAK_SIGNS:
        waiting: dict[Hashable, deque[str]] = defaultdict(deque)
        for slot in free.values():
            if sign(slot) is not None and (sign in _SIGNS or slot.key in active):
                waiting[sign(slot)].append(slot.key)
        for index, scene in enumerate(scenes):
            if index not in found and (keys := waiting[sign(scene)]):
                found[index] = free.pop(keys.popleft())

    # What is left was reworded, if it stands where a scene that is now gone stood.
    following = dict(zip((None, *(slot.key for slot in slots)), slots, strict=False))
    matched: list[Slot] = []
    previous = None
    for index, scene in enumerate(scenes):
        old, there = found.get(index), following.get(previous)
        if old is None and there and there.key in free and _reworded(there, scene):
            old = free.pop(there.key)
        if old:
            previous = old.key
            kept = {"key": old.key, "picked": old.picked, "locked": old.locked}
        else:
            kept = {"key": _new_key(scene, used)}
        matched.append(scene.model_copy(update=kept))
    return tuple(matched), tuple(free.values())


def _describe(story: Story, index: int) -> Slot:
    scene = story.scenes[index]
    return Slot(
        key="0" * 8,
        id=scene.id,
        prompt=scene.prompt,
        cast=story.stagings[index].cast,
        caption=scene.caption,
        extras=scene.model_dump_json(include={"seed", "negative", "characters"}),
    )


def _reworded(old: Slot, new: Slot) -> bool:
    """Scenes with other ids are other scenes, and a new scene must never inherit a lock."""
    if old.id and new.id:
        return False
    alike = SequenceMatcher(None, old.prompt.lower().split(), new.prompt.lower().split()).ratio()
    return alike >= (0.7 if old.locked else 0.3)


def _new_key(scene: Slot, used: set[str]) -> str:
    """Never the user's text, and the same each time, so that reading a project writes nothing."""
    keys = (hashlib.sha256(f"{n} {scene.prompt}".encode()).hexdigest()[:8] for n in count())
    key = next(key for key in keys if key not in used)
    used.add(key)
    return key
