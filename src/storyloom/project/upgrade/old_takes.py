"""Gives the takes of earlier formats their inputs, when a project is opened."""

from dataclasses import replace

from storyloom.planning.ids import PictureId
from storyloom.planning.plan import Plan
from storyloom.project.given import Given
from storyloom.project.inputs import UNKNOWN, WORDS, Inputs
from storyloom.project.manifest import Manifest
from storyloom.project.model_info import RecordedDigests
from storyloom.project.take import Take
from storyloom.project.upgrade.comparison import StoredStory
from storyloom.project.upgrade.takes import is_old

_FROM_WORDS = (*WORDS, "seed", "scene_seed")


class OldTakes:
    """Such a take kept only the model's prompt, and the same words now give another prompt.

    So one whose words the upgrade did not find is compared with the story as it is now, in case
    the user has gone back to them.
    """

    def __init__(self, plan: Plan, given: Given, manifest: Manifest) -> None:
        self._upgraded = manifest.inputs
        slots = [
            {
                "encoded": f"{' and '.join(scene.typed_descriptions)} {scene.words}",
                "extras": "}" + scene.framing,
            }
            for scene in plan.story.resolved_scenes
        ]
        digests = RecordedDigests(manifest.model.digests)
        self._story = StoredStory(plan, given, digests, slots, dict(plan.story.settings.set), {})

    def with_inputs(self, which: PictureId, take: Take) -> Take:
        """Any other take is returned as it is."""
        recipe = take.recipe
        if recipe is None or not is_old(recipe):
            return take
        inputs = self._upgraded.get(f"{take.file.parent.name} {take.digests.text}", recipe.inputs)
        if not _knows_its_words(inputs):
            found = self._story.inputs(which, recipe.details, recipe.details["shot"])
            if _knows_its_words(found):
                inputs = _with_words_of(found, inputs)
        return replace(take, recipe=recipe.model_copy(update={"inputs": inputs}))


def _knows_its_words(inputs: Inputs) -> bool:
    return all(inputs.value(name).given != UNKNOWN for name in WORDS)


def _with_words_of(found: Inputs, inputs: Inputs) -> Inputs:
    values = {name: value for name, value in inputs.values.items() if name not in _FROM_WORDS}
    values |= {name: value for name, value in found.values.items() if name in _FROM_WORDS}
    return inputs.model_copy(update={"values": values, "portraits": found.portraits})
