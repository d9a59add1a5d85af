"""The story and its project, which all tabs and the running job share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING

from storyloom.errors import StoryloomError, listed, warnings_to
from storyloom.planning.shot import PictureId
from storyloom.project import manifest
from storyloom.project.folder import check_usable
from storyloom.project.matching import Edit
from storyloom.project.origin import latest_manifest, origin_of
from storyloom.project.project import Project
from storyloom.project.request import DrawRequest
from storyloom.story import Settings, Story
from storyloom.story.readers.formats import STORY_ENDINGS
from storyloom.studio.story_file import StoryFile

if TYPE_CHECKING:
    from storyloom.project.model_info import ModelInfo


class Workspace:
    def __init__(self, folder: Path, flags: Settings) -> None:
        self.folder = folder.resolve()
        self.lock = RLock()
        self.in_use: Project | None = None
        """The project while a job has it open."""
        # The manifest is told of these when no job has it.
        self._new_flags, self._dropped_flags = flags, set[str]()
        self._text = self._read()
        if not self.is_project:
            check_usable(self.folder, self._text.source or self._text.file)

    @property
    def is_project(self) -> bool:
        return manifest.exists(self.folder)

    @property
    def unrecorded(self) -> set[str]:
        """The flags whose change the manifest has yet to be told of."""
        return self._dropped_flags | set(self._new_flags.model_dump(exclude_defaults=True))

    @property
    def text(self) -> StoryFile:
        with self.lock:
            if self._text.is_outdated:
                self._text = self._read()
            return self._text

    @property
    def flags(self) -> Settings:
        stored = manifest.load(self.folder).flags if self.is_project else Settings()
        flags = stored.with_flags(self._new_flags)
        return flags.model_copy(update=dict.fromkeys(self._dropped_flags))

    @contextmanager
    def editing(self) -> Iterator[StoryFile]:
        """Yields the story to be changed, and then brings the project up to date with it."""
        with self.lock:
            self.tie_pictures_to_ids()
            text = self.text
            before = text.document["settings"]
            yield text
            after = text.document["settings"]
            changed = (key for key in (*before, *after) if before.get(key) != after.get(key))
            self._dropped_flags |= set(changed) & Settings.model_fields.keys() - {"set"}
            with suppress(StoryloomError):  # the ids are enough until it can be done
                self.record()

    def drop_flag(self, name: str) -> None:
        """The story's own setting then counts. Changing that setting does this too."""
        with self.lock:
            self._dropped_flags.add(name)
            self.record()

    def tie_pictures_to_ids(self) -> None:
        """Writes the ids alone first, while each scene can still be known by its words."""
        with self.lock:
            self.text.write_ids()
            if self.is_project and not all(slot.id for slot in manifest.load(self.folder).slots):
                self.record()

    def record(self, model: "ModelInfo | None" = None) -> None:
        """Brings the manifest and frames up to date. With a model, it can start the project."""
        with self.lock, warnings_to(lambda _: None):
            if not self.in_use and (model or self.is_project):
                with self.opened(model):
                    pass

    def request(self) -> DrawRequest:
        with self.lock:
            file, edit = self.text.source, None
            stored = manifest.load(self.folder) if self.is_project else None
            if not (file or stored):
                raise StoryloomError("Write a scene first.")
            if stored and file == self._origin:
                latest = latest_manifest(self.folder)[0]
                story, origin = latest.story, latest.origin
            else:  # the project does not know this file yet
                story, origin = Story.read(file or ""), origin_of(file, None, self.folder)
            if stored and all(slot.id for slot in stored.slots):
                by_id = {slot.id: slot.key for slot in (*stored.shelf, *stored.slots) if slot.id}
                keys = tuple(by_id.get(scene.id or "") for scene in story.scenes)
                edit = Edit(story, keys, frozenset(slot.key for slot in stored.slots) - set(keys))
            return DrawRequest(self.folder, story, origin, self.flags, edit)

    def view(self) -> Project | None:
        """The project as the story now is, for reading."""
        if not self.is_project:
            return None
        with self.lock, warnings_to(lambda _: None):
            request, stored = self.request(), manifest.load(self.folder)
        now = stored.model_copy(update={"story": request.story, "flags": request.flags})
        return Project(self.folder, now, edit=request.edit)

    @contextmanager
    def opened(self, model: "ModelInfo | None" = None) -> Iterator[Project]:
        """Call it with the lock held."""
        if not (model or self.is_project):
            raise StoryloomError("There are no pictures yet. Draw the story first.")
        with self.request().open_project(model or manifest.load(self.folder).model) as project:
            self._new_flags, self._dropped_flags = Settings(), set()
            yield project

    @contextmanager
    def sharing(self, project: Project) -> Iterator[None]:
        """Gives up the lock while a job draws, so that edits and picks need not wait for it."""
        self.in_use = project
        self.lock.release()
        try:
            yield
        finally:
            self.lock.acquire()
            self.in_use = None

    def change(self, name: str, change: Callable[[Project, PictureId], None]) -> None:
        """Changes one picture's choices at once, even during a job."""
        with self.lock:
            self.tie_pictures_to_ids()
            if self.in_use:
                change(self.in_use, picture_named(self.in_use, name))
                self.in_use.save()
                return
            with self.opened() as project:
                change(project, picture_named(project, name))
                project.save()

    def _read(self) -> StoryFile:
        self._origin: Path | None = None
        if self.is_project:
            stored, self._origin = latest_manifest(self.folder)
            reserved = [slot.id for slot in stored.shelf if slot.id]
            return StoryFile(self.folder, self._origin, stored.story, reserved)
        visible = sorted(self.folder.glob("[!.]*"))
        files = [file for file in visible if file.suffix.lower() in STORY_ENDINGS]
        if len(files) > 1:
            names = listed((file.name for file in files), 3)
            raise StoryloomError(
                f"{self.folder} holds several stories ({names}). "
                "Give the studio a project, an empty folder, or one with a single story file."
            )
        file = files[0] if files else None
        return StoryFile(self.folder, file, Story.read(file) if file else None, ())


def picture_named(project: Project, name: str) -> PictureId:
    """`name` is `scene:ID` or `portrait:NAME`."""
    kind, _, key = name.partition(":")
    ids = [scene.id for scene in project.story.scenes]
    if key not in (ids if kind == "scene" else project.portraits):
        raise StoryloomError("First say what the picture shows, and let any drawing finish.")
    return ids.index(key) if kind == "scene" else key
