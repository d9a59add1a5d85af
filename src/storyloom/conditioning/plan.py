"""All that is decided before any weights load: each scene's window, and what cannot be drawn."""

from collections.abc import Sequence

from storyloom.conditioning.advice import advise
from storyloom.conditioning.card import ModelCard, check_supported
from storyloom.conditioning.casting import own_shots, same_cast, sitters, with_leads
from storyloom.conditioning.prompt import Prompt, window
from storyloom.conditioning.shot import Shot
from storyloom.conditioning.tokens import Tokenizer
from storyloom.contents import Contents
from storyloom.errors import StoryloomError, excerpt, listed, warn
from storyloom.methods import Method
from storyloom.story import Story


def plan(
    story: Story, card: ModelCard, method: Method, contents: Contents | None = None
) -> list[Shot]:
    """One shot for each scene. Raises what cannot be drawn, and warns of what is doubtful."""
    check_supported(story, card, method)
    shots = own_shots(story, card.defaults, method, contents or Contents())
    card.check_sampling(shots[0].sampling)
    negatives = _negatives(story)
    texts = _texts(story) | negatives
    _check_words(texts, negatives, card.tokenizers)
    for indices in same_cast(story):
        identity = story.identity(indices[0])
        room = [tokenizer.limit - tokenizer.count(identity) for tokenizer in card.tokenizers]
        costs = [_cost(story, index, room, card.tokenizers) for index in indices]
        for place, index in enumerate(indices):
            near = window(place, costs, room, method.window)
            scenes = tuple(story.stagings[indices[k]].words for k in near)
            prompt, target = Prompt(identity=identity, scenes=scenes), place - near.start
            shots[index] = shots[index].model_copy(update={"prompt": prompt, "target": target})
    _warn_of_settings(shots, card)
    steps = story.settings.steps or card.defaults.steps
    if story.settings.draft and shots[0].sampling.steps == steps:
        warn(f"--draft has no effect at {steps} steps.")
    _warn_of_brevity(story, shots, negatives, card)
    _warn_of_casts(story)
    _check_sharing(story, method, card.tokenizers)
    for word in card.tokenizers[0].added_words:
        if not any(word.lower() in text.lower() for text in texts.values()):
            warn(f"No prompt has {excerpt(word)}, so its embedding goes unused.")
    advise(texts, card.tokenizers[0].known_words)
    return with_leads(story, shots)


def window_numbers(story: Story, shots: Sequence[Shot]) -> dict[int, list[int]]:
    """For each scene's index, the numbers of the scenes in its prompt."""
    return {
        index: [
            k + 1 for k in group[place - shots[index].target :][: len(shots[index].prompt.scenes)]
        ]
        for group in same_cast(story)
        for place, index in enumerate(group)
    }


def _warn_of_settings(shots: Sequence[Shot], card: ModelCard) -> None:
    method, sampling = shots[0].method, shots[0].sampling
    if method.window > 1 and not (method.npr or method.svr):
        warn("Nothing singles a scene out of its window, so pictures will repeat. Set svr=on.")
    negative = any(shot.sampling.negative for shot in shots)
    if negative and card.guidance_kind != "negative":
        warn("A negative prompt has no effect on this model, which takes none.")
    elif negative and sampling.guidance <= 1:
        warn(f"A negative prompt has no effect at guidance {sampling.guidance:g}; it needs over 1.")
    if "Karras" in (sampling.sampler or "") and card.starts_from_pure_noise:
        warn("Karras samplers waste most of their steps on this model, and may lose the scene.")
    width, height = card.defaults.size
    if not 0.5 <= sampling.width * sampling.height / (width * height) <= 2:
        asked = f"{sampling.width}x{sampling.height}"
        warn(f"This model draws best near {width}x{height}; pictures at {asked} may be garbled.")


