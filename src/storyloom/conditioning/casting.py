"""From a story to the shots that it asks for. Unlike windows, these need no tokenizer."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from PIL.Image import Image

from storyloom.conditioning.guiding import control, references
from storyloom.conditioning.prompt import Prompt
from storyloom.conditioning.shot import Defaults, Role, Sampling, Shot
from storyloom.contents import Contents
from storyloom.methods import Method
from storyloom.methods.steps import Anchor
from storyloom.pictures import pixel_digest
from storyloom.story import Story
from storyloom.story.cast import noun_span
from storyloom.story.regions import WHOLE, Box, columns

DEFAULT_SEED = 42


def own_shots(story: Story, defaults: Defaults, method: Method, contents: Contents) -> list[Shot]:
    """Each scene's own inputs, but for its portraits."""
    common, shots = _sampling(story, defaults), []
    for index, scene in enumerate(story.scenes):
        own = scene.model_dump(include={"seed", "negative"}, exclude_none=True)
        shot = Shot(
            prompt=Prompt(identity=story.identity(index), scenes=(story.stagings[index].words,)),
            method=method,
            sampling=common.model_copy(update=own),
            cast=_roles(story, index, method),
            references=references(
                story, story.stagings[index].cast, _regions(story, index), defaults, contents
            ),
            control=control(story, index, defaults, contents),
        )
        if scene.seed is None:
            shot = shot.seeded(common.seed if (seed := story.own_seed(index)) is None else seed)
        shots.append(shot)
    return with_leads(story, shots)


def with_leads(story: Story, shots: Sequence[Shot]) -> list[Shot]:
    """Each scene attends to the first ones with its cast."""
    led = list(shots)
    for group in same_cast(story):
        for place, index in enumerate(group):
            if led[index].cast and (count := min(place, led[index].method.leads)):
                leads = tuple(led[k] for k in group[:count])
                led[index] = led[index].model_copy(update={"leads": leads})
    return led


def same_cast(story: Story) -> list[list[int]]:
    """The scenes that may share a prompt: those with the same cast, described the same way."""
    groups = defaultdict(list)
    for index, staging in enumerate(story.stagings):
        groups[staging.cast, staging.descriptions].append(index)
    return list(groups.values())


def comparable(story: Story) -> list[list[int]]:
    """The groups of scenes in which a cast can agree or differ."""
    return [group for group in same_cast(story) if group[1:] and story.stagings[group[0]].cast]


def takes_wanted(story: Story, best_of: int) -> list[int]:
    """For each scene. One with nothing to agree with has no use for more than one."""
    chosen = {index for group in comparable(story) for index in group}
    return [best_of if index in chosen else 1 for index in range(len(story.scenes))]


def drawing_order(story: Story, method: Method) -> list[int]:
    """Story order, unless scenes have leads, which are costly to record twice."""
    groups = same_cast(story) if method.leads else [range(len(story.scenes))]
    return [index for group in groups for index in group]


def sitters(story: Story, method: Method) -> list[str]:
    """The characters who need a portrait."""
    seen = {name for staging in story.stagings for name in staging.cast}
    return [name for name in story.characters if name in seen and method.anchor]


def portrait_shot(story: Story, name: str, defaults: Defaults, contents: Contents) -> Shot:
    """The identity alone, by a method of its own, so that tuning `anchor` leaves it as it is."""
    character, common, twins = story.characters[name], _sampling(story, defaults), Counter[str]()
    for earlier, other in story.characters.items():
        if earlier == name:
            break
        twins[other.description] += 1
    seed = common.seed + twins[character.description] if character.seed is None else character.seed
    prompt = Prompt(identity=f"{story.style} {character.description}".strip(), scenes=("",))
    guides = references(story, [name], [WHOLE], defaults, contents)
    role = _role(
        character.description, character.description, len(story.style) + bool(story.style), WHOLE
    )
    method = Method(anchor=Anchor())
    shot = Shot(prompt=prompt, method=method, sampling=common, cast=(role,), references=guides)
    return shot.seeded(seed).finished  # or finishing a draft would change the character


def with_portraits(story: Story, shots: Sequence[Shot], digests: Mapping[str, str]) -> list[Shot]:
    """`digests` are by name."""

    def cast(shot: Shot, names: Sequence[str]) -> tuple[Role, ...]:
        pairs = zip(shot.cast, names, strict=False)
        return tuple(role.model_copy(update={"portrait": digests.get(n, "")}) for role, n in pairs)

    pairs = zip(shots, story.stagings, strict=True)
    return [shot.model_copy(update={"cast": cast(shot, own.cast)}) for shot, own in pairs]


def with_pictures(
    story: Story, shots: Sequence[Shot], portraits: Mapping[str, Image]
) -> tuple[list[Shot], dict[str, Image]]:
    """Given portraits by name: the shots that use them, and the portraits by digest."""
    digests = {name: pixel_digest(image) for name, image in portraits.items()}
    return with_portraits(story, shots, digests), {digests[n]: im for n, im in portraits.items()}


def draft_steps(steps: int) -> int:
    """A sixth, but at least 3. A model distilled to 4 steps has none to spare."""
    return max(3, round(steps / 6)) if steps > 4 else steps


def _sampling(story: Story, defaults: Defaults) -> Sampling:
    settings = story.settings
    width, height = settings.size or defaults.size
    steps = settings.steps or defaults.steps
    taken = draft_steps(steps) if settings.draft else steps
    return Sampling(
        seed=DEFAULT_SEED if settings.seed is None else settings.seed,
        steps=taken,
        draft_of=steps if taken < steps else None,
        guidance=defaults.guidance if settings.guidance is None else settings.guidance,
        width=width,
        height=height,
        negative=settings.negative,
        sampler=settings.sampler,
        freeu=bool(settings.freeu),
    )


def _regions(story: Story, index: int) -> Sequence[Box]:
    return story.stagings[index].regions or columns(len(story.stagings[index].cast))


def _roles(story: Story, index: int, method: Method) -> tuple[Role, ...]:
    if not (method.anchor or method.leads):
        return ()
    staging, roles = story.stagings[index], []
    start = len(story.style) + bool(story.style)
    regions = _regions(story, index)
    for name, words, region in zip(staging.cast, staging.descriptions, regions, strict=True):
        roles.append(
            _role(
                story.characters[name].description, words, start, region if method.anchor else WHOLE
            )
        )
        start += len(words) + len(" and ")
    return tuple(roles)


def _role(description: str, words: str, start: int, region: Box) -> Role:
    first, last = noun_span(words)
    return Role(
        description=description,
        span=(start, start + len(words)),
        noun=(start + first, start + last),
        region=region,
        altered=words != description,
    )
