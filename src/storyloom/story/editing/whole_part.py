"""Finds the part of a half-written story that can be saved, and what is wrong with the rest."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from storyloom.errors import Problem, StoryloomError, warnings_to
from storyloom.story.editing.ids import has_picture
from storyloom.story.editing.long_form import SECTIONS, ValuePath, file_form, value_at
from storyloom.story.editing.problems import EditingProblem
from storyloom.story.editing.story_yaml import Data
from storyloom.story.readers.document import Document
from storyloom.story.series import cast_named_by, names_in, with_series
from storyloom.story.story import Story

_MOST_FAULTS = 30
_NO_SCENE = Problem("A story needs a scene. Until it has one, it is printed as it was.")


@dataclass(frozen=True)
class Fault:
    """A problem, and the value in a story's long form that it is about."""

    path: ValuePath
    problem: Problem


def whole_part(draft: Data, saved: Data, file: Path) -> tuple[Data | None, list[Fault]]:
    """Returns the draft with each faulty part as it is in `saved`, and what the faults are.

    So a half-written scene does not keep the other edits out of the story file. There is no whole
    part if even that is not a valid story. Both stories are in their long form. `file` is where the
    story is kept, from which its series is found.
    """
    part = draft
    faults = list(_unwritten(draft, names_in(cast_named_by(draft, file))))
    for unwritten in faults:
        part = _reverted(part, saved, unwritten.path)

    tried: set[ValuePath] = set()
    while len(tried) < _MOST_FAULTS and part["scenes"]:
        fault = _first_fault(part, file)
        if fault is None:
            return part, faults
        path = fault.path[:2]
        if path not in tried:
            tried.add(path)
            faults.append(fault)
            part = _reverted(part, saved, path)
        elif any(part[section] != saved[section] for section in SECTIONS):
            # It was whole as it was saved, so a change to the cast has broken it.
            part = part | {section: saved[section] for section in SECTIONS}
        else:
            break
    return None, faults or [Fault((), _NO_SCENE)]


def _unwritten(draft: Data, from_series: set[str]) -> Iterator[Fault]:
    def fault(path: ValuePath, sentence: str) -> Fault:
        return Fault(path, Problem(sentence, EditingProblem.UNWRITTEN))

    for section in SECTIONS:
        for name, entry in draft[section].items():
            if _is_blank(entry.get("description")) and name.casefold() not in from_series:
                yield fault((section, name, "description"), "Say how this looks.")
    for scene in draft["scenes"]:
        if has_picture(scene) and _is_blank(scene.get("prompt")):
            yield fault(("scenes", scene["id"], "prompt"), "Say what the picture shows.")
        elif scene.get("layout") == "text" and _is_blank(scene.get("caption")):
            yield fault(("scenes", scene["id"], "caption"), "A page of words needs some words.")


def _is_blank(text: object) -> bool:
    return text is None or (isinstance(text, str) and not text.strip())


def _first_fault(story: Data, file: Path) -> Fault | None:
    data = file_form(story, {})
    data.pop("$schema", None)
    try:
        with warnings_to(lambda _: None):  # reading the saved story gives them
            Story.parse(with_series(Document(file, data)).data)
    except StoryloomError as error:
        return Fault(_path_of(error.problem, story), error.problem)
    return None


def _path_of(problem: Problem, story: Data) -> ValuePath:
    key = problem.where.key[:3] or ("scenes",)
    path = [str(part) for part in key]
    if path[0] == "scenes" and len(path) > 1:
        path[1] = story["scenes"][int(path[1])]["id"]
    return tuple(path)


def _reverted(story: Data, saved: Data, path: ValuePath) -> Data:
    """Returns the story with the scene, entry or top-level value at `path` as it was saved."""
    key = path[0]
    if len(path) == 1 or key not in ("scenes", "settings", *SECTIONS):
        return story | {key: saved.get(key)}
    name = path[1]
    old = value_at(saved, (key, name))
    if key == "scenes":
        scenes = (old if scene["id"] == name else scene for scene in story["scenes"])
        return story | {key: [scene for scene in scenes if scene is not None]}
    entries = story[key] | {name: old}
    if old is None:
        del entries[name]
    return story | {key: entries}
