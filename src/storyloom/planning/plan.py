"""Plans a story before any weights load: checks it, and chooses each scene's window."""

from collections.abc import Sequence

from storyloom.backends.diffusers.spec import ModelSpec
from storyloom.backends.diffusers.text.wording import (
    check_chunks,
    check_lengths,
    check_wording,
    warn_of_wording,
)
from storyloom.errors import StoryloomError
from storyloom.files.digests import Digests
from storyloom.methods import Method
from storyloom.planning.checks import (
    check_supported,
    warn_of_cast,
    warn_of_pictures,
    warn_of_settings,
)
from storyloom.planning.portrait_shots import portrait_shot
from storyloom.planning.portraits import Portraits
from storyloom.planning.prompt import Prompt, window
from storyloom.planning.scenes import same_cast_groups, scene_shots, with_leads
from storyloom.planning.shot import Shot
from storyloom.story import Story
from storyloom.story.emphasis import parse, plain


def plan(
    story: Story, spec: ModelSpec, method: Method, digests: Digests | None = None
) -> list[Shot]:
    """One shot for each scene. Raises for what cannot be drawn, and warns of what is doubtful."""
    check_supported(story, spec, method)
    digests, portraits = digests or Digests(), Portraits(story, method, spec.defaults)
    shots = scene_shots(story, spec.defaults, method, digests)
    spec.check_sampling(shots[0].sampling)
    check_wording(story, spec)
    # `anchor` also encodes the description of a portrait that it does not draw.
    for portrait in (portraits.by_id if method.anchor else portraits.to_draw).values():
        text = portrait_shot(portraits, portrait, spec.defaults, digests).prompt.text
        check_lengths({f"T{portrait.label[1:]}": text}, spec)
    alone = [shot.prompt for shot in shots]
    for group in [[k] for k in range(len(shots))] if method.reference else same_cast_groups(story):
        rooms, costs = dict[str, list[int]](), []  # identities differ only by their framing
        for index in group:
            label, identity = story.label(index), alone[index].identity
            rooms[identity] = rooms.get(identity) or _room(label, alone[index], spec)
            costs.append(_token_counts(label, alone[index], rooms[identity], spec))
        for place, index in enumerate(group):
            identity = alone[index].identity
            near = window(place, costs, rooms[identity], method.window)
            scenes = tuple(alone[group[k]].scenes[0] for k in near)
            prompt, target = Prompt(identity=identity, scenes=scenes), place - near.start
            shots[index] = shots[index].model_copy(update={"prompt": prompt, "target": target})
    warn_of_settings(story, shots, spec)
    warn_of_cast(story, method)
    warn_of_pictures(portraits, spec)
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


def _room(label: str, prompt: Prompt, spec: ModelSpec) -> list[int]:
    """How many tokens each tokenizer has free for scenes, in the chunk where the identity ends."""
    if spec.takes_chunks:
        check_chunks(label, prompt, spec)  # an identity far over the limit is slow to split
    identity, last = parse(prompt.identity), spec.chunks(Prompt(identity=prompt.identity))[-1].text
    if spec.takes_chunks and max(identity.breaks, default=-1) > max(identity.origins, default=-1):
        last = ""
    return [tokenizer.limit - tokenizer.count(last) for tokenizer in spec.tokenizers]


def _token_counts(label: str, prompt: Prompt, room: list[int], spec: ModelSpec) -> list[int]:
    """A scene's length in each tokenizer's tokens. Raises if one has no room for it.

    A scene that needs another chunk counts as more than the room, and so shares no window.
    """
    counts, words = [], plain(prompt.scenes[0])
    for free, tokenizer in zip(room, spec.tokenizers, strict=True):
        # With no identity, a scene may be the first of its window or follow another.
        count = max(
            tokenizer.count_after_text(words), 0 if prompt.identity else tokenizer.count(words)
        )
        if spec.takes_chunks:
            count += tokenizer.length * len(parse(prompt.scenes[0]).breaks)
        elif count > free:
            identity = tokenizer.limit - free
            added = "the chat template" if tokenizer.is_chat_model else "the start and end tokens"
            raise StoryloomError(
                f"{label} does not fit: its {count} tokens and the {identity} of its "
                f"style and cast make {count + identity}, and the limit is {tokenizer.limit} "
                f"({tokenizer.length} with {added}). Shorten one of them."
            )
        counts.append(count)
    if spec.takes_chunks:
        check_chunks(label, prompt, spec)
    return counts
