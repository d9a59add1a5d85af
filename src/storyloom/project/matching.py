"""Matches scenes and portraits to their folders of takes, after the story has been edited.

A scene is its id, or else its exact prompt and cast. A portrait is its name, or else its exact
description. Nothing is matched for being similar.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from itertools import count

from storyloom.planning.ids import PortraitId
from storyloom.planning.plan import Plan
from storyloom.project.manifest import Slot
from storyloom.project.names import Names
from storyloom.project.script import Script
from storyloom.story import Story

IsHeld = Callable[[Slot], bool]
"""Whether a slot is locked or shows the user's own picture, and so is never drawn again."""

_EXTRAS = {"seed", "negative", "characters", "states", "regions", "shot"}
_SUPPLIED = "supplied "
_NO_KEY = "0" * 8
# What two scenes can have in common, the most telling first.
_SAME_SCENE: tuple[Callable[[Slot], Hashable], ...] = (
    lambda slot: (slot.prompt, slot.cast, slot.extras, slot.caption),
    lambda slot: (slot.prompt, slot.cast, slot.extras),
    lambda slot: (slot.prompt, slot.cast),
    lambda slot: slot.unnamed or None,
)


def scene_slots(story: Story) -> list[Slot]:
    """What each scene is recognised by. These slots have no folder yet."""
    names = Names(story)
    slots = []
    heading = ""
    for scene, resolved in zip(story.scenes, story.resolved_scenes, strict=True):
        cast = " and ".join(resolved.typed_descriptions)
        unnamed = f"{cast}: {names.as_descriptions(scene.prompt)}"
        heading = "" if scene.layout == "cover" else scene.heading or heading
        script = Script(
            prompt=scene.prompt, action=scene.action or "", heading=heading, unnamed=unnamed
        )
        slot = Slot(
            key=_NO_KEY,
            id=scene.id,
            prompt=scene.prompt,
            cast=resolved.cast,
            unnamed=unnamed,
            extras=scene.model_dump_json(include=_EXTRAS, exclude_defaults=True),
            caption=scene.caption,
            script=script,
        )
        slots.append(slot)
    return slots


def match_scenes(
    story: Story, slots: Sequence[Slot], removed: Sequence[Slot], is_held: IsHeld
) -> tuple[tuple[Slot, ...], tuple[Slot, ...]]:
    """Returns a slot for each scene of `story`, and the old slots that match no scene.

    A held slot that matches no scene is marked as unplaced, if any scene could be its own.
    """
    scenes = scene_slots(story)
    by_id = {slot.id: slot for slot in (*removed, *slots) if slot.id}
    matches = {index: by_id[scene.id] for index, scene in enumerate(scenes) if scene.id in by_id}
    for candidates in (slots, removed):
        _match_by_contents(matches, scenes, candidates, is_held, story.characters)
    used_keys = {slot.key for slot in (*slots, *removed)}
    matched = []
    for index, scene in enumerate(scenes):
        if index in matches:
            kept = {"key": matches[index].key, "choice": matches[index].choice}
            matched.append(scene.model_copy(update=kept))
        else:
            matched.append(scene.model_copy(update={"key": _new_key(scene.prompt, used_keys)}))

    keys = {slot.key for slot in matched}
    has_newcomer = bool(keys - {slot.key for slot in slots})
    prompts = {scene.prompt for scene in scenes}
    left = [slot for slot in removed if slot.key not in keys]
    for slot in slots:
        if slot.key not in keys:
            may_be_here = has_newcomer or (slot.prompt in prompts and not slot.id)
            left.append(slot.model_copy(update={"unplaced": may_be_here and is_held(slot)}))
    return tuple(matched), tuple(left)


def with_script_changes(
    scenes: Sequence[Slot], old_slots: Sequence[Slot], is_held: IsHeld
) -> tuple[Slot, ...]:
    """Notes the earlier words of each held scene whose script has changed since it was chosen."""
    old_by_key = {slot.key: slot for slot in old_slots}
    noted = []
    for scene in scenes:
        old = old_by_key.get(scene.key, scene)
        # A project of an earlier release has stored only the prompt.
        earlier = (
            old.choice.made_for or old.script or Script(prompt=old.prompt, unnamed=old.unnamed)
        )
        has_changed = scene.script and earlier.changed_in(scene.script) and is_held(scene)
        choice = scene.choice.model_copy(update={"made_for": earlier if has_changed else None})
        noted.append(scene.model_copy(update={"choice": choice}))
    return tuple(noted)


