"""Portraits that a story brings with it, and the slots of those that a project draws."""

import hashlib
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from PIL.Image import Image

from storyloom.conditioning.casting import sitters
from storyloom.errors import StoryloomError, excerpt
from storyloom.methods import Method
from storyloom.pictures import open_picture
from storyloom.project.manifest import Slot
from storyloom.story import Story


def given_portraits(story: Story, method: Method) -> dict[str, Image]:
    pictures = {}
    for name in sitters(story, method):
        if file := story.characters[name].portrait:
            try:
                pictures[name] = open_picture(Path(file))
            except StoryloomError as error:
                raise StoryloomError(f"The portrait of {excerpt(name)}: {error}") from None
    return pictures


def match_portraits(story: Story, names: Sequence[str], slots: Sequence[Slot]) -> tuple[Slot, ...]:
    """All the old slots, and one for each of `names`. A renamed character is known by its looks."""
    by_name = {slot.id: slot for slot in slots}
    for name in names:
        description = story.characters[name].description
        if name not in by_name:
            gone = (slot for slot in by_name.values() if slot.id not in story.characters)
            old = next((slot for slot in gone if slot.prompt == description), None)
            keys = (hashlib.sha256(f"portrait {n}".encode()).hexdigest()[:8] for n in count())
            used = {slot.key for slot in by_name.values()}
            new = Slot(key=next(key for key in keys if key not in used), prompt="", cast=())
            by_name[name] = by_name.pop(old.id) if old else new
        by_name[name] = by_name[name].model_copy(update={"id": name, "prompt": description})
    return tuple(by_name.values())
