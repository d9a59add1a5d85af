"""Chooses the IP-Adapter and ControlNets for a story's reference and control pictures."""

from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import TypeVar

from storyloom.backends.diffusers.spec import ModelSpec
from storyloom.errors import StoryloomError, Where
from storyloom.files.digests import Digests
from storyloom.planning.shot import AdapterInput
from storyloom.story import Story
from storyloom.story.locations import on_hub
from storyloom.story.regions import Box

AnyPath = TypeVar("AnyPath", bound=PurePath)


def ip_adapter_of(story: Story, spec: ModelSpec) -> str | None:
    """The location of the story's IP-Adapter, or None if no character has a reference."""
    if not any(character.reference for character in story.characters.values()):
        return None
    return story.settings.ip_adapter or spec.usual_adapters.get("reference", "")


def controlnet_of(story: Story, index: int, spec: ModelSpec) -> str | None:
    control = story.scenes[index].control
    if control is None:
        return None
    named = control.model or story.settings.controlnet
    if not named and not control.kind:
        raise StoryloomError(
            f"The control picture of {story.label(index)} needs a kind (sketch, pose, depth or "
            "edges), or a model.",
            where=Where(scene=index),
        )
    return named or spec.usual_adapters.get(control.kind or "", "")


def references(
    story: Story, cast: Sequence[str], regions: list[Box], spec: ModelSpec, digests: Digests
) -> tuple[AdapterInput, ...]:
    pictures = []
    for name, region in zip(cast, regions, strict=True):
        reference = story.characters[name].reference
        if reference:
            picture = AdapterInput(
                picture=digests.digest(reference.picture),
                model=_adapter_digest(ip_adapter_of(story, spec) or "", digests),
                weight=reference.weight,
                region=region,
            )
            pictures.append(picture)
    return tuple(pictures)


def control(story: Story, index: int, spec: ModelSpec, digests: Digests) -> AdapterInput | None:
    given = story.scenes[index].control
    if given is None:
        return None
    return AdapterInput(
        picture=digests.digest(given.picture),
        model=digests.digest(controlnet_of(story, index, spec) or ""),
        weight=given.weight,
        is_sketch=given.kind == "sketch",
    )


def _adapter_digest(location: str, digests: Digests) -> str:
    if on_hub(location) or not location:
        return digests.digest(location)
    return f"{digests.digest(location)} {digests.digest(str(image_encoder_of(Path(location))))}"


def image_encoder_of(adapter: AnyPath) -> AnyPath:
    """The encoder is beside the adapter, except that `vit-h` and `vit-G` use the other folder's."""
    folder = adapter.parent
    if "vit-h" in adapter.name and folder.name == "sdxl_models":
        folder = folder.with_name("models")
    elif "vit-G" in adapter.name and folder.name == "models":
        folder = folder.with_name("sdxl_models")
    return folder / "image_encoder"
