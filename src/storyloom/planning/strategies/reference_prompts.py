"""Writes the prompts of `reference`: sentences that tie each name to a numbered picture."""

import re
from collections.abc import Sequence

from storyloom.planning.portraits import Portrait
from storyloom.planning.prompt import Prompt
from storyloom.story import Story
from storyloom.story.noun_phrases import is_english, short_names, without_article
from storyloom.story.regions import Box

_FRAMINGS = {
    "character": "A full-length picture of {}, alone on a plain white background.",
    "place": "A wide view of {}, with nobody in it.",
    "thing": "A picture of {}, on its own on a plain white background.",
}
_USES = {
    "style": "use only the art style of image {}, and none of its content",
    "sketch": "follow only the layout and poses of image {}, and not its style",
}


def scene_prompt(
    story: Story, index: int, wanted: Sequence[Portrait], shown: Sequence[Portrait]
) -> Prompt:
    """The identity says what each picture shows, and the scene refers to the pictures by number."""
    scene = story.resolved_scenes[index]
    typed = story.scenes[index].prompt
    descriptions = {p.name: p.description for p in wanted if p.is_named}
    nouns = short_names({name: text for name, text in descriptions.items() if is_english(text)})
    # Whatever the model has no room to be shown is described in full.
    phrases = descriptions | {
        p.name: f"the {nouns.get(p.name, p.kind)} from image {number}"
        for number, p in enumerate(shown, 1)
        if p.is_named
    }
    later = phrases | {name: f"the {noun}" for name, noun in nouns.items()}
    cast = story.cast()
    looks = {name: descriptions[name] for name in scene.cast}
    tags = {p.name: f" (image {n})" for n, p in enumerate(shown, 1) if p.name in scene.others}
    words = cast.without_names(typed, looks, phrases, later, tags)
    unnamed = [phrases[name] for name in scene.cast if name not in cast.names_in(typed)]
    if unnamed and len(unnamed) == len(scene.cast) and _lacks_a_subject(words):
        sentences = [f"{' and '.join(unnamed)} {words}"]
    else:
        sentences = [words, *(f"{phrase} is in the picture" for phrase in unnamed)]
    for name, region in zip(scene.cast, scene.regions, strict=False):
        sentences.append(f"{later[name]} is {position(region)}")
    opening = _introductions(shown)
    count = sum(portrait.is_named for portrait in shown)
    if count:
        noun = "looks" if count > 1 else "look"
        opening.append(f"draw a new picture with exactly the same {noun}")
    return Prompt(
        identity=_joined([scene.framing, *opening, _style(story)]), scenes=(_joined(sentences),)
    )


def portrait_prompt(story: Story, portrait: Portrait, inputs: Sequence[Portrait]) -> Prompt:
    sentences = [_FRAMINGS[portrait.kind].format(portrait.description.rstrip("."))]
    if portrait.main:
        sentences.append("it is the same character as in image 1, with the same face and body")
    identity = _joined([*_introductions(inputs), _style(story)])
    return Prompt(identity=identity, scenes=(_joined(sentences),))


def _lacks_a_subject(words: str) -> bool:
    """Whether a prompt is like `in the snow` or `flying a kite`."""
    return not words[0].isupper() and words == without_article(words)


def _introductions(shown: Sequence[Portrait]) -> list[str]:
    return [
        f"image {number} shows {portrait.description}"
        if portrait.is_named
        else _USES[portrait.kind].format(number)
        for number, portrait in enumerate(shown, 1)
    ]


def _style(story: Story) -> str:
    """Makes a sentence of a style such as `a watercolour illustration of`."""
    style = re.sub(r"\s+of$|[\s,:]+$", "", story.style)
    return "" if style.lower() in ("", "a picture", "an image") else f"style: {style}"


def position(region: Box) -> str:
    left, top, right, bottom = region
    across = ("on the left", "", "on the right")[int(1.5 * (left + right))]
    down = ("at the top", "", "at the bottom")[int(1.5 * (top + bottom))]
    return f"{down} {across}".strip() or "in the centre"


def _joined(sentences: Sequence[str]) -> str:
    """Gives each sentence a capital letter and, if it lacks one, a full stop."""
    ended = (s if re.search(r"[.!?\u3002\uff01\uff1f]\W?$", s) else f"{s}." for s in sentences if s)
    return " ".join(sentence[0].upper() + sentence[1:] for sentence in ended)
