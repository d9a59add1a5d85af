"""Makes the shot that draws a portrait."""

from itertools import takewhile

from storyloom.files.digests import Digests
from storyloom.methods import Method
from storyloom.methods.steps import Anchor, ReferencePictures
from storyloom.planning.adapters import references
from storyloom.planning.portraits import Portrait, Portraits
from storyloom.planning.prompt import Prompt
from storyloom.planning.reference_prompts import portrait_prompt
from storyloom.planning.scenes import story_sampling, subject
from storyloom.planning.shot import ModelDefaults, Shot, hashed_seed
from storyloom.story.regions import WHOLE


def portrait_shot(
    portraits: Portraits, portrait: Portrait, defaults: ModelDefaults, digests: Digests
) -> Shot:
    """The shot's method is fixed, so that tuning the story's method does not make it stale."""
    story, description = portraits.story, portrait.description
    sampling = story_sampling(story, defaults)
    if portraits.method.reference:
        prompt = portrait_prompt(story, portrait, portraits.inputs(portrait))
        shot = Shot(prompt=prompt, method=Method(reference=ReferencePictures()), sampling=sampling)
    else:
        shot = Shot(
            prompt=Prompt(identity=f"{story.style} {description}".strip(), scenes=("",)),
            method=Method(anchor=Anchor()),
            sampling=sampling,
            cast=(subject(description, description, len(story.style) + bool(story.style), WHOLE),),
            references=references(story, [portrait.name], [WHOLE], defaults, digests),
        )
    earlier = takewhile(portrait.name.__ne__, (*story.characters, *story.places, *story.things))
    twins = sum(portraits.named(name).description == description for name in earlier)
    seed = sampling.seed + twins if portrait.seed is None else portrait.seed
    if portrait.main:  # a variant does not start from the noise that its own reference came from
        seed = hashed_seed(seed, description)
    # A portrait is never a draft, or finishing the story would change the character.
    return shot.with_seed(seed).at_full_steps
