"""Saves a project's cast to a folder, which another story can name as its `series`.

A picture's name holds its digest, and the cast file is written last. So a folder that is saved
again holds the old cast or the new one, whenever the work stops.
"""

import io
import os
import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL.Image import Image

from storyloom.errors import StoryloomError, excerpt, listed, warn
from storyloom.files import atomic, outputs
from storyloom.files.pictures import open_in_srgb, pixel_digest
from storyloom.planning.ids import PortraitId
from storyloom.project import manifest_file
from storyloom.project.project import Project
from storyloom.story.editing.story_yaml import yaml_text
from storyloom.story.members import Character, PlaceOrThing
from storyloom.story.series import CAST_FILE, PORTRAIT_KEYS, STATE_KEYS, names_in, saved_cast

_HEADING = "# A saved cast. A story gets all of it by naming this folder as its `series`.\n"


@dataclass
class SavedMembers:
    with_portraits: list[PortraitId] = field(default_factory=list)
    as_words: list[PortraitId] = field(default_factory=list)


def save_cast(project: Project, folder: Path) -> SavedMembers:
    """Removes nothing from the folder: a picture of an earlier cast may be its only copy."""
    _check_folder(project, folder)
    cast = _Cast(project)
    data = cast.data()
    if not names_in(data):
        raise StoryloomError("The story has no characters, places or things to save.")
    files = {folder / name: content for name, content in cast.pictures.items()}
    files[folder / CAST_FILE] = (_HEADING + yaml_text(data)).encode()
    for file in files:
        if file.is_symlink():
            raise StoryloomError(f"{file} is a link, so it is not written over. Remove it.")

    earlier = saved_cast(folder.absolute())
    for file, content in files.items():
        outputs.write(file, content)
    _warn_of_those_left_out(earlier, data)
    return cast.members


class _Cast:
    """Collects the cast file's data, and the pictures that it names."""

    def __init__(self, project: Project) -> None:
        self._story = project.story
        self._project = project
        self._shown = project.portrait_files()
        self.members = SavedMembers()
        self.pictures: dict[str, bytes] = {}

    def data(self) -> dict[str, Any]:
        story = self._story
        data: dict[str, Any] = {"style": story.style}
        if story.style_picture:
            data["style_picture"] = self._add_picture("style", Path(story.style_picture))
        for section in PORTRAIT_KEYS:
            members = getattr(story, section).items()
            data[section] = {name: self._member(section, name, member) for name, member in members}
        return _filled(data)

    def _member(self, section: str, name: str, member: Character | PlaceOrThing) -> dict[str, Any]:
        entry = member.model_dump(include={"description", "noun", "seen"})
        key = PORTRAIT_KEYS[section]
        entry[key] = self._portrait(PortraitId(name), getattr(member, key))
        if not entry[key] and member.photo and self._is_from_series(member.photo):
            entry["photo"] = self._add_picture(name, Path(member.photo))
        states = {}
        for state_name, state in member.states.items():
            picture = self._portrait(PortraitId(name, state_name), state.picture)
            states[state_name] = _filled({"description": state.description, "picture": picture})
        entry[STATE_KEYS[section]] = states
        return _filled(entry)

    def _portrait(self, which: PortraitId, supplied: str | None) -> str | None:
        """A supplied picture counts even if no scene of this story needs it."""
        _check_current(self._project, which)
        file = self._shown.get(which) or supplied
        if file is None:
            self.members.as_words.append(which)
            return None
        self.members.with_portraits.append(which)
        return self._add_picture(str(which), Path(file))

    def _is_from_series(self, photo: str) -> bool:
        """Such a photo is an earlier portrait. The user's own photographs are never saved."""
        saved = saved_cast(self._story.series)
        for section, key in PORTRAIT_KEYS.items():
            for member in saved.get(section, {}).values():
                if photo in (member.get(key), member.get("photo")):
                    return True
        return False

    def _add_picture(self, label: str, file: Path) -> str:
        image = open_in_srgb(file)
        name = f"{_safe_name(label)}-{pixel_digest(image)[:8]}.png"
        self.pictures[name] = _png(image)
        return name


def _check_folder(project: Project, folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise StoryloomError(f"{folder} is a file. Give a folder for the cast.")
    story_file = project.manifest.story_file
    is_the_storys = story_file is not None and story_file.parent == Path(os.path.realpath(folder))
    if is_the_storys or manifest_file.exists(folder):
        raise StoryloomError(f"{folder} holds a story. Give the cast a folder of its own.")
    atomic.check_writable(folder)


def _check_current(project: Project, which: PortraitId) -> None:
    state = project.states.get(which)
    if state is None:
        return
    loss = project.loss(which)
    if loss:
        raise StoryloomError.of(loss)
    if state.status == "stale" and state.needs_drawing:
        reasons = listed(change.reason for change in state.changes)
        raise StoryloomError(
            f"Nothing was saved, as {which.label(project.story)} is stale: {reasons}. "
            "Draw it again, or pick or lock it to keep it as it is."
        )


def _warn_of_those_left_out(earlier: dict[str, Any], data: dict[str, Any]) -> None:
    left_out = sorted(names_in(earlier) - names_in(data))
    if left_out:
        warn(
            f"The saved cast no longer has {listed(map(excerpt, left_out))}, which this story "
            "lacks. Any pictures are still in the folder."
        )


def _safe_name(label: str) -> str:
    """Plain letters and digits, which every file system and archive keeps as they are."""
    plain = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall("[a-z0-9]+", plain))[:40].rstrip("-") or "portrait"


def _png(image: Image) -> bytes:
    stream = io.BytesIO()
    image.save(stream, "PNG")
    return stream.getvalue()


def _filled(record: dict[str, Any]) -> dict[str, Any]:
    """An empty `seen` stays, since it means that no words are to be added."""
    return {key: value for key, value in record.items() if value or (key, value) == ("seen", "")}
