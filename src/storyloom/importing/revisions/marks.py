"""Keeps a story's marks of guesses right through an import."""

from collections.abc import Callable, Iterator

from storyloom.importing.imported import Imported
from storyloom.story.editing.ids import id_of
from storyloom.story.editing.long_form import SECTIONS, ValuePath, written_out
from storyloom.story.editing.story_yaml import Data
from storyloom.story.guesses import GUESSED, marked_keys, with_marks, without_marks


def entries_of(story: Data) -> Iterator[tuple[ValuePath, Data]]:
    """Yields each member, and each scene that has an id, written out."""
    for section in SECTIONS:
        for name, entry in (story.get(section) or {}).items():
            yield (section, name), written_out(entry, "description")
    for scene in story.get("scenes") or ():
        if id_of(scene):
            yield ("scenes", scene["id"]), scene


def with_each_entry(story: Data, change: Callable[[ValuePath, Data], Data]) -> Data:
    """An entry that `change` leaves the same keeps the form in which it was typed."""
    changed = dict(story)
    for section in SECTIONS:
        if story.get(section):
            changed[section] = dict(story[section])
    scenes = {}
    for path, entry in entries_of(story):
        new = change(path, entry)
        if path[0] == "scenes":
            scenes[path[1]] = new
        elif new != entry:
            changed[path[0]][path[1]] = new["description"] if list(new) == ["description"] else new
    changed["scenes"] = [scenes.get(id_of(scene) or "", scene) for scene in story["scenes"]]
    return changed


def unmarked(story: Data) -> Data:
    return with_each_entry(story, lambda _, entry: without_marks(entry))


def with_guesses_marked(story: Data, before: Data, imported: Imported) -> Data:
    """Marks the guesses that this import wrote. A mark that the user deleted stays away."""
    earlier = dict(entries_of(before))
    guessed = imported.guessed_keys()

    def marked(path: ValuePath, entry: Data) -> Data:
        old = earlier.get(path, {})
        if without_marks(old) == entry:
            return old
        keys = {
            key: source for key, source in marked_keys(old).items() if old[key] == entry.get(key)
        }
        for key in guessed.get((path[0], path[1].casefold()), ()):
            if entry.get(key) != old.get(key):
                keys[key] = GUESSED
        return with_marks(entry, keys)

    return with_each_entry(story, marked)
