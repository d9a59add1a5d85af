"""Matches scenes and portraits to their folders of takes after the story has been edited."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import count

from storyloom.project.manifest import Slot
from storyloom.story import Story

# Scenes are matched on each of these in turn, most reliable first. None matches nothing.
_CRITERIA: list[Callable[[Slot], Hashable]] = [
    lambda slot: slot.id,
    lambda slot: (slot.prompt, slot.cast, slot.extras, slot.caption),
    lambda slot: (slot.prompt, slot.cast, slot.extras),
    lambda slot: (slot.prompt, slot.cast),
    lambda slot: slot.encoded,  # a character was renamed
]
_EXTRAS = {"seed", "negative", "characters", "regions", "control"}
_NEARBY = 10


def match(
    story: Story, slots: Sequence[Slot], shelf: Sequence[Slot]
) -> tuple[tuple[Slot, ...], tuple[Slot, ...]]:
    """Returns a slot for each scene of `story`, and the old slots that match no scene."""
    scenes = [_slot_for(story, index) for index in range(len(story.scenes))]
    unclaimed = {slot.key: slot for slot in (*slots, *shelf)}
    used = set(unclaimed)
    assigned: dict[int, Slot] = {}
    for criterion in _CRITERIA:
        candidates: dict[Hashable, deque[str]] = defaultdict(deque)
        for slot in unclaimed.values():
            if criterion(slot) is not None:
                candidates[criterion(slot)].append(slot.key)
        for index, scene in enumerate(scenes):
            if index not in assigned and (keys := candidates[criterion(scene)]):
                assigned[index] = unclaimed.pop(keys.popleft())
    for _, index, key in sorted(_rewordings(scenes, slots, assigned)):
        if index not in assigned and key in unclaimed:
            assigned[index] = unclaimed.pop(key)

    matched = []
    for index, scene in enumerate(scenes):
        if old := assigned.get(index):
            fields = {"key": old.key, "picked": old.picked, "locked": old.locked}
        else:
            fields = {"key": _new_key(scene, used)}
        matched.append(scene.model_copy(update=fields))
    return tuple(matched), tuple(unclaimed.values())


def match_portraits(story: Story, names: Sequence[str], slots: Sequence[Slot]) -> tuple[Slot, ...]:
    """Returns the old slots plus one for each new name. Renames are matched by description."""
    by_name = {slot.id: slot for slot in slots}
    for name in names:
        description = story.characters[name].description
        if name not in by_name:
            orphans = (slot for slot in by_name.values() if slot.id not in story.characters)
            old = next((slot for slot in orphans if slot.prompt == description), None)
            keys = (hashlib.sha256(f"portrait {n}".encode()).hexdigest()[:8] for n in count())
            used = {slot.key for slot in by_name.values()}
            new = Slot(key=next(key for key in keys if key not in used), prompt="", cast=())
            by_name[name] = by_name.pop(old.id) if old else new
        by_name[name] = by_name[name].model_copy(update={"id": name, "prompt": description})
    return tuple(by_name.values())


def _slot_for(story: Story, index: int) -> Slot:
    scene, resolved = story.scenes[index], story.resolved_scenes[index]
    return Slot(
        key="0" * 8,
        id=scene.id,
        prompt=scene.prompt,
        cast=resolved.cast,
        caption=scene.caption,
        extras=scene.model_dump_json(include=_EXTRAS),
        encoded=f"{' and '.join(resolved.descriptions)} {resolved.words}",
    )


def _rewordings(
    scenes: Sequence[Slot], slots: Sequence[Slot], assigned: dict[int, Slot]
) -> Iterator[tuple[float, int, str]]:
    """Yields (distance, index, slot key) for unmatched scenes that may be old ones reworded."""
    places = {slot.key: place for place, slot in enumerate(slots)}
    captioned = defaultdict(list)
    for slot in slots:
        captioned[slot.caption].append(slot)
    expected = 0
    for index, scene in enumerate(scenes):
        if index in assigned:
            expected = places.get(assigned[index].key, expected) + 1
            continue
        with_caption = captioned[scene.caption]
        twin = with_caption[0] if scene.caption and len(with_caption) == 1 else None
        for old in (*slots[max(0, expected - _NEARBY) : expected + _NEARBY], *filter(None, [twin])):
            similarity = _similarity(old, scene)
            if _may_be_same(old, scene, similarity, same_caption=old is twin):
                moved = abs(places[old.key] - expected) / 1e4
                yield moved - similarity - (old is twin) - (old.cast == scene.cast), index, old.key
        expected += 1


def _may_be_same(old: Slot, new: Slot, similarity: float, same_caption: bool) -> bool:
    """Decides if `new` rewords `old`. It is stricter if locked, as a mistake would stay on show."""
    if old.id and new.id:
        return False
    if old.locked:
        return old.cast == new.cast and similarity >= (0.5 if same_caption else 0.8)
    return same_caption or similarity >= 0.3


def _similarity(old: Slot, new: Slot) -> float:
    """Returns the fraction of their words that two prompts have in common."""
    one, other = (set(slot.prompt.lower().split()) for slot in (old, new))
    return 2 * len(one & other) / (len(one) + len(other))


def _new_key(scene: Slot, used: set[str]) -> str:
    """Returns an unused folder name. It is deterministic, so opening a project need not save it."""
    keys = (hashlib.sha256(f"{n} {scene.prompt}".encode()).hexdigest()[:8] for n in count())
    key = next(key for key in keys if key not in used)
    used.add(key)
    return key
