"""The reference and control pictures of a story, as its shots know them."""

from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import TypeVar

from storyloom.conditioning.shot import Defaults, Guide
from storyloom.contents import Contents
from storyloom.errors import StoryloomError
from storyloom.story import Story
from storyloom.story.locations import on_hub
from storyloom.story.regions import Box

Place = TypeVar("Place", bound=PurePath)


def ip_adapter_of(story: Story, defaults: Defaults) -> str | None:
    """None if no character has a reference."""
    if not any(character.reference for character in story.characters.values()):
        return None
    return story.settings.ip_adapter or defaults.guides.get("reference", "")


def controlnet_of(story: Story, index: int, defaults: Defaults) -> str | None:
    if (control := story.scenes[index].control) is None:
        return None
    if not (named := control.model or story.settings.controlnet) and not control.kind:
        raise StoryloomError(
            f"The control picture of {story.label(index)} needs a kind (pose, depth or edges), "
            "or a model."
        )
    return named or defaults.guides.get(control.kind or "", "")


def references(
    story: Story,
    cast: Sequence[str],
    regions: Sequence[Box],
    defaults: Defaults,
    contents: Contents,
) -> tuple[Guide, ...]:
    return tuple(
        Guide(
            picture=contents.digest(own.picture),
            model=_adapter_digest(ip_adapter_of(story, defaults) or "", contents),
            weight=own.weight,
            region=region,
        )
        for name, region in zip(cast, regions, strict=True)
        if (own := story.characters[name].reference)
    )


def control(story: Story, index: int, defaults: Defaults, contents: Contents) -> Guide | None:
    if (own := story.scenes[index].control) is None:
        return None
    model = contents.digest(controlnet_of(story, index, defaults) or "")
    return Guide(picture=contents.digest(own.picture), model=model, weight=own.weight)


def _adapter_digest(location: str, contents: Contents) -> str:
    if on_hub(location) or not location:
        return contents.digest(location)
    return f"{contents.digest(location)} {contents.digest(str(image_encoder_of(Path(location))))}"


def image_encoder_of(adapter: Place) -> Place:
    """Beside it; but as they are published, `vit-h` and `vit-G` use that of the other folder."""
    folder = adapter.parent
    for name, home, other in (
        ("vit-h", "sdxl_models", "models"),
        ("vit-G", "models", "sdxl_models"),
    ):
        if name in adapter.name and adapter.parent.name == home:
            folder = folder.with_name(other)
    return folder / "image_encoder"
