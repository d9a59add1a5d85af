"""Makes the shots of the characters' portraits, and ties scenes to the portraits that they use."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path

from PIL.Image import Image

from storyloom.errors import StoryloomError, excerpt
from storyloom.files.digests import Digests
from storyloom.files.pictures import open_picture, pixel_digest
from storyloom.methods import Method
from storyloom.methods.steps import Anchor
from storyloom.planning.adapters import references
from storyloom.planning.prompt import Prompt
from storyloom.planning.scenes import story_sampling, subject
from storyloom.planning.shot import ModelDefaults, Shot, Subject
from storyloom.story import Story
from storyloom.story.regions import WHOLE


def portrait_names(story: Story, method: Method) -> list[str]:
    """The characters who need a portrait: with `anchor`, all who are in a scene."""
    seen = {name for resolved in story.resolved_scenes for name in resolved.cast}
    return [name for name in story.characters if name in seen and method.anchor]


def given_portraits(story: Story, method: Method) -> dict[str, Image]:
    """The portraits that the story gives as files, by name."""
    pictures = {}
    for name in portrait_names(story, method):
        if file := story.characters[name].portrait:
            try:
                pictures[name] = open_picture(Path(file))
            except StoryloomError as error:
                raise StoryloomError(f"The portrait of {excerpt(name)}: {error}") from None
    return pictures


def portrait_shot(story: Story, name: str, defaults: ModelDefaults, digests: Digests) -> Shot:
    """A character alone. Its method is fixed, so that tuning `anchor` does not make it stale."""
    character, sampling = story.characters[name], story_sampling(story, defaults)
    description = character.description
    earlier = takewhile(name.__ne__, story.characters)
    twins = sum(story.characters[other].description == description for other in earlier)
    shot = Shot(
        prompt=Prompt(identity=f"{story.style} {description}".strip(), scenes=("",)),
        method=Method(anchor=Anchor()),
        sampling=sampling,
        cast=(subject(description, description, len(story.style) + bool(story.style), WHOLE),),
        references=references(story, [name], [WHOLE], defaults, digests),
    )
    seed = sampling.seed + twins if character.seed is None else character.seed
    # A portrait is never a draft, or finishing the story would change the character.
    return shot.with_seed(seed).at_full_steps


def with_portrait_digests(story: Story, shots: list[Shot], digests: dict[str, str]) -> list[Shot]:
    """The scenes' shots, with each subject given the digest that `digests` has for its name."""

    def cast(shot: Shot, names: Sequence[str]) -> tuple[Subject, ...]:
        pairs = zip(shot.cast, names, strict=False)
        return tuple(s.model_copy(update={"portrait": digests.get(name, "")}) for s, name in pairs)

    pairs = zip(shots, story.resolved_scenes, strict=True)
    return [shot.model_copy(update={"cast": cast(shot, scene.cast)}) for shot, scene in pairs]


def with_portrait_pictures(
    story: Story, shots: Sequence[Shot], portraits: Mapping[str, Image]
) -> tuple[list[Shot], dict[str, Image]]:
    """Given portraits by name, returns the shots that use them and the portraits by digest."""
    digests = {name: pixel_digest(image) for name, image in portraits.items()}
    by_digest = {digests[name]: image for name, image in portraits.items()}
    return with_portrait_digests(story, list(shots), digests), by_digest
