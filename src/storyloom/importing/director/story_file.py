"""Directs a story that is in a file already."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from storyloom.errors import Problem, StoryloomError, Where
from storyloom.files import atomic
from storyloom.importing.director import Directed, Director, open_scenes
from storyloom.importing.director.draft import Draft
from storyloom.importing.problems import ImportProblem
from storyloom.story.editing.ids import id_of, used_ids, with_new_id, write_ids
from storyloom.story.editing.story_yaml import StoryYaml
from storyloom.story.guesses import marked_keys
from storyloom.story.readers.document import Document
from storyloom.story.readers.formats import MAX_BYTES, read_document


def direct_file(
    director: Director, file: Path, names: Sequence[str] = (), reserved_ids: Collection[str] = ()
) -> Directed:
    """`names` are numbers or ids of scenes to propose afresh. It writes only a valid story."""
    story, draft = _opened(file)
    atomic.check_writable(file.parent)
    named = sorted({draft.story.find(name) for name in names})
    left = [
        Problem(
            "you wrote its prompt, so that is left as it is.",
            ImportProblem.LEFT_AS_WRITTEN,
            Where(scene=index, label=draft.story.label(index)),
        )
        for index in named
        if index >= len(draft.positions) or "prompt" not in marked_keys(draft.scene(index))
    ]
    directed = director.direct_draft(draft, named)

    used = {*reserved_ids, *used_ids(directed.data)}
    for position, scene in enumerate(draft.scenes):
        if scene != story.data["scenes"][position] and not id_of(scene):
            draft.scenes[position] = with_new_id(scene, used)
            used.add(draft.scenes[position]["id"])
    if directed.data == story.data:
        return replace(directed, left=left)
    text = story.text_for(directed.data)
    if len(text.encode()) > MAX_BYTES:
        raise StoryloomError(f"{file} was not changed, as it would be over the limit of 1 MB.")
    draft.read_again()
    story.write_text(text)
    return replace(directed, notes=[*directed.notes, f"Updated {file}."], left=left)


def give_ids(file: Path, names: Sequence[str], reserved_ids: Collection[str]) -> bool:
    """Gives an id to each scene that is named or will be directed, and says if any got one.

    A story that lacks a value is left, since no project could read it.
    """
    story, draft = _opened(file)
    if draft.data != story.data:
        return False
    indices = [draft.story.find(name) for name in names] or open_scenes(draft, ())
    return bool(write_ids(file, indices, reserved_ids))


def _opened(file: Path) -> tuple[StoryYaml, Draft]:
    story = StoryYaml.read(file)
    if story is None:
        raise StoryloomError(
            f"{file} cannot be directed: it should be a YAML file of your own, with one story and "
            "a list of its scenes. Import any other kind of file."
        )
    return story, Draft(Document(file, story.data, read_document(file).lines))
