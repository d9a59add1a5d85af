"""Refuses words that an encoder cannot take, and warns of words that it may misread."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from storyloom.errors import StoryloomError, excerpt, listed, warn
from storyloom.methods import Method
from storyloom.planning.portraits import portrait_names
from storyloom.planning.shot import Shot
from storyloom.planning.spec import ModelSpec
from storyloom.story import Story

_WEB_UI_SYNTAX = {
    r"\([^():]{1,200}:\s*-?\d*\.?\d+\s*\)|\(\([^()]{1,200}\)\)": (
        "To stress a word, put it first or say it twice."
    ),
    r"\bBREAK\b": "Use a comma, or make two scenes.",
    r"<(?:lora|lyco|hypernet):[^<>]{0,200}>": "To use a LoRA, give --lora FILE:WEIGHT.",
}


def check_wording(story: Story, spec: ModelSpec, method: Method) -> None:
    negatives = _negatives(story)
    for tokenizer in spec.tokenizers:
        for name, text in negatives.items():
            if (count := tokenizer.count(text)) > tokenizer.limit:
                raise StoryloomError(
                    f"{name} has {count} tokens, and the limit is {tokenizer.limit}. Shorten it."
                )
        for name, text in (_positives(story) | negatives).items():
            for token in tokenizer.control_tokens:
                if token in text.lower():
                    raise StoryloomError(f"{name} has {token}, the encoder's own mark. Remove it.")
        for name in portrait_names(story, method):
            words = f"{story.style} {story.characters[name].description}"
            if tokenizer.count(words) > tokenizer.limit:
                raise StoryloomError(f"The portrait of {excerpt(name)} does not fit. Shorten it.")


def warn_of_wording(story: Story, shots: Sequence[Shot], spec: ModelSpec) -> None:
    """Warns once for each kind of trouble."""
    negatives, tokenizer = _negatives(story), spec.tokenizers[0]
    texts = _positives(story) | negatives
    prompts = {story.label(k): shot.scene_prompt.text for k, shot in enumerate(shots)} | negatives
    for short in spec.short_tokenizers[:1]:
        if long := [name for name, text in prompts.items() if short.count(text) > short.limit]:
            warn(
                f"{tokenizer.encoder} reads all of {listed(long, 3)}, "
                f"but {short.encoder} only the first {short.limit} tokens."
            )
    for word in tokenizer.added_words:
        if not any(word.lower() in text.lower() for text in texts.values()):
            warn(f"No prompt has {excerpt(word)}, so its embedding goes unused.")
    for pattern, instead in _WEB_UI_SYNTAX.items():
        if found := {name: hit[0] for name, t in texts.items() if (hit := re.search(pattern, t))}:
            example = excerpt(next(iter(found.values())))
            warn(f"{example} in {listed(found, 3)} is read as plain text. {instead}")
    _warn_of_other_languages(texts)
    if (known_words := tokenizer.known_words) is not None:
        words = (word for text in texts.values() for word in re.findall(r"[^\W_]+", text.lower()))
        if unknown := dict.fromkeys(word for word in words if word not in known_words):
            warn(
                f"This model does not know these words, and cannot draw them: "
                f"{listed(unknown, 60)}. It knows: {' '.join(sorted(known_words))}."
            )


def _positives(story: Story) -> dict[str, str]:
    """The words of the positive prompts, keyed by how messages name them."""
    descriptions = dict.fromkeys(d for scene in story.resolved_scenes for d in scene.descriptions)
    return {
        "the style": story.style,
        **{f"character {n} ({excerpt(text)})": text for n, text in enumerate(descriptions, 1)},
        **{story.label(index): scene.words for index, scene in enumerate(story.resolved_scenes)},
    }


def _negatives(story: Story) -> dict[str, str]:
    named = {"the negative prompt": story.settings.negative}
    for number, scene in enumerate(story.scenes, 1):
        named[f"the negative prompt of scene {number}"] = scene.negative
    return {name: text for name, text in named.items() if text}


def _warn_of_other_languages(texts: Mapping[str, str]) -> None:
    if foreign := [name for name, text in texts.items() if not all(map(_is_latin, text))]:
        warn(
            f"The text encoder knows only English, and may misread {listed(foreign, 3)}. "
            "Write prompts in English words; captions can be in any language."
        )
    elif accented := [name for name, text in texts.items() if _has_accents(text)]:
        warn(
            f"There are accented letters in {listed(accented, 3)}. The text encoder knows "
            "only English, and may misread them."
        )


def _is_latin(char: str) -> bool:
    if unicodedata.category(char) == "So":  # emoji and other pictographs
        return ord(char) < 0x2190
    return not char.isalpha() or unicodedata.name(char, "").startswith("LATIN")


def _has_accents(text: str) -> bool:
    return any(char.isalpha() and not char.isascii() for char in text)
