"""Finds the frames that the user has retouched in place, each of which becomes a take."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL.Image import Image

from storyloom.errors import StoryloomError, listed, warn, warn_of
from storyloom.files.pictures import open_in_srgb, open_picture, pixel_digest
from storyloom.files.png import PngDigests
from storyloom.project.frames import Frames, frame_digests
from storyloom.project.manifest import Choice, Manifest, Slot
from storyloom.project.problems import ProjectProblem
from storyloom.project.recipe import TakeRecord
from storyloom.project.take import Take, encode, is_intact, next_number, read_take, takes_in


@dataclass(frozen=True)
class Retouch:
    frame: Path
    slot: Slot
    take: Take
    """Until a command saves the project, a new take's file is in a temporary folder."""

    def applied(self) -> Slot:
        """The slot with this take picked, unless it is locked on another."""
        if self.slot.choice.locked:
            return self.slot
        return self.slot.model_copy(update={"choice": Choice(picked=self.take.number)})


def find_retouches(folder: Path, manifest: Manifest) -> list[Retouch]:
    """Frames are in the order of the saved manifest, even if the story has since been edited."""
    retouches = []
    for index, frame in _changed_frames(folder, manifest):
        slot = manifest.scenes[index]
        try:
            take = _as_take(open_in_srgb(frame), folder / "takes" / slot.key, slot.choice)
        except StoryloomError as error:
            warn_of(error.problem)
            continue
        # A frame that was only saved again stays the take that it was.
        if not take.is_own or take.number == slot.choice.picked:
            continue
        retouches.append(Retouch(frame, slot, take))
        sentence = f"{frame} was retouched, and is now take {take.number} of its scene."
        if slot.choice.locked:
            sentence += f" The scene is locked, so it still shows take {slot.choice.picked}."
            warn(sentence, ProjectProblem.RETOUCH_OF_LOCKED, take=take.number)
        else:
            warn(sentence)
    return retouches


def _changed_frames(folder: Path, manifest: Manifest) -> Iterator[tuple[int, Path]]:
    frames = Frames(folder)
    written = set(manifest.frames)
    misplaced = []
    for index, frame in frames.files().items():
        if index >= len(manifest.scenes):
            continue
        picture = frame_digests(frame).picture
        if (picture,) == manifest.frames[index : index + 1]:
            continue
        if picture not in written and not frames.has_copy(PngDigests(picture, "")):
            yield index, frame
        elif picture not in _pictures_in(folder / "takes" / manifest.scenes[index].key):
            misplaced.append(frame)
    if misplaced:
        warn(
            f"Not used: {listed(misplaced, 3)}. Each is an old frame, or a copy of another "
            "scene's picture, and will be replaced.",
            ProjectProblem.FRAME_IS_A_COPY,
        )


def _pictures_in(takes_folder: Path) -> set[str]:
    return {take.digests.picture for take in takes_in(takes_folder)}


def take_with_pixels(image: Image, takes: list[Take]) -> Take | None:
    return next(
        (take for take in filter(is_intact, takes) if open_picture(take.file) == image), None
    )


def _as_take(image: Image, takes_folder: Path, choice: Choice) -> Take:
    existing = take_with_pixels(image, takes_in(takes_folder))
    if existing:
        return existing
    number = next_number(takes_folder, choice.picked)
    file = scratch_folder() / pixel_digest(image) / f"{number}.png"
    if not file.exists():
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(encode(image, TakeRecord()))
    return read_take(file)


def scratch_folder() -> Path:
    return Path(_scratch().name)


@cache
def _scratch() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="storyloom-retouches-")
