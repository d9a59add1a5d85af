"""Settles a merge's conflict in favour of its incoming value, and puts values into words."""

from copy import deepcopy
from typing import Any

from storyloom.errors import StoryloomError
from storyloom.story.editing.long_form import SECTIONS, value_at, written_out
from storyloom.story.editing.merge import SCENE_ORDER, Conflict, is_same
from storyloom.story.editing.story_yaml import Data


def with_incoming(story: Data, conflict: Conflict) -> Data:
    """Returns a story's long form with the conflict's incoming value in place of its own."""
    story = deepcopy(story)
    key = conflict.path[-1]
    if conflict.path == SCENE_ORDER:
        story["scenes"] = _in_order(story["scenes"], conflict.incoming)
    elif conflict.path[:-1] == ("scenes",):
        story["scenes"] = _with_scene(story["scenes"], conflict)
    else:
        record = value_at(story, conflict.path[:-1])
        if not isinstance(record, dict):
            raise StoryloomError("What that belonged to has left the story. Put it back first.")
        record[key] = _long_incoming(conflict)
        if conflict.incoming is None:
            del record[key]
    return story


def is_settled(story: Data, conflict: Conflict) -> bool:
    """Whether the story has come to hold the incoming value, so that nothing is left to choose."""
    if conflict.path == SCENE_ORDER:
        return bool(story["scenes"] == _in_order(story["scenes"], conflict.incoming))
    return is_same(value_at(story, conflict.path), _long_incoming(conflict))


def in_words(value: Any) -> str:
    """Returns the whole of a value as plain text, since two may differ only at their ends."""
    if isinstance(value, list):
        return ", ".join(in_words(item) for item in value)
    if isinstance(value, dict):
        shown = {key: item for key, item in value.items() if item and key != "id"}
        return "; ".join(f"{key}: {in_words(item)}" for key, item in shown.items())
    return "" if value is None else str(value)


def _long_incoming(conflict: Conflict) -> Any:
    is_entry = len(conflict.path) == 2 and conflict.path[0] in SECTIONS
    if is_entry and conflict.incoming is not None:
        return written_out(conflict.incoming, "description")
    return conflict.incoming


def _in_order(scenes: list[Data], ids: list[str]) -> list[Data]:
    """A scene that `ids` lacks stays at its position."""
    by_id = {scene["id"]: scene for scene in scenes}
    ordered = (by_id[scene_id] for scene_id in ids if scene_id in by_id)
    return [next(ordered) if scene["id"] in ids else scene for scene in scenes]


def _with_scene(scenes: list[Data], conflict: Conflict) -> list[Data]:
    scene_id = conflict.path[-1]
    ids = [scene["id"] for scene in scenes]
    if scene_id in ids:
        position = ids.index(scene_id)
    elif conflict.follows in ids:
        position = ids.index(conflict.follows) + 1
    elif conflict.follows is None:
        position = 0
    else:
        position = len(scenes)
    scenes = [scene for scene in scenes if scene["id"] != scene_id]
    if conflict.incoming is not None:
        scenes.insert(position, conflict.incoming)
    return scenes
