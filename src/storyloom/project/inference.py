"""Works out from the inputs of takes which story and flags they were drawn with."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from storyloom.errors import StoryloomError, warnings_to
from storyloom.methods import PRESETS
from storyloom.planning.ids import scene_ids
from storyloom.planning.plan import plan_story
from storyloom.planning.sampling import FAST_SHARE
from storyloom.project.given import Given
from storyloom.project.inputs import UNKNOWN, WORDS, Inputs, changed_names, changes
from storyloom.project.model_info import ModelInfo, RecordedDigests
from storyloom.project.take import Take
from storyloom.story import Settings, Story

_FLAGS = ("set", "steps", "guidance", "negative", "sampler", "freeu", "clip_skip", "size", "seed")
_UNMATCHED = 100  # more than the reasons for which one take can be stale
_SCENES_TRIED = 20
_SEEDS_TRIED = 20


def story_of(scenes: Sequence[Sequence[Take]]) -> Story:
    """A story with the prompts of each scene's first drawn take. No take holds a caption."""
    characters: dict[str, str] = {}
    entries = []
    for takes in scenes:
        inputs = next((take.recipe.inputs for take in takes if take.recipe), None)
        if inputs is None:
            entries.append({"prompt": "your own picture", "cast": []})
            continue
        if inputs.portraits:
            raise StoryloomError("This project has portraits, so give its story file too.")
        cast = [inputs.opening] if inputs.opening else []
        characters |= {identity: identity for identity in cast}
        entries.append({"prompt": inputs.words, "cast": cast})
    return Story.parse({"characters": characters, "scenes": entries})


def has_same_words(drawn: Inputs, wanted: Inputs) -> bool:
    return not set(WORDS).intersection(changed_names(drawn, wanted))


def flags_of(story: Story, given: Settings, model: ModelInfo, takes: Sequence[Inputs]) -> Settings:
    """Adds to `given` each usual value of the takes that leaves the story less stale."""
    digests = RecordedDigests(model.digests)

    def staleness(flags: Settings) -> int:
        plan = plan_story(story.with_flags(flags, 0), model.capabilities)
        wanted = Given(plan, model, digests)
        scenes = scene_ids(story)[:_SCENES_TRIED]
        return sum(_fewest_changes(takes, wanted.inputs(scene, {})) for scene in scenes)

    flags = given
    least = staleness(given)
    for candidate in _candidates(takes):
        if not candidate.keys() & given.model_dump(exclude_defaults=True):
            with suppress(StoryloomError), warnings_to(lambda _: None):  # it may not suit the story
                tried = flags.overridden(**candidate)
                count = staleness(tried)
                if count < least:
                    flags = tried
                    least = count
    return flags


def _fewest_changes(takes: Sequence[Inputs], wanted: Inputs) -> int:
    counts = (len(changes(drawn, wanted)) for drawn in takes if has_same_words(drawn, wanted))
    return min(counts, default=_UNMATCHED)


def _candidates(takes: Sequence[Inputs]) -> Iterator[dict[str, Any]]:
    usual = {name: _usual(takes, name) for name in (*_FLAGS, "method", "fast")}
    if isinstance(usual["method"], str):
        yield {"method": usual["method"], "set": usual["set"] or {}}
    yield from ({"method": name} for name in PRESETS)
    if usual["fast"]:
        yield {"fast": True}
        yield {"fast": True, "steps": usual["steps"]}
        yield {"fast": True, "steps": round((usual["steps"] or 0) / FAST_SHARE)}
    yield from ({name: usual[name]} for name in _FLAGS if usual[name] is not None)
    # A scene's seed can be derived from the story's, which the first portrait has as it is.
    seeds = (inputs.value("seed").effect for inputs in takes if not inputs.value("prompt").given)
    yield from ({"seed": seed} for seed in list(dict.fromkeys(seeds))[:_SEEDS_TRIED])
    yield {"draft": 2 * sum(inputs.is_draft for inputs in takes) > len(takes)}


def _usual(takes: Sequence[Inputs], name: str) -> Any:
    """The commonest value that was given. Where that is not known, the commonest effect."""
    values = (inputs.value(name) for inputs in takes if inputs.value("prompt").given)
    texts = Counter(
        json.dumps(value.effect if value.given == UNKNOWN else value.given) for value in values
    )
    return json.loads(texts.most_common(1)[0][0]) if texts else None