def _match_by_contents(
    matches: dict[int, Slot],
    scenes: Sequence[Slot],
    slots: Sequence[Slot],
    is_held: IsHeld,
    characters: Collection[str],
) -> None:
    """Adds to `matches`, which holds the old slot of each scene by the scene's index."""
    taken = {slot.key for slot in matches.values()}
    free = {slot.key: slot for slot in slots if slot.key not in taken}
    for feature in _SAME_SCENE:
        old = defaultdict(list)
        for slot in free.values():
            old[feature(slot)].append(slot)
        new = defaultdict(list)
        for index, scene in enumerate(scenes):
            if index not in matches and feature(scene) is not None:
                new[feature(scene)].append(index)
        for value, indices in new.items():
            twins = old[value]
            # Once one of several twins has come or gone, nothing says which is which.
            if len(twins) != len(indices) and any(map(is_held, twins)):
                twins = [slot for slot in twins if not is_held(slot)]
            for index, slot in zip(indices, twins, strict=False):
                if not _is_recast(slot, scenes[index], characters):
                    matches[index] = free.pop(slot.key)


def _is_recast(old: Slot, new: Slot, characters: Collection[str]) -> bool:
    """A character who is still in the story was not renamed, even to someone who looks the same."""
    pairs = zip(old.cast, new.cast, strict=False)
    return any(before != now and before in characters for before, now in pairs)


def match_portraits(
    plan: Plan, slots: Sequence[Slot], is_held: IsHeld, supplied: Mapping[PortraitId, str]
) -> tuple[Slot, ...]:
    """Returns the old slots, and one for each new portrait.

    `supplied` has the digest of each portrait that is the user's own file.
    """
    story = plan.story
    by_id = {slot.id or "": slot for slot in slots}
    in_use = {*story.characters, *story.places, *story.things, *map(str, plan.portraits)}
    supplied_ids = {_SUPPLIED + digest for digest in supplied.values()}
    has_newcomer = False
    for portrait in plan.drawn_portraits:
        name = str(portrait.id)
        if name not in by_id:
            left = (old for old in by_id if old not in in_use and not old.startswith(_SUPPLIED))
            renamed = next((old for old in left if by_id[old].prompt == portrait.description), None)
            if renamed:
                by_id[name] = by_id.pop(renamed)
            else:
                used_keys = {slot.key for slot in by_id.values()}
                key = next(key for key in portrait_keys() if key not in used_keys)
                by_id[name] = Slot(key=key, prompt="")
                has_newcomer = True
        by_id[name] = by_id[name].model_copy(update={"id": name, "prompt": portrait.description})
    for name, slot in by_id.items():
        if name.startswith(_SUPPLIED):
            was_replaced = slot.prompt in map(str, supplied) and name not in supplied_ids
            unplaced = was_replaced and slot.choice.locked
        else:
            unplaced = name not in in_use and (slot.unplaced or (has_newcomer and is_held(slot)))
        by_id[name] = slot.model_copy(update={"unplaced": unplaced})
    return tuple(by_id.values())


def portrait_name(slot: Slot) -> str:
    return slot.prompt if str(slot.id).startswith(_SUPPLIED) else str(slot.id)


def supplied_slot(digest: str, which: PortraitId | None = None) -> Slot:
    """The slot for mended copies of the user's own portrait, which has those pixels."""
    return Slot(key=_key(_SUPPLIED + digest), id=_SUPPLIED + digest, prompt=str(which or ""))


def portrait_keys() -> Iterator[str]:
    return (_key(f"portrait {number}") for number in count())


def _new_key(prompt: str, used: set[str]) -> str:
    """Returns an unused folder name. It is deterministic, so opening a project need not save it."""
    keys = (_key(f"{number} {prompt}") for number in count())
    key = next(key for key in keys if key not in used)
    used.add(key)
    return key


def _key(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
