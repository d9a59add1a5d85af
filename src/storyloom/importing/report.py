"""What an import did, and the sentences that say so."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from storyloom.errors import Problem, excerpt
from storyloom.importing.revisions.updating import Change, Update
from storyloom.story.editing.conflicts import in_words
from storyloom.story.editing.long_form import ValuePath
from storyloom.story.editing.merge import SCENE_ORDER, Conflict
from storyloom.story.text import single_spaced

NameScene = Callable[[str], str]
"""Gives the words for the scene with an id."""


@dataclass(frozen=True)
class Report:
    summary: str
    update: Update | None
    """What a revision changed, and where it met the user's edits. A first import has none."""
    guesses: Sequence[str]
    left_out: Sequence[str]
    left_to_fill_in: Sequence[Problem]

    @property
    def sections(self) -> dict[str, Sequence[str | Problem]]:
        """The lines under each heading."""
        sections: dict[str, Sequence[str | Problem]] = {}
        update = self.update
        if update:
            name_scene = partial(_with_its_words, update.words)
            changes = [change_sentence(change, name_scene) for change in update.changes]
            sections["Changed:"] = changes or ["Nothing."]
            sections["Kept:"] = [_conflict_sentence(one, name_scene) for one in update.conflicts]
        sections["Guessed:"] = self.guesses
        sections["Left out:"] = self.left_out
        sections["Left to fill in:"] = self.left_to_fill_in
        return sections


def change_sentence(change: Change, name_scene: NameScene) -> str:
    key = change.path[-1]
    if change.path == SCENE_ORDER:
        return "Put the scenes in the file's new order."
    if change.verb == "put back":
        return f"Put {key} back under characters, since a scene needs them."
    if change.verb == "corrected":
        owner = _owner(change.path, name_scene)
        return f"{owner}: changed {key}. Its translations are as they were, so read them over."
    if change.path[:-1] != ("scenes",):
        return f"{_owner(change.path, name_scene)}: {change.verb} {key}."
    if change.verb == "added":
        return f"Added {name_scene(key)}."
    return f"Removed {name_scene(key)}. Its pictures stay in the project."


def _conflict_sentence(conflict: Conflict, name_scene: NameScene) -> str:
    key = conflict.path[-1]
    stored = repr(in_words(conflict.stored))
    incoming = repr(in_words(conflict.incoming))
    if conflict.path == SCENE_ORDER:
        kept = f"your order of the scenes, {stored}"
    elif conflict.path[:-1] == ("scenes",) and conflict.stored is None:
        kept = f"{name_scene(key)} stays removed"
    elif conflict.path[:-1] == ("scenes",):
        kept = f"{name_scene(key)}, which you edited to {stored}"
    elif conflict.stored is None:
        kept = f"{_owner(conflict.path, name_scene)}: no {key}, as you have it"
    else:
        kept = f"{_owner(conflict.path, name_scene)}: your {key}, {stored}"
    if conflict.incoming is None:
        return f"{kept}. The file no longer has it."
    return f"{kept}. The file now has {incoming}."


def _owner(path: ValuePath, name_scene: NameScene) -> str:
    """Names what the value at `path` belongs to."""
    if len(path) == 1:
        return "the story"
    if path[0] == "scenes":
        return " ".join([name_scene(path[1]), *path[2:-1]])
    return path[-2]


def _with_its_words(words: Mapping[str, str], scene_id: str) -> str:
    if not words.get(scene_id):
        return f"scene {scene_id}"
    return f"scene {scene_id} ({excerpt(single_spaced(words[scene_id]))})"
