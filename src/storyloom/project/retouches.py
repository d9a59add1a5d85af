"""Turns a frame that the user retouched in place into a take of its scene."""

from pathlib import Path

from storyloom.errors import StoryloomError, warn
from storyloom.files import atomic
from storyloom.files.pictures import open_picture
from storyloom.project import manifest as manifests
from storyloom.project.frames import Frames
from storyloom.project.take import is_intact, own_take, read_take, takes_in


def retouched_frames(folder: Path) -> dict[int, Path]:
    """Returns the frames that were changed outside storyloom, by their scenes' indices.

    Frames are in the order of the saved manifest, even if the story file has since been edited.
    """
    edited = Frames(folder).edited()
    scenes = len(manifests.load(folder).slots) if edited else 0
    return {index: file for index, file in edited.items() if index < scenes}


def keep_retouches(folder: Path) -> None:
    """Makes each retouched frame the picked take of its scene. The folder must be locked."""
    for index, frame in retouched_frames(folder).items():
        manifest = manifests.load(folder)
        slot = manifest.slots[index]
        try:
            image = open_picture(frame)
        except StoryloomError as error:
            warn(str(error))
            continue
        takes_folder = folder / "takes" / slot.key
        # A frame that was only saved again stays the take that it was.
        takes = filter(is_intact, takes_in(takes_folder))
        if (take := next((t for t in takes if open_picture(t.file) == image), None)) is None:
            file, png = own_take(takes_folder, image, after=slot.picked)
            atomic.write(file, png, folder)
            take = read_take(file)
        if take.is_own and slot.picked != take.number:
            slots = list(manifest.slots)
            slots[index] = slot.model_copy(update={"picked": take.number})
            manifests.save(folder, manifest.model_copy(update={"slots": tuple(slots)}))
            warn(f"{frame} was retouched, and is now take {take.number} of its scene.")
        Frames(folder).replace(index, take, manifest.metadata)
