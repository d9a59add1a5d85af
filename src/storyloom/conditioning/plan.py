"""All that is decided before any weights load: each scene's prompt, method and sampling."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from storyloom.conditioning.advice import advise
from storyloom.conditioning.prompt import Prompt, window
from storyloom.conditioning.tokens import Tokenizer
from storyloom.errors import StoryloomError, warn
from storyloom.methods import Method
from storyloom.record import Record
from storyloom.story import Settings, Story

DEFAULT_SEED = 42


class Sampling(Record):
    seed: int
    steps: int
    guidance: float
    width: int
    height: int
    negative: str | None = None


class Shot(Record):
    """Everything but the model that one picture depends on."""

    prompt: Prompt
    target: int
    """Which of the prompt's scenes to draw."""
    method: Method
    sampling: Sampling

    @property
    def own_prompt(self) -> Prompt:
        """The identity and this scene, without its neighbours."""
        return Prompt(identity=self.prompt.identity, scenes=(self.prompt.scenes[self.target],))


@dataclass(frozen=True)
class ModelCard:
    """What planning needs to know of a model. None of it needs weights."""

    tokenizers: tuple[Tokenizer, ...]
    size: tuple[int, int]
    steps: int
    guidance: float
    has_pooled: bool
    check_steps: Callable[[int], None]
    """Raises if the scheduler cannot take that many steps."""
    flops_per_pixel: float
    """A rough cost of one pass of the denoiser."""


def plan(story: Story, settings: Settings, card: ModelCard, method: Method) -> list[Shot]:
    """One shot for each scene. Raises what cannot be drawn, and warns of what is doubtful."""
    sampling = _sampling(settings, card)
    if method.pooled != "joint" and not card.has_pooled:
        raise StoryloomError("pooled has no effect on this model, which has no pooled vector.")
    if method.window > 1 and not (method.npr or method.svr):
        warn("Nothing singles a scene out of its window, so pictures will repeat. Set svr=on.")
    card.check_steps(sampling.steps)
    _check_words(story, sampling, card.tokenizers)
    shots = {}
    for indices in windows_by_identity(story):
        identity = story.identity(story.scenes[indices[0]])
        room = [tokenizer.limit - tokenizer.count(identity) for tokenizer in card.tokenizers]
        costs = [_cost(story, index, room, card.tokenizers) for index in indices]
        for place, index in enumerate(indices):
            near = window(place, costs, room, method.window)
            scenes = tuple(story.scenes[indices[k]].prompt for k in near)
            prompt, target = Prompt(identity=identity, scenes=scenes), place - near.start
            shots[index] = Shot(prompt=prompt, target=target, method=method, sampling=sampling)
    advise(_texts(story, sampling), card.tokenizers[0].known_words)
    return [shots[index] for index in sorted(shots)]


def windows_by_identity(story: Story) -> list[list[int]]:
    """The scenes that may share a prompt: those with the same identity, in story order."""
    groups = defaultdict(list)
    for index, scene in enumerate(story.scenes):
        groups[story.identity(scene)].append(index)
    return list(groups.values())


def _sampling(settings: Settings, card: ModelCard) -> Sampling:
    width, height = settings.size or card.size
    guidance = card.guidance if settings.guidance is None else settings.guidance
    if settings.negative and guidance <= 1:
        warn(f"The negative prompt has no effect at guidance {guidance:g}; it needs more than 1.")
    if not 0.5 <= width * height / (card.size[0] * card.size[1]) <= 2:
        own = "x".join(map(str, card.size))
        warn(f"This model draws best near {own}; pictures at {width}x{height} may be garbled.")
    return Sampling(
        seed=DEFAULT_SEED if settings.seed is None else settings.seed,
        steps=settings.steps or card.steps,
        guidance=guidance,
        width=width,
        height=height,
        negative=settings.negative,
    )


def _cost(story: Story, index: int, room: list[int], tokenizers: Sequence[Tokenizer]) -> list[int]:
    costs = [tokenizer.count(story.scenes[index].prompt) for tokenizer in tokenizers]
    for cost, free, tokenizer in zip(costs, room, tokenizers, strict=True):
        if cost > free:
            identity = tokenizer.limit - free
            raise StoryloomError(
                f"{story.label(index)} does not fit: its {cost} tokens and the {identity} of its "
                f"style and character make {cost + identity}, and the limit is {tokenizer.limit} "
                f"({tokenizer.limit + 2} with the start and end tokens). Shorten one of them."
            )
    return costs


def _check_words(story: Story, sampling: Sampling, tokenizers: Sequence[Tokenizer]) -> None:
    for tokenizer in tokenizers:
        if (count := tokenizer.count(sampling.negative or "")) > tokenizer.limit:
            raise StoryloomError(
                f"The negative prompt has {count} tokens, and the limit is {tokenizer.limit}. "
                "Shorten it."
            )
        for name, text in _texts(story, sampling).items():
            for token in tokenizer.control_tokens:
                if token in text.lower():
                    raise StoryloomError(f"{name} has {token}, the encoder's own mark. Remove it.")


def _texts(story: Story, sampling: Sampling) -> dict[str, str]:
    return {
        "the style": story.style,
        **{f"the description of {name!r}": c.description for name, c in story.characters.items()},
        **{story.label(index): scene.prompt for index, scene in enumerate(story.scenes)},
        "the negative prompt": sampling.negative or "",
    }
