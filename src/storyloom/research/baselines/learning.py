"""Chooses the word that stands for each character, and sets up the learning of those words."""

import re
from collections.abc import Iterable

from storyloom.backends.diffusers.backbone import Backbone
from storyloom.backends.diffusers.training import Learner, is_offloaded
from storyloom.errors import StoryloomError, Where, at_setting, excerpt
from storyloom.research.problems import ResearchProblem
from storyloom.story import Story
from storyloom.story.emphasis import plain
from storyloom.story.noun_phrases import FUNCTION_WORDS, up_to_noun

_WORD = re.compile(r"[^\W\d_]+")
# The end of a sentence, or a comma before a list of traits, as in "a man, short hair, tall".
_END_OF_OPENING = re.compile(r", (?=\w+ \w+,|\w+$)|[.;]")


def new_learner(backbone: Backbone, nouns: Iterable[str], rank: int, seed: int) -> Learner:
    if is_offloaded(backbone):
        raise StoryloomError(
            "Learning needs the whole model on its device.",
            ResearchProblem.MODEL_IS_OFFLOADED,
            at_setting("memory"),
        )
    return Learner(backbone, list(nouns), rank, seed)


def nouns_of(story: Story) -> dict[str, str]:
    """The word that is learnt for each character in a scene: `otter` for `a grey otter`.

    If another character's description has that word, it is the nearest that no other has.
    """
    descriptions = {}
    for scene in story.resolved_scenes:
        for name in scene.cast:
            descriptions[name] = plain(story.characters[name].description).lower()
    nouns = {}
    for name, description in descriptions.items():
        taken = set(FUNCTION_WORDS)
        for other_name, other_description in descriptions.items():
            if other_name != name:
                taken.update(_WORD.findall(other_description))
        free = [word for word in _candidates(description) if word not in taken]
        if not free:
            raise StoryloomError(
                f"{excerpt(name)} needs a word that describes nobody else.",
                where=Where(key=("characters", name)),
            )
        nouns[name] = free[0]
    return nouns


def _candidates(description: str) -> list[str]:
    """Lists the main noun, then the words before it from the nearest, and then every word."""
    opening = _END_OF_OPENING.split(description)[0]
    words = _WORD.findall(up_to_noun(opening))
    while len(words) > 2 and words[-1].endswith(("ed", "ing", "full")):
        words.pop()
    return [*reversed(words), *_WORD.findall(description)]
