"""The model families. To add one, write its file and put it in the table."""

from storyloom.backends.diffusers.families.family import Family
from storyloom.backends.diffusers.families.flux import Flux
from storyloom.backends.diffusers.families.klein import Klein
from storyloom.backends.diffusers.families.kontext import Kontext
from storyloom.backends.diffusers.families.sd3 import Sd3
from storyloom.backends.diffusers.families.unet import Sd15, Sdxl
from storyloom.errors import StoryloomError, listed

__all__ = ["FAMILIES", "Family", "family_of"]

FAMILIES: tuple[Family, ...] = (Sdxl(), Sd15(), Sd3(), Flux(), Kontext(), Klein())


def family_of(*class_names: str) -> Family:
    """The family of a pipeline class, given its name and then those of its bases."""
    for family in FAMILIES:
        if family.pipeline in class_names:
            return family
    known = listed(f"{family.name} ({family.pipeline})" for family in FAMILIES)
    raise StoryloomError(f"storyloom draws with {known}; not with {class_names[0]}.")
