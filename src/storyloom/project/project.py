"""A project folder, open for reading or for change."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Self

from storyloom import atomic
from storyloom.conditioning.shot import own_shots
from storyloom.errors import StoryloomError, listed, warn
from storyloom.export.book import Book, Page
from storyloom.export.png import without_text
from storyloom.export.sheet import save_sheet
from storyloom.project import manifest as manifests
from storyloom.project.frames import Frames
from storyloom.project.guard import exclusive
from storyloom.project.manifest import Manifest
from storyloom.project.matching import match
from storyloom.project.model import ModelInfo, fingerprint
from storyloom.project.origin import latest_manifest
from storyloom.project.state import SceneState, state_of
from storyloom.project.take import Recipe, Take, next_number, takes_in
from storyloom.story.settings import DEFAULT_MODEL


class Project:
    """Takes are written once and never changed, and all else is replaced whole.

    So reading needs no lock, and a stop at any moment leaves a folder that opens.
    """

    def __init__(self, folder: Path, manifest: Manifest, story_file: Path | None = None) -> None:
        slots, shelf = match(manifest.story, manifest.slots, manifest.shelf)
        shelf = tuple(slot for slot in shelf if (folder / "takes" / slot.key).exists())
        self.folder, self.story_file, self.frames = folder, story_file, Frames(folder)
        self.manifest = manifest.model_copy(update={"slots": slots, "shelf": shelf})
        self.story = manifest.story.with_settings(manifest.story.settings.under(manifest.flags))
        self._take_stock([takes_in(self._takes(k)) for k in range(len(slots))])

    @classmethod
    def open(cls, folder: Path) -> Self:
        """The project, with its story file as that is now."""
        return cls(folder, *latest_manifest(folder))

    @classmethod
    @contextmanager
    def editing(cls, folder: Path) -> Iterator[Self]:
        manifests.load(folder)  # no lock file is left in a folder that is not a project
        with exclusive(folder):
            yield cls.open(folder)

    @classmethod
    @contextmanager
    def drawing(cls, folder: Path, wanted: Manifest, metadata: bool | None) -> Iterator[Self]:
        """A project for `wanted`: new, or with all that the folder already holds."""
        with exclusive(folder):
            earlier = manifests.load(folder) if (folder / manifests.NAME).exists() else wanted
            kept = {"slots": earlier.slots, "shelf": earlier.shelf}
            chosen = {"metadata": earlier.metadata if metadata is None else metadata}
            project = cls(folder, wanted.model_copy(update=kept | chosen))
            project.save()
            yield project

    def use(self, model: ModelInfo) -> None:
        """Go by the model as it is now."""
        self.manifest = self.manifest.model_copy(update={"model": model})
        self._take_stock([list(state.takes) for state in self.scenes])

    @property
    def sheet(self) -> Path:
        return self.folder / "story.png"

    def next_take(self, index: int) -> int:
        return next_number(self._takes(index))

    def add(self, index: int, png: bytes, recipe: Recipe) -> None:
        """Keep a new take. A retake replaces the pick; a redraw leaves it for an edit's undoing."""
        number, picked = self.next_take(index), self.manifest.slots[index].picked
        take = Take(number, self._takes(index) / f"{number}.png", recipe)
        atomic.write(take.file, png, self.folder)
        if picked is not None and (recipe.shot.variation or picked == number):
            self._change(index, picked=None, locked=False)
            manifests.save(self.folder, self.manifest)
        self.scenes[index] = self._state(index, [*self.scenes[index].takes, take])
        self._show(index)

    def recover(self) -> None:
        """Copy to each undrawn scene the takes of it that lie under a scene since reworded."""
        if not (undrawn := [k for k, state in enumerate(self.scenes) if state.needs_drawing]):
            return
        shelved = (takes_in(self.folder / "takes" / slot.key) for slot in self.manifest.shelf)
        spare = defaultdict(list)
        for take in chain(*(state.takes for state in self.scenes), *shelved):
            if take.recipe.fingerprint == self._fingerprint:
                spare[take.recipe.shot.own_inputs].append(take)
        shown = {self._wanted[k] for k, state in enumerate(self.scenes) if state.status == "done"}
        picks = {(s.key, s.picked) for s in self.manifest.slots + self.manifest.shelf if s.picked}
        for index in undrawn:
            if self._wanted[index] in shown:
                continue
            copies = {}
            for take in spare.pop(self._wanted[index], ()):
                copies[take.file.parent.name, take.number] = self.next_take(index)
                self.add(index, take.file.read_bytes(), take.recipe)
            for original in picks & copies.keys():
                self.pick(index, copies[original])
                manifests.save(self.folder, self.manifest)
                self._show(index)

    def pick(self, index: int, number: int) -> None:
        """Show this take. One that is stale is locked, or the next draw would pass it over."""
        state = self.scenes[index]
        if number not in (numbers := [take.number for take in state.takes]):
            has = f"Its takes are: {listed(numbers)}." if numbers else "It is not drawn yet."
            raise StoryloomError(f"{self.story.label(index)} has no take {number}. {has}")
        self._change(index, picked=number, locked=True)
        if not state.locked and self.scenes[index].status == "done":
            self._change(index, locked=False)

    def lock(self, index: int) -> None:
        if (shown := self.scenes[index].shown) is None:
            raise StoryloomError(f"{self.story.label(index)} has no picture to lock yet.")
        self._change(index, picked=shown.number, locked=True)

    def unlock(self, index: int) -> None:
        self._change(index, locked=False)

    def save(self) -> None:
        """Write the manifest, and bring the frames into line with it."""
        manifests.save(self.folder, self.manifest)
        for index in range(len(self.scenes)):
            self._show(index)
        self.frames.trim(len(self.scenes))

    def save_sheet(self) -> None:
        pairs = enumerate(zip(self.story.scenes, self.scenes, strict=True), 1)
        panels = [(t.shown.file, f"{n}. {s.caption or s.prompt}") for n, (s, t) in pairs if t.shown]
        if panels:
            save_sheet(self.sheet, self.story.title, panels)

    def book(self) -> Book:
        """Every scene's picture and words. A book with a page missing is refused."""
        story, pages = self.story, []
        missing, stale = (
            [story.label(k) for k, s in enumerate(self.scenes) if s.needs_drawing and s.status == x]
            for x in ("missing", "stale")
        )
        redraw = f"Run `storyloom draw {self.folder}` first."
        if missing:
            raise StoryloomError(f"There is no picture yet for {listed(missing, 3)}. {redraw}")
        if stale:
            warn(f"The picture is out of date for {listed(stale, 3)}. To mend that: {redraw}")
        self.frames.warn_of_edits()
        for scene, state in zip(story.scenes, self.scenes, strict=True):
            assert state.shown
            alt = state.shown.recipe.shot.own_prompt.text
            pages.append(Page(state.shown.file, scene.caption or "", scene.prompt, alt))
        return Book(story.title, tuple(pages), self.manifest.metadata)

    def _take_stock(self, takes: list[list[Take]]) -> None:
        settings, model = self.story.settings, self.manifest.model
        name = settings.model or DEFAULT_MODEL
        # On a machine that lacks the model, what it drew is still done.
        found = fingerprint(name)
        self._fingerprint = model.fingerprint if found == name == model.name else found
        self._wanted = own_shots(self.story, model.defaults, settings.chosen_method())
        self.scenes = [self._state(index, own) for index, own in enumerate(takes)]

    def _takes(self, index: int) -> Path:
        return self.folder / "takes" / self.manifest.slots[index].key

    def _state(self, index: int, takes: list[Take]) -> SceneState:
        return state_of(self.manifest.slots[index], takes, self._wanted[index], self._fingerprint)

    def _change(self, index: int, **fields: object) -> None:
        slots = list(self.manifest.slots)
        slots[index] = slots[index].model_copy(update=fields)
        self.manifest = self.manifest.model_copy(update={"slots": tuple(slots)})
        self.scenes[index] = self._state(index, list(self.scenes[index].takes))

    def _show(self, index: int) -> None:
        shown = self.scenes[index].shown
        picture = shown.file.read_bytes() if shown else None
        if picture and not self.manifest.metadata:
            picture = without_text(picture)
        self.frames.show(index, picture)
