"""Matches characters to their folders of portrait takes after the story has been edited."""

import hashlib
from collections.abc import Sequence
from itertools import count

from storyloom.project.manifest import Slot
from storyloom.story import Story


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
