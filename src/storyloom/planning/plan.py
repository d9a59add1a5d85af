"""Plans a story before any weights load: checks it, and chooses each scene's window."""

from collections.abc import Sequence

from storyloom.errors import StoryloomError
from storyloom.files.digests import Digests
from storyloom.methods import Method
from storyloom.planning.checks import check_supported, warn_of_cast, warn_of_settings
from storyloom.planning.prompt import Prompt, window
from storyloom.planning.scenes import same_cast_groups, scene_shots, with_leads
from storyloom.planning.shot import Shot
from storyloom.planning.spec import ModelSpec
from storyloom.planning.wording import check_wording, warn_of_wording
from storyloom.story import Story


def plan(
    story: Story, spec: ModelSpec, method: Method, digests: Digests | None = None
) -> list[Shot]:
    """One shot for each scene. Raises for what cannot be drawn, and warns of what is doubtful."""
    check_supported(story, spec, method)
    shots = scene_shots(story, spec.defaults, method, digests or Digests())
    spec.check_sampling(shots[0].sampling)
    check_wording(story, spec, method)
    for group in same_cast_groups(story):
        identity = story.identity(group[0])
        room = [tokenizer.limit - tokenizer.count(identity) for tokenizer in spec.tokenizers]
        costs = [_token_counts(story, index, room, spec) for index in group]
        for place, index in enumerate(group):
            near = window(place, costs, room, method.window)
            scenes = tuple(story.resolved_scenes[group[k]].words for k in near)
            prompt, target = Prompt(identity=identity, scenes=scenes), place - near.start
            shots[index] = shots[index].model_copy(update={"prompt": prompt, "target": target})
    warn_of_settings(story, shots, spec)
    warn_of_cast(story, method)
    warn_of_wording(story, shots, spec)
    return with_leads(story, shots)


def window_numbers(story: Story, shots: Sequence[Shot]) -> dict[int, list[int]]:
    """For each scene's index, the numbers of the scenes in its prompt."""
    numbers = {}
    for group in same_cast_groups(story):
        for place, index in enumerate(group):
            first, count = place - shots[index].target, len(shots[index].prompt.scenes)
            numbers[index] = [k + 1 for k in group[first:][:count]]
    return numbers


def _token_counts(story: Story, index: int, room: list[int], spec: ModelSpec) -> list[int]:
    """A scene's length in each tokenizer's tokens. Raises if one has no room for it."""
    counts = [tokenizer.count(story.resolved_scenes[index].words) for tokenizer in spec.tokenizers]
    for count, free, tokenizer in zip(counts, room, spec.tokenizers, strict=True):
        if count > free:
            identity = tokenizer.limit - free
            raise StoryloomError(
                f"{story.label(index)} does not fit: its {count} tokens and the {identity} of its "
                f"style and cast make {count + identity}, and the limit is {tokenizer.limit} "
                f"({tokenizer.length} with the start and end tokens). Shorten one of them."
            )
    return counts
