"""Reads from a project's takes the words that `anchor` adds to each character's description."""

from storyloom.methods.steps import Anchor
from storyloom.planning.found_words import FoundWords
from storyloom.planning.ids import PortraitId
from storyloom.project.given import source_name
from storyloom.project.project import Project


def worded_descriptions(project: Project) -> dict[PortraitId, str]:
    """Each description that has words added, with those words.

    A portrait that storyloom did not draw has no recipe, so its words are read from its scenes.
    """
    settings = project.plan.method.strategy
    if not isinstance(settings, Anchor) or settings.words is not True:
        return {}
    digests: dict[str, str] = {}
    found: dict[tuple[str, str], FoundWords] = {}
    for state in project.states.values():
        digests |= state.wanted.portraits
        if state.shown and state.shown.recipe:
            for digest, words in state.shown.recipe.found_words.items():
                found.setdefault((digest, words.description), words)
    descriptions = {}
    for which, portrait in project.plan.portraits.items():
        key = (digests.get(source_name(portrait), ""), portrait.description)
        if key in found and found[key].text != portrait.description:
            descriptions[which] = found[key].text
    return descriptions
