"""A story as the page holds it: the story file's data, with every short form written out.

Each scene has an id, which ties it to its pictures through any edit. It may be half written.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import count, product
from string import ascii_lowercase
from typing import Any

from storyloom.errors import KeyPath, StoryloomError, Where
from storyloom.story import Story
from storyloom.story.cast import Cast
from storyloom.story.noun_phrases import FUNCTION_WORDS

Data = dict[str, Any]
SECTIONS = ("characters", "places", "things")
_MOST_PROBLEMS = 30


@dataclass(frozen=True)
class Problem:
    path: tuple[str, ...]
    """Where it is shown, such as `("scenes", id, "prompt")` or `("title",)`."""
    text: str


def for_page(data: Data, reserved_ids: Collection[str] = ()) -> Data:
    scenes = [_with_usual_layout(_long(scene, "prompt")) for scene in data.get("scenes") or ()]
    used = {"cover", *reserved_ids, *(scene.get("id") for scene in scenes)}
    for index, scene in enumerate(scenes):
        if not scene.get("id"):
            used.add(new := _new_id(scene.get("prompt") or "", used))
            scenes[index] = {"id": new} | scene | {"id": new}
    named = {
        key: {name: _long(own, "description") for name, own in (data.get(key) or {}).items()}
        for key in SECTIONS
    }
    cover = _long(data.get("cover") or "", "prompt")
    parts = {"scenes": scenes, "cover": cover, "settings": data.get("settings") or {}}
    return _with_usual_layout(data) | named | parts


def for_file(document: Data, before: Data) -> Data:
    """Leaves out what is empty. Whatever is unchanged keeps the form that it has in `before`."""
    was, data = for_page(before), dict[str, Any]()
    for key in dict.fromkeys((*before, *document)):
        value = document.get(key)
        if key == "scenes":
            value = list(map(_filled, value or ()))
        elif key in before and value == was[key]:
            data[key] = before[key]
            continue
        elif key in SECTIONS:
            old = before.get(key) or {}
            value = {
                name: old[name] if own == was[key].get(name) else _short(own, "description")
                for name, own in (value or {}).items()
            }
        elif key == "cover":
            value = _short(value, "prompt") if value and value.get("prompt") else None
        data |= _filled({key: _filled(value) if key == "settings" else value})
    return data


def whole_part(document: Data, saved: Data) -> tuple[Data | None, list[Problem]]:
    """Returns the document with each faulty part as it was in `saved`, and what the faults are.

    So a half-written scene does not keep the other edits out of the story file.
    """
    part, problems, tried = _with_named_in_cast(document), list[Problem](), set[tuple[str, ...]]()
    for scene in document["scenes"]:
        if not scene.get("prompt", "").strip() and has_picture(scene):
            problems.append(
                Problem(("scenes", scene["id"], "prompt"), "Say what the picture shows.")
            )
            part = _reverted(part, saved, problems[-1].path)
    while len(tried) < _MOST_PROBLEMS and part["scenes"]:
        if (problem := _first_problem(part)) is None:
            return part, problems
        path = problem.path[:2]
        if path in tried:  # it was whole before, so a change to the cast has broken it
            if all(part[key] == saved[key] for key in SECTIONS):
                break
            part = part | {key: saved[key] for key in SECTIONS}
        else:
            problems.append(problem)
            part = _reverted(part, saved, path)
        tried.add(path)
    needed = [Problem((), "A story needs a scene. Until it has one, it is printed as it was.")]
    return None, problems or needed


def has_picture(scene: Data) -> bool:
    return scene.get("layout") not in ("text", "blank")


def names_of(document: Data) -> Cast:
    """A finder of the names, whose descriptions may be half written."""
    characters = {
        n: n if n == own.get("description") else "?" for n, own in document["characters"].items()
    }
    return Cast(characters, dict.fromkeys((*document["places"], *document["things"]), "?"))


def listed_names(names: Any) -> list[str]:
    return [own.strip() for own in (names.split(",") if isinstance(names, str) else names or ())]


def _with_named_in_cast(document: Data) -> Data:
    """Whoever a prompt names is in its picture, even if its cast was chosen before."""
    try:
        names = names_of(document)
    except StoryloomError:
        return document

    def completed(scene: Data) -> Data:
        if scene.get("cast") is None:
            return scene
        cast = listed_names(scene["cast"])
        named = dict.fromkeys(names.names_in(f"{scene.get('prompt')}, {scene.get('shot', '')}"))
        added = [name for name in named if name.casefold() not in map(str.casefold, cast)]
        return scene | {"cast": cast + added} if added else scene

    scenes = list(map(completed, document["scenes"]))
    return document | {"scenes": scenes, "cover": completed(document["cover"])}


def _first_problem(document: Data) -> Problem | None:
    locations: list[KeyPath] = []

    def note(location: KeyPath) -> Where:
        locations.append(location)
        return Where()

    try:
        Story.parse({k: v for k, v in for_file(document, {}).items() if k != "$schema"}, note)
    except StoryloomError as error:
        path = list(map(str, locations[-1] if locations else ())) or ["scenes"]
        if path[0] == "scenes" and path[1:]:
            path[1] = document["scenes"][int(path[1])]["id"]
        if path == ["characters"]:  # the message names whose description it is
            named = (
                (key, n) for key in SECTIONS for n in document[key] if f"of {n!r}" in str(error)
            )
            path = list(next(named, path))
        return Problem(tuple(path[:3]), str(error))
    return None


def _reverted(document: Data, saved: Data, path: tuple[str, ...]) -> Data:
    key, name = path[0], "".join(path[1:2])
    if key == "scenes" and name:
        old = [scene for scene in saved["scenes"] if scene["id"] == name]
        scenes = (old if scene["id"] == name else [scene] for scene in document["scenes"])
        return document | {"scenes": [scene for own in scenes for scene in own]}
    if key in (*SECTIONS, "settings") and name:
        entries = document[key] | {name: saved[key].get(name)}
        return document | {key: {n: own for n, own in entries.items() if own is not None}}
    return document | {key: saved.get(key)}


def _long(record: Any, short_for: str) -> Data:
    return dict(record) if isinstance(record, dict) else {short_for: record or ""}


def _with_usual_layout(record: Data) -> Data:
    """A story file may spell a layout in any case, and the page knows one spelling."""
    layout = record.get("layout")
    return record | {"layout": layout.strip().lower()} if isinstance(layout, str) else record


def _short(record: Data, short_for: str) -> Any:
    filled = _filled(record)
    return filled.get(short_for, "") if filled.keys() <= {short_for} else filled


def _filled(record: Any) -> Data:
    """An empty `cast` stays, since it means nobody."""
    entries = (record or {}).items()
    return {key: own for key, own in entries if own or (key == "cast" and own == [])}


def _new_id(prompt: str, used: Collection[object]) -> str:
    """It has no digits, which a board would print as a shot's number."""
    words = [
        own for own in re.findall(r"[^\W\d_]{2,}", prompt.lower()) if own not in FUNCTION_WORDS
    ]
    stem = "-".join(words[:3])[:30] or "page"
    endings = (
        "".join(own) for length in count() for own in product(ascii_lowercase, repeat=length)
    )
    return next(own for end in endings if (own := f"{stem}-{end}".rstrip("-")) not in used)