def _warn_of_brevity(
    story: Story, shots: Sequence[Shot], negatives: dict[str, str], card: ModelCard
) -> None:
    texts = {story.label(k): shot.own_prompt.text for k, shot in enumerate(shots)} | negatives
    for clip in card.brief_tokenizers[:1]:
        if long := [name for name, text in texts.items() if clip.count(text) > clip.limit]:
            warn(f"T5 reads all of {listed(long, 3)}, but CLIP only the first {clip.limit} tokens.")


def _warn_of_casts(story: Story) -> None:
    cast = story.cast()
    for index, staging in enumerate(story.stagings):
        if near := cast.misspelt(staging.words):
            warn(f"{story.label(index)} has {excerpt(near[0])}. Did you mean {excerpt(near[1])}?")
    pairs = enumerate(zip(story.scenes, story.stagings, strict=True))
    if empty := [story.label(k) for k, (s, staged) in pairs if s.cast is None and not staged.cast]:
        warn(
            f"No character is named in {listed(empty, 3)}, so nobody will be drawn there. "
            "Name them or list them under cast. If you meant it, cast nobody: `cast: []`."
        )


def _check_sharing(story: Story, method: Method, tokenizers: Sequence[Tokenizer]) -> None:
    for name in sitters(story, method):
        words = f"{story.style} {story.characters[name].description}"
        if any(tokenizer.count(words) > tokenizer.limit for tokenizer in tokenizers):
            raise StoryloomError(f"The portrait of {excerpt(name)} does not fit. Shorten it.")
    alone = [
        group[0] for group in same_cast(story) if not group[1:] and story.stagings[group[0]].cast
    ]
    if method.leads and alone and story.scenes[1:]:
        warn(
            f"No other scene has the cast of {listed(map(story.label, alone), 3)}, so this method "
            "shares nothing with it. --method anchor works across casts."
        )
    if not method.anchor and any(character.portrait for character in story.characters.values()):
        warn("A character's `portrait` has no effect without --method anchor.")
    referred = any(character.reference for character in story.characters.values())
    if not (method.anchor or referred) and any(scene.regions for scene in story.scenes):
        warn("Without --method anchor, `regions` only sets the order of the cast.")


def _cost(story: Story, index: int, room: list[int], tokenizers: Sequence[Tokenizer]) -> list[int]:
    costs = [tokenizer.count(story.stagings[index].words) for tokenizer in tokenizers]
    for cost, free, tokenizer in zip(costs, room, tokenizers, strict=True):
        if cost > free:
            identity = tokenizer.limit - free
            raise StoryloomError(
                f"{story.label(index)} does not fit: its {cost} tokens and the {identity} of its "
                f"style and cast make {cost + identity}, and the limit is {tokenizer.limit} "
                f"({tokenizer.limit + 2} with the start and end tokens). Shorten one of them."
            )
    return costs


def _check_words(
    texts: dict[str, str], negatives: dict[str, str], tokenizers: Sequence[Tokenizer]
) -> None:
    for tokenizer in tokenizers:
        for name, text in negatives.items():
            if (count := tokenizer.count(text)) > tokenizer.limit:
                raise StoryloomError(
                    f"{name} has {count} tokens, and the limit is {tokenizer.limit}. Shorten it."
                )
        for name, text in texts.items():
            for token in tokenizer.control_tokens:
                if token in text.lower():
                    raise StoryloomError(f"{name} has {token}, the encoder's own mark. Remove it.")


def _texts(story: Story) -> dict[str, str]:
    """The positive words that reach the encoder, by how to name them."""
    descriptions = (text for staging in story.stagings for text in staging.descriptions)
    return {
        "the style": story.style,
        **{
            f"character {n} ({excerpt(d)})": d for n, d in enumerate(dict.fromkeys(descriptions), 1)
        },
        **{story.label(index): staging.words for index, staging in enumerate(story.stagings)},
    }


def _negatives(story: Story) -> dict[str, str]:
    own = {f"the negative prompt of scene {n}": s.negative for n, s in enumerate(story.scenes, 1)}
    named = {"the negative prompt": story.settings.negative, **own}
    return {name: text for name, text in named.items() if text}
