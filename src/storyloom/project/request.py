"""Works out a project's story and settings. Every front end asks here, and keeps none itself.

A flag overrides the story's setting, and is remembered until it is given again, it is forgotten,
or the user changes that setting in the story. So the last thing that the user said holds.
"""

import secrets
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from storyloom.errors import StoryloomError, at_setting, warn
from storyloom.project import manifest_file
from storyloom.project.folder import check_usable
from storyloom.project.manifest import Manifest
from storyloom.project.origin import origin_of, reread_story, story_file_in
from storyloom.story import Settings, Story
from storyloom.story.settings import MODEL_SPECIFIC

ALL_FLAGS = (*Settings.model_fields, "server")


@dataclass(frozen=True)
class Request:
    """What a command changes about a project. The default changes nothing."""

    story: Story | None = None
    """A story in place of the project's."""
    file: Path | None = None
    """The file that it was read from."""
    choice: str | None = None
    flags: Settings = field(default_factory=Settings)
    forget: Collection[str] = ()
    """The names of remembered flags to drop."""
    metadata: bool | None = None


def is_project(folder: Path) -> bool:
    return manifest_file.exists(folder) or story_file_in(folder) is not None


def current_manifest(folder: Path, request: Request | None = None) -> Manifest:
    """The project's manifest, with its story as it is now and the request applied."""
    request = request or Request()
    if not manifest_file.exists(folder):
        stored = _new_manifest(folder, request)
        changes: dict[str, Any] = {}
    else:
        stored = manifest_file.load(folder)
        changes = _story_changes(folder, stored, request)
    story = changes.get("story", stored.story)
    remembered = _without(stored.flags, request.forget)
    remembered = _without_overtaken(remembered, stored.story.settings, story.settings)
    changes["flags"] = remembered.with_flags(request.flags)
    if "server" in request.forget:
        changes["model"] = stored.model.model_copy(update={"servers": {}})
    if request.metadata is not None:
        changes["metadata"] = request.metadata
    return stored.model_copy(update=changes)


def _new_manifest(folder: Path, request: Request) -> Manifest:
    story = request.story
    file = request.file
    if story is None:
        file = story_file_in(folder)
        if file is None:
            raise StoryloomError(
                f"{folder} is not a storyloom project: it has no story file, "
                f"and no {manifest_file.NAME}."
            )
        story = Story.read(file)
    check_usable(folder, file)
    origin = origin_of(file, request.choice, folder)
    return Manifest(
        story=story,
        origin=origin,
        story_file=file.resolve() if file and origin else None,
        random_seed=secrets.randbits(32),
    )


def _story_changes(folder: Path, stored: Manifest, request: Request) -> dict[str, Any]:
    if request.story:
        story = request.story
        file = request.file
        choice = request.choice
    else:
        found = reread_story(folder, stored)
        if found is None or stored.origin is None:
            return {}
        story, file = found
        choice = stored.origin.choice
    origin = origin_of(file, choice, folder)
    story_file = file.resolve() if file and origin else None
    return {"story": story, "origin": origin, "story_file": story_file}


def _without_overtaken(flags: Settings, before: Settings, now: Settings) -> Settings:
    """Drops each flag whose setting the user has since changed in the story."""
    overtaken = [
        name
        for name, flag in flags
        if name != "set"
        and flag is not None
        and getattr(now, name) not in (None, getattr(before, name))
    ]
    fields = [key for key in flags.set if now.set.get(key) not in (None, before.set.get(key))]
    for name in (*overtaken, *fields):
        warn(
            f"The story's new {name} replaces the {name} that this project remembered.",
            where=at_setting(name),
        )
    kept_fields = {key: value for key, value in flags.set.items() if key not in fields}
    return _without(flags.model_copy(update={"set": kept_fields}), overtaken)


def _without(flags: Settings, names: Collection[str]) -> Settings:
    """The flags that describe a model or tune a method go with it."""
    dropped = set(names) - {"server"}
    if "model" in dropped:
        dropped |= set(MODEL_SPECIFIC)
    if "method" in dropped:
        dropped.add("set")
    unset = Settings()
    return flags.model_copy(update={name: getattr(unset, name) for name in dropped})
