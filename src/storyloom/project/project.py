"""Opens a project folder for reading or editing."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Self

from storyloom.errors import StoryloomError, excerpt, listed, warn
from storyloom.export.png import without_text
from storyloom.files import atomic
from storyloom.files.digests import Digests
from storyloom.files.pictures import open_picture, pixel_digest
from storyloom.planning.portraits import portrait_names, portrait_shot, with_portrait_digests
from storyloom.planning.scenes import scene_shots
from storyloom.planning.shot import PictureId, Shot
from storyloom.project import manifest as manifests
from storyloom.project.folder import exclusive
from storyloom.project.frames import Frames
from storyloom.project.manifest import Manifest, Slot
from storyloom.project.matching import match, match_portraits
from storyloom.project.model_info import ModelInfo, fingerprint
from storyloom.project.origin import latest_manifest
from storyloom.project.state import SceneState, changes, state_of
from storyloom.project.take import Recipe, Take, take_numbers, takes_in


class Project:
    """A folder that holds a story's takes (drawn pictures), and which one each scene shows.

    Takes never change and other files are replaced atomically, so reading needs no lock.
    """

    def __init__(self, folder: Path, manifest: Manifest, story_file: Path | None = None) -> None:
        slots, shelf = match(manifest.story, manifest.slots, manifest.shelf)
        shelf = tuple(slot for slot in shelf if (folder / "takes" / slot.key).exists())
        self.folder, self.story_file, self.frames = folder, story_file, Frames(folder)
        self.story = story = manifest.story.with_flags(manifest.flags, manifest.chance)
        self._method = story.settings.chosen_method()
        names = [n for n in portrait_names(story, self._method) if not story.characters[n].portrait]
        portraits = match_portraits(story, names, manifest.portraits)
        matched = {"slots": slots, "shelf": shelf, "portraits": portraits}
        self.manifest = manifest.model_copy(update=matched)
        picture_ids = (*names, *range(len(slots)))
        self._update_states({which: takes_in(self._takes_folder(which)) for which in picture_ids})

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Opens a project for reading, and rereads its story file."""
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
        """Locks the folder and opens it with the manifest `wanted`, keeping any existing takes."""
        with exclusive(folder):
            earlier = manifests.load(folder) if (folder / manifests.NAME).exists() else wanted
            slots = {name: getattr(earlier, name) for name in ("slots", "shelf", "portraits")}
            chosen = {"metadata": earlier.metadata if metadata is None else metadata}
            project = cls(folder, wanted.model_copy(update=slots | chosen))
            project.save()
            yield project

    def record_model(self, model: ModelInfo) -> None:
        """Records this model, and works out again which takes are stale."""
        self.manifest = self.manifest.model_copy(update={"model": model})
        self._update_states(self._all_takes())

    @property
    def picture_ids(self) -> tuple[PictureId, ...]:
        """The names of the portraits, then the indices of the scenes."""
        return (*self.portraits, *range(len(self.scenes)))

    def find(self, typed: str) -> PictureId:
        """Finds a scene by its number or id, or else a portrait by its character's name."""
        names = {name.casefold(): name for name in self.story.characters}
        try:
            return self.story.find(typed)
        except StoryloomError:
            if (name := names.get(typed.casefold())) is None:
                raise
        if name not in self.portraits:
            raise StoryloomError(
                f"{excerpt(name)} has no portrait among the takes. One is drawn only by --method "
                "anchor, for a character who is in a scene and has no `portrait` file."
            )
        return name

    def state(self, which: PictureId) -> SceneState:
        return self.scenes[which] if isinstance(which, int) else self.portraits[which]

    def key(self, which: PictureId) -> str:
        """Returns the name of a picture's folder of takes, which reordering does not change."""
        return self._slot(which).key

    def portrait_files(self) -> dict[str, Path]:
        """Returns each character's portrait: the story's own file, or else the take shown."""
        names = portrait_names(self.story, self._method)
        supplied = {name: self.story.characters[name].portrait for name in names}
        drawn = {name: state.shown.file for name, state in self.portraits.items() if state.shown}
        return {name: Path(file) for name, file in supplied.items() if file} | drawn

    def fresh_takes(self, index: int) -> list[Take]:
        takes, wanted = self.scenes[index].takes, self._shots[index]
        return [take for take in takes if not changes(take.recipe, wanted, self._fingerprint)]

    def next_take(self, which: PictureId) -> int:
        return max(take_numbers(self._takes_folder(which)), default=0) + 1

    def add(self, which: PictureId, png: bytes, recipe: Recipe) -> None:
        """Saves a new take. A retake clears the pick; a redraw keeps it, in case of an undo."""
        number, picked = self.next_take(which), self._slot(which).picked
        take = Take(number, self._takes_folder(which) / f"{number}.png", recipe)
        atomic.write(take.file, png, self.folder)
        self.frames.note_take(png)
        if picked is not None and (recipe.shot.variation or picked == number):
            self._update_slot(which, picked=None, locked=False)
            manifests.save(self.folder, self.manifest)
        self._update_state(which, [*self.state(which).takes, take])
        for index in [which] if isinstance(which, int) else range(len(self.scenes)):
            self._write_frame(index)

    def recover_takes(self) -> None:
        """Copies to each undrawn scene any matching takes that are stored under another scene."""
        if not (undrawn := [k for k, state in enumerate(self.scenes) if state.needs_drawing]):
            return
        removed = (takes_in(self.folder / "takes" / slot.key) for slot in self.manifest.shelf)
        by_inputs = defaultdict(list)
        for take in chain(*(state.takes for state in self.scenes), *removed):
            if take.recipe.fingerprint == self._fingerprint:
                by_inputs[take.recipe.shot.scene_inputs].append(take)
        shown = {self._shots[k] for k, state in enumerate(self.scenes) if state.status == "done"}
        picks = {(s.key, s.picked) for s in self.manifest.slots + self.manifest.shelf if s.picked}
        for index in undrawn:
            if self._shots[index] in shown:
                continue
            copies = {}
            for take in by_inputs.pop(self._shots[index], ()):
                copies[take.file.parent.name, take.number] = self.next_take(index)
                self.add(index, take.file.read_bytes(), take.recipe)
            for original in picks & copies.keys():
                self.pick(index, copies[original])
                manifests.save(self.folder, self.manifest)
                self._write_frame(index)

    def pick(self, which: PictureId, number: int) -> None:
        """Shows this take. A stale take is also locked, or the next draw would replace it."""
        state = self.state(which)
        if number not in (numbers := [take.number for take in state.takes]):
            has = f"Its takes are: {listed(numbers)}." if numbers else "It is not drawn yet."
            raise StoryloomError(f"{self.story.label(which)} has no take {number}. {has}")
        self._update_slot(which, picked=number, locked=True)
        if not state.locked and self.state(which).status == "done":
            self._update_slot(which, locked=False)

    def lock(self, which: PictureId) -> None:
        if (shown := self.state(which).shown) is None:
            raise StoryloomError(f"{self.story.label(which)} has no picture to lock yet.")
        self._update_slot(which, picked=shown.number, locked=True)

    def unlock(self, which: PictureId) -> None:
        self._update_slot(which, locked=False)

    def save(self) -> None:
        """Writes the manifest, and updates `frames/` to match it."""
        manifests.save(self.folder, self.manifest)
        for index in range(len(self.scenes)):
            self._write_frame(index)
        self.frames.trim(len(self.scenes))

    def _update_states(self, takes: Mapping[PictureId, Sequence[Take]]) -> None:
        story, model = self.story, self.manifest.model
        # The recorded digests keep takes up to date on a machine that lacks the model.
        file_digests, detected = Digests(model.digests), model.reading_for(story.settings)
        self._fingerprint = fingerprint(story.settings, file_digests, detected)
        portraits = {}
        for name in takes:
            if isinstance(name, str):
                shot = portrait_shot(story, name, model.defaults, file_digests)
                portraits[name] = self._state(name, takes[name], shot)
        self.portraits: dict[str, SceneState] = portraits
        digests = {}
        for name, file in self.portrait_files().items():
            try:
                digests[name] = pixel_digest(open_picture(file))
            except StoryloomError as error:
                warn(f"{error} So scenes with {excerpt(name)} may be out of date.")
        shots = scene_shots(story, model.defaults, self._method, file_digests)
        self._shots = with_portrait_digests(story, shots, digests)
        self.scenes = [self._state(k, takes[k], wanted) for k, wanted in enumerate(self._shots)]

    def _all_takes(self) -> dict[PictureId, Sequence[Take]]:
        return {w: self.state(w).takes for w in self.picture_ids}

    def _update_state(self, which: PictureId, takes: Sequence[Take]) -> None:
        if isinstance(which, int):
            self.scenes[which] = self._state(which, takes, self._shots[which])
        else:  # a portrait's take affects the state of every scene with that character
            self._update_states(self._all_takes() | {which: takes})

    def _state(self, which: PictureId, takes: Sequence[Take], wanted: Shot) -> SceneState:
        return state_of(self._slot(which), takes, wanted, self._fingerprint)

    def _slot(self, which: PictureId) -> Slot:
        if isinstance(which, int):
            return self.manifest.slots[which]
        return next(slot for slot in self.manifest.portraits if slot.id == which)

    def _takes_folder(self, which: PictureId) -> Path:
        return self.folder / "takes" / self.key(which)

    def _update_slot(self, which: PictureId, **fields: object) -> None:
        old, kind = self._slot(which), "slots" if isinstance(which, int) else "portraits"
        new = old.model_copy(update=fields)
        slots = tuple(new if slot is old else slot for slot in getattr(self.manifest, kind))
        self.manifest = self.manifest.model_copy(update={kind: slots})
        self._update_state(which, self.state(which).takes)

    def _write_frame(self, index: int) -> None:
        shown = self.scenes[index].shown
        picture = shown.file.read_bytes() if shown else None
        if picture and not self.manifest.metadata:
            picture = without_text(picture)
        self.frames.show(index, picture)
