"""Checks that each scene fits the model's encoders, and gives it the neighbours that also fit."""

from storyloom.backends.diffusers.spec import ModelSpec
from storyloom.backends.diffusers.text.window import window
from storyloom.backends.diffusers.text.wording import check_chunks
from storyloom.errors import StoryloomError
from storyloom.planning.groups import same_cast_groups
from storyloom.planning.ids import scene_id
from storyloom.planning.plan import Plan
from storyloom.planning.prompt import Prompt
from storyloom.planning.shot import Shot
from storyloom.story.emphasis import parse, plain


def with_windows(plan: Plan, spec: ModelSpec) -> list[Shot]:
    """Returns the scenes' shots, each with its window of scenes in its prompt."""
    shots = plan.scene_shots
    alone = [shot.prompt for shot in shots]
    rooms: dict[str, list[int]] = {}  # a group's identities differ only by their framing
    for group in same_cast_groups(plan.story):
        costs = []
        for index in group:
            label = plan.story.label(index)
            identity = alone[index].identity
            try:
                if identity not in rooms:
                    rooms[identity] = _room(label, alone[index], spec)
                costs.append(_token_counts(label, alone[index], rooms[identity], spec))
            except StoryloomError as error:
                raise error.at(scene_id(plan.story, index).where) from None
        for place, index in enumerate(group):
            identity = alone[index].identity
            near = window(place, costs, rooms[identity], plan.method.window)
            scenes = tuple(alone[group[neighbour]].scenes[0] for neighbour in near)
            prompt = Prompt(identity=identity, scenes=scenes)
            target = place - near.start
            shots[index] = shots[index].model_copy(update={"prompt": prompt, "target": target})
    return shots


def window_numbers(plan: Plan, index: int) -> list[int]:
    """The numbers of the scenes in that scene's prompt."""
    group = next(group for group in same_cast_groups(plan.story) if index in group)
    shot = plan.shots[scene_id(plan.story, index)]
    first = group.index(index) - shot.target
    return [neighbour + 1 for neighbour in group[first : first + len(shot.prompt.scenes)]]


def _room(label: str, prompt: Prompt, spec: ModelSpec) -> list[int]:
    """How many tokens each tokenizer has free for scenes, in the chunk where the identity ends."""
    if spec.takes_chunks:
        check_chunks(label, prompt, spec)  # an identity far over the limit is slow to split
    identity = parse(prompt.identity)
    last_chunk = spec.chunks(Prompt(identity=prompt.identity))[-1].text
    ends_in_break = max(identity.breaks, default=-1) > max(identity.origins, default=-1)
    if spec.takes_chunks and ends_in_break:
        last_chunk = ""
    return [tokenizer.limit - tokenizer.count(last_chunk) for tokenizer in spec.tokenizers]


def _token_counts(label: str, prompt: Prompt, room: list[int], spec: ModelSpec) -> list[int]:
    """A scene's length in each tokenizer's tokens. Raises if one has no room for it.

    A scene that needs another chunk counts as more than the room, and so shares no window.
    """
    counts = []
    words = plain(prompt.scenes[0])
    for free, tokenizer in zip(room, spec.tokenizers, strict=True):
        count = tokenizer.count_after_text(words)
        if not prompt.identity:  # the scene may then be the first text of its window
            count = max(count, tokenizer.count(words))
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
