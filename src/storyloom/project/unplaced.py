"""Reports and settles locks whose scene or portrait is unclear after the story was edited."""

from collections.abc import Iterator
from pathlib import Path
from shlex import quote

from storyloom.errors import StoryloomError, excerpt, listed
from storyloom.project.manifest import Manifest, Slot
from storyloom.project.take import takes_in


def is_held(folder: Path, slot: Slot) -> bool:
    """Whether a slot is locked or shows the user's own picture, and so is never drawn again."""
    if slot.locked:
        return True
    takes = takes_in(folder / "takes" / slot.key)
    if slot.picked is None:
        return bool(takes) and takes[-1].is_edited
    return any(take.is_own and take.number == slot.picked for take in takes)


def unplaced_messages(folder: Path, manifest: Manifest) -> Iterator[str]:
    project = quote(str(folder))
    for slots, kind, argument in (
        (manifest.shelf, "scene", "SCENE"),
        (manifest.portraits, "portrait", "NAME"),
    ):
        for slot in (slot for slot in slots if slot.unplaced):
            name = excerpt(slot.id or slot.prompt)
            subject = f"The locked {kind}" if slot.locked else f"Your own picture for the {kind}"
            yield (
                f"{subject} {name} matches no {kind} of the edited story for certain.\n"
                f"  To keep it: storyloom lock {project} {argument} --from {slot.key}\n"
                f"  To release it: storyloom unlock {project} {slot.key}"
            )


def check_placed(folder: Path, manifest: Manifest) -> None:
    if messages := list(unplaced_messages(folder, manifest)):
        raise StoryloomError("\n".join(messages))


def spare_slots(manifest: Manifest, in_use: set[str]) -> dict[str, Slot]:
    """The slots of scenes and portraits that have left the story, by key."""
    return {s.key: s for s in (*manifest.shelf, *manifest.portraits) if s.key not in in_use}


def released(manifest: Manifest, key: str) -> Manifest:
    """Returns the manifest without the lock of a slot that has left the story."""
    free = {"locked": False, "picked": None, "unplaced": False}
    changes = {
        kind: tuple(s.model_copy(update=free) if s.key == key else s for s in slots)
        for kind, slots in (("shelf", manifest.shelf), ("portraits", manifest.portraits))
    }
    return manifest.model_copy(update=changes)


def exchanged(manifest: Manifest, slot: Slot, spare: dict[str, Slot], key: str) -> Manifest:
    """Gives `slot` the takes and the pick of the spare slot `key`, and sets its own takes aside."""
    is_portrait = slot in manifest.portraits
    spare = {k: s for k, s in spare.items() if (s in manifest.portraits) == is_portrait}
    if (other := spare.get(key)) is None:
        kind = "portrait" if is_portrait else "scene"
        choices = f"--from can be: {listed(spare)}." if spare else "None has left it."
        raise StoryloomError(f"{excerpt(key)} is no {kind} that has left the story. {choices}")
    kept = slot.model_copy(update={"key": key, "picked": other.picked, "locked": other.locked})
    swaps = {slot: kept, other: slot.model_copy(update={"id": other.id if is_portrait else None})}
    changes = {
        kind: tuple(swaps.get(s, s) for s in getattr(manifest, kind))
        for kind in ("slots", "shelf", "portraits")
    }
    return manifest.model_copy(update=changes)
