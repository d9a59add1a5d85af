"""The reference and control pictures of a story, as its shots know them."""

from collections.abc import Sequence

from storyloom.conditioning.shot import Defaults, Guide
from storyloom.contents import Contents
from storyloom.errors import StoryloomError
from storyloom.story import Story
from storyloom.story.regions import Box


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
            model=contents.digest(ip_adapter_of(story, defaults) or ""),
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
