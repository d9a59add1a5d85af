"""The pictures that scenes are drawn from, and opening those that are the user's own."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from PIL.Image import Image

from storyloom.errors import StoryloomError, Where, excerpt
from storyloom.files.pictures import file_pixel_digest, open_in_srgb, pixel_digest
from storyloom.planning.ids import PortraitId


@dataclass(frozen=True)
class Portrait:
    """A picture of one character, place or thing, or another that the model is shown."""

    name: str
    kind: Literal["character", "place", "thing", "style", "sketch", "photo", "earlier"]
    description: str
    file: str | None = None
    """The user's own picture. Without one, the portrait is drawn."""
    seed: int | None = None
    main: "Portrait | None" = None
    """For another outfit or state, the main portrait that this variant is made from."""
    outfit: str = ""
    """A variant's description as the story has it, which may be only `in pyjamas`."""
    state: str = ""
    """The variant's name, if it has one."""
    origin: "Portrait | None" = None
    """The photo or the earlier take that a main portrait is made from."""

    @property
    def id(self) -> PortraitId:
        return PortraitId(self.name, self.state or self.outfit)

    @property
    def is_named(self) -> bool:
        """Whether it shows a character, place or thing."""
        return self.kind in ("character", "place", "thing")

    @property
    def label(self) -> str:
        if self.kind == "sketch":
            return f"the sketch {excerpt(Path(self.name).name)}"
        if self.kind == "photo":
            return f"the photo {excerpt(Path(self.name).name)}"
        if self.kind == "earlier":
            return self.name
        if self.kind == "style":
            return "the style picture"
        return f"the portrait of {excerpt(str(self.id))}"

    @property
    def heading(self) -> str:
        """The label, to begin a sentence."""
        return self.label[0].upper() + self.label[1:]


@dataclass(frozen=True)
class InputPicture:
    image: Image
    digest: str
    """What shots and takes know it by."""

    @staticmethod
    def of(image: Image) -> "InputPicture":
        return InputPicture(image, pixel_digest(image))


def open_given(portraits: Iterable[Portrait]) -> dict[PortraitId, InputPicture]:
    """Opens those of the portraits that are the user's own files."""
    pictures = {}
    for portrait in portraits:
        if portrait.file:
            file = Path(portrait.file)
            try:
                pictures[portrait.id] = InputPicture(open_in_srgb(file), file_pixel_digest(file))
            except StoryloomError as error:
                raise error.at(Where(label=portrait.heading)) from None
    return pictures
