"""Find each scene's takes again after the story has been edited."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import count

from storyloom.project.manifest import Slot
from storyloom.story import Story

# The surest signs come first. A sign of None matches nothing.
_SIGNS: list[Callable[[Slot], Hashable]] = [
    lambda slot: slot.id,
    lambda slot: (slot.prompt, slot.cast, slot.extras, slot.caption),
    lambda slot: (slot.prompt, slot.cast, slot.extras),
    lambda slot: (slot.prompt, slot.cast),
    lambda slot: slot.encoded,  # a character was renamed
]
_NEARBY = 10


def match(
    story: Story, slots: Sequence[Slot], shelf: Sequence[Slot]
) -> tuple[tuple[Slot, ...], tuple[Slot, ...]]:
    """A slot for each scene of `story`, and the slots that no scene has any more."""
    scenes = [_describe(story, index) for index in range(len(story.scenes))]
    free = {slot.key: slot for slot in (*slots, *shelf)}
    used = set(free)
    found: dict[int, Slot] = {}
    for sign in _SIGNS:
        waiting: dict[Hashable, deque[str]] = defaultdict(deque)
        for slot in free.values():
            if sign(slot) is not None:
                waiting[sign(slot)].append(slot.key)
        for index, scene in enumerate(scenes):
            if index not in found and (keys := waiting[sign(scene)]):
                found[index] = free.pop(keys.popleft())
    for _, index, key in sorted(_rewordings(scenes, slots, found)):
        if index not in found and key in free:
            found[index] = free.pop(key)

    matched = []
    for index, scene in enumerate(scenes):
        if old := found.get(index):
            kept = {"key": old.key, "picked": old.picked, "locked": old.locked}
        else:
            kept = {"key": _new_key(scene, used)}
        matched.append(scene.model_copy(update=kept))
    return tuple(matched), tuple(free.values())


def _describe(story: Story, index: int) -> Slot:
    scene, resolved = story.scenes[index], story.resolved_scenes[index]
    return Slot(
        key="0" * 8,
        id=scene.id,
        prompt=scene.prompt,
        cast=resolved.cast,
        caption=scene.caption,
        extras=scene.model_dump_json(
            include={"seed", "negative", "characters", "regions", "control"}
        ),
        encoded=f"{' and '.join(resolved.descriptions)} {resolved.words}",
    )


def _rewordings(
    scenes: Sequence[Slot], slots: Sequence[Slot], found: dict[int, Slot]
) -> Iterator[tuple[float, int, str]]:
    """Unmatched scenes that may be old ones reworded, each with a distance, its index and a key."""
    places = {slot.key: place for place, slot in enumerate(slots)}
    captioned = defaultdict(list)
    for slot in slots:
        captioned[slot.caption].append(slot)
    expected = 0
    for index, scene in enumerate(scenes):
        if index in found:
            expected = places.get(found[index].key, expected) + 1
            continue
        twins = captioned[scene.caption]
        twin = twins[0] if scene.caption and len(twins) == 1 else None
        for old in (*slots[max(0, expected - _NEARBY) : expected + _NEARBY], *filter(None, [twin])):
            alike = _likeness(old, scene)
            if _may_be_same(old, scene, alike, same_caption=old is twin):
                moved = abs(places[old.key] - expected) / 1e4
                yield moved - alike - (old is twin) - (old.cast == scene.cast), index, old.key
        expected += 1


def _may_be_same(old: Slot, new: Slot, alike: float, same_caption: bool) -> bool:
    """A wrong guess only files old takes oddly, but with a lock it would show the wrong picture."""
    if old.id and new.id:
        return False
    if old.locked:
        return old.cast == new.cast and alike >= (0.5 if same_caption else 0.8)
    return same_caption or alike >= 0.3


def _likeness(old: Slot, new: Slot) -> float:
    """The share of their words that two prompts have in common."""
    one, other = (set(slot.prompt.lower().split()) for slot in (old, new))
    return 2 * len(one & other) / (len(one) + len(other))


def _new_key(scene: Slot, used: set[str]) -> str:
    """Never the user's text, and the same each time, so that reading a project writes nothing."""
    keys = (hashlib.sha256(f"{n} {scene.prompt}".encode()).hexdigest()[:8] for n in count())
    key = next(key for key in keys if key not in used)
    used.add(key)
    return key
