"""Turns a frame that the user retouched in place into a take of its scene."""

from pathlib import Path

from PIL import Image

from storyloom.errors import StoryloomError, warn
from storyloom.export.png import without_text
from storyloom.files import atomic
from storyloom.files.pictures import open_picture
from storyloom.project import manifest as manifests
from storyloom.project.frames import Frames
from storyloom.project.take import own_take, read_take, takes_in


def retouched_frames(folder: Path) -> dict[int, Path]:
    """Returns the frames that were changed outside storyloom, by their scenes' indices.

    Frames are in the order of the saved manifest, even if the story file has since been edited.
    """
    return Frames(folder).edited([slot.key for slot in manifests.load(folder).slots])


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
        files = [take.file for take in takes_in(takes_folder)]
        if _outlived_its_take(frame, files, manifest.metadata):
            continue
        # A frame that was only saved again stays the take that it was.
        if file := next((file for file in files if open_picture(file) == image), None):
            png = file.read_bytes()
        else:
            file, png = own_take(takes_folder, image)
            atomic.write(file, png, folder)
        if slot.picked != int(file.stem) and (file not in files or read_take(file).is_own):
            slots = list(manifest.slots)
            slots[index] = slot.model_copy(update={"picked": int(file.stem)})
            manifests.save(folder, manifest.model_copy(update={"slots": tuple(slots)}))
            warn(f"{frame} was retouched, and is now take {file.stem} of its scene.")
        atomic.write(frame, png if manifest.metadata else without_text(png), folder)


def _outlived_its_take(frame: Path, takes: list[Path], has_metadata: bool) -> bool:
    """Whether the frame differs from every take only because its own was deleted or damaged."""
    if recipe := _recipe_text(frame):
        return recipe not in map(_recipe_text, takes)
    return not (has_metadata or takes)


def _recipe_text(file: Path) -> object:
    with Image.open(file) as image:
        return image.info.get("storyloom")
