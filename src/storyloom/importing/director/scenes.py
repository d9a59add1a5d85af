"""Has the model say what each scene's picture shows."""

from collections.abc import Callable, Sequence
from functools import partial

from storyloom.errors import StoryloomError, listed
from storyloom.importing.director.answers import list_form, object_form, text_form, words_of
from storyloom.importing.director.asking import (
    Asker,
    Json,
    NoAnswer,
    Task,
    Unusable,
    objects_in,
    size_of,
)
from storyloom.importing.director.draft import Draft, with_values
from storyloom.importing.director.reading import Noted, fuller_or_shorter, spelling_of
from storyloom.importing.director.tokens import cut
from storyloom.story.editing.story_yaml import Data
from storyloom.story.guesses import GUESSED, PROPOSED, marked_keys
from storyloom.story.series import STATE_KEYS

SHOTS = (
    "extreme wide shot",
    "wide shot",
    "full shot",
    "medium shot",
    "close-up",
    "extreme close-up",
    "over-the-shoulder shot",
    "wide shot, high angle",
    "medium shot, low angle",
)
_KEYS = ("shot", "prompt", "cast", "states")
_RUN = 6
"""So many scenes are asked about in turn, so that each knows the pictures before it."""
_NEIGHBOURS = 3
_FORMS = {
    "cast": list_form(text_form(50), 8),
    "shot": {"enum": list(SHOTS)},
    "prompt": text_form(350),
    "states": list_form(object_form(name=text_form(50), state=text_form(30)), 8),
}
_OPENING = """You direct the pictures of a story, for an image model that sees one prompt at a \
time. Work on `scene` alone. `before` and `after` are its neighbours. `text` is printed beside the \
picture. A `picture`, and whatever is under `fixed`, is the author's choice, so agree with it."""
_RULES = {
    "cast": """the `characters` who are VISIBLE in the picture, even in part. Work out whom each \
pronoun means. Leave out anyone who is only mentioned, remembered, heard or gone, or whose \
belongings or point of view are shown. It may be empty.""",
    "shot": "the framing that tells this moment best. Vary it from the pictures before.",
    "prompt": """one English sentence of at most 40 words, in the present tense, for ONE moment \
that a camera could catch: who does what, with what expression, where, and in what light. Call \
each of the cast, and any of the `places` and `things` in view, by its exact name, and do not \
describe their looks. Name nobody else, even as an owner. No speech, sounds, thoughts, similes, \
camera words or art style, and nothing about what is absent.""",
    "states": """for each one in the picture who is now in one of its listed `states`, its name \
and that state. A state lasts until the story ends it, and `likely` has those that a first \
reading expected here. Leave out those that look as usual.""",
}


def open_keys(scene: Data, afresh: bool) -> list[str]:
    """The keys to propose. A new prompt also gets those that go with it, unless the user's."""
    marks = marked_keys(scene)
    keys = [key for key in _KEYS if key in marks and (afresh or marks[key] == GUESSED)]
    if "prompt" in keys:
        return [key for key in _KEYS if key in marks or scene.get(key) is None]
    return keys


class SceneDirector:
    def __init__(self, draft: Draft, asker: Asker, notes: dict[str, Noted], afresh: bool) -> None:
        self._draft = draft
        self._asker = asker
        self._notes = notes
        self._afresh = afresh
        self._story = draft.story
        self._names = draft.story.cast()
        self._words = [draft.words(index) for index in range(len(draft.positions))]
        self._headings: list[str] = []
        self._lasting: list[set[str]] = []
        """For each scene, the members whose state the user set there or earlier."""
        heading = ""
        lasting: set[str] = set()
        for scene in draft.story.scenes:
            heading = scene.heading or heading
            lasting = lasting | set(map(self._names.find, scene.from_now_on))
            self._headings.append(heading)
            self._lasting.append(lasting)

    def direct(self, indices: Sequence[int]) -> dict[int, str]:
        """Changes the draft, and returns why for each scene that got no usable answer."""
        runs = [indices[start : start + _RUN] for start in range(0, len(indices), _RUN)]
        faults = {}
        for results in self._asker.each("directing scene", self._direct_run, runs, len(indices)):
            for index, result in results.items():
                if isinstance(result, NoAnswer):
                    faults[index] = result.why
                else:
                    self._draft.set_scene(index, result)
        return faults

    def _direct_run(
        self, run: Sequence[int], step: Callable[[], None]
    ) -> dict[int, Data | NoAnswer]:
        results: dict[int, Data | NoAnswer] = {}
        for index in run:
            results[index] = self._direct_scene(index, results)
            step()
        return results

    def _direct_scene(self, index: int, results: dict[int, Data | NoAnswer]) -> Data | NoAnswer:
        scene = self._draft.scene(index)
        keys = open_keys(scene, self._afresh)
        asked = [key for key in _FORMS if key in keys]
        if not any(member.states for member in self._story.members.values()) and len(asked) > 1:
            asked = [key for key in asked if key != "states"]
        rules = "\n".join(f"- {key}: {_RULES[key]}" for key in asked)
        schema = object_form(**{key: _FORMS[key] for key in asked})
        task = Task(f"{_OPENING}\n{rules}", schema, answer_tokens=300)

        fixed = {key: scene[key] for key in _KEYS if key not in keys and scene.get(key) is not None}
        identity = [scene.get("id") or index, self._words[index], fixed, list(self._story.members)]
        room = self._asker.room_for(task)
        about = self._about(index, fixed, room // 3)
        likely = self._likely_states(index)
        if likely and "states" in asked:
            about["likely"] = likely
        earlier = ""
        if self._afresh and "prompt" in keys:
            earlier = words_of((self._asker.remembered(task, identity) or {}).get("prompt"), 600)
            if marked_keys(scene)["prompt"] == PROPOSED:
                earlier = scene["prompt"]
        if earlier:
            about["rejected, so show it another way"] = cut(earlier, room // 10)
        material = self._around(index, results, room // 3) | {"scene": about}
        material = self._members(index, material, room - size_of(material)) | material
        read = partial(self._read, index, keys, earlier)
        return self._asker.ask(task, material, read, identity, self._afresh)

    def _about(self, index: int, fixed: Data, room: int) -> Json:
        words = dict(self._words[index])
        if self._headings[index]:
            words = {"heading": self._headings[index]} | words
        about: Json = _within(words, room)
        fixed = {key: value for key, value in fixed.items() if value != words.get("picture")}
        if fixed:
            about["fixed"] = fixed
        return about

    def _likely_states(self, index: int) -> dict[str, str]:
        return {
            name: change.name
            for name, noted in self._notes.items()
            for change in noted.changes
            if index + 1 in change.numbers and change.name in self._states_of(name)
        }

    def _states_of(self, name: str) -> list[str]:
        member = self._story.members.get(name)
        return list(member.states) if member else []

    def _around(self, index: int, results: dict[int, Data | NoAnswer], room: int) -> Json:
        """The scenes before it, with their pictures where those are settled, and the next one."""
        share = room // (_NEIGHBOURS + 1)
        before = []
        for other in range(max(0, index - _NEIGHBOURS), index):
            result = results.get(other)
            scene = result if isinstance(result, dict) else self._draft.scene(other)
            marks = marked_keys(scene)
            settled = {
                key: scene[key]
                for key in ("shot", "cast", "states")
                if key in scene and marks.get(key) != GUESSED
            }
            if size_of(settled) > share // 2:
                settled = {}
            before.append(_within(self._words[other], share - size_of(settled)) | settled)
        after = [_within(words, share) for words in self._words[index + 1 : index + 2]]
        return {"before": before, "after": after}

    def _members(self, index: int, material: Json, room: int) -> Json:
        """As many as fit, with those first that the scene and then its neighbours name."""
        here = str(material["scene"]).casefold()
        near = str(material).casefold()
        members = self._story.members
        ranked = sorted(
            members, key=lambda name: (name.casefold() not in here, name.casefold() not in near)
        )
        shown: Json = {section: {} for section in STATE_KEYS}
        room -= size_of(shown)
        for name in ranked:
            entry: Json = {"looks": cut(members[name].description, 30)}
            states = members[name].states
            if states and name not in self._lasting[index]:
                entry["states"] = {state: cut(states[state].description, 15) for state in states}
            cost = size_of({name: entry})
            if cost <= room:
                room -= cost
                section = next(key for key in shown if name in getattr(self._story, key))
                shown[section][name] = entry
        return shown

    def _read(self, index: int, keys: list[str], earlier: str, answer: Json, is_last: bool) -> Data:
        """Returns the scene with what the answer proposes. It reads no other key."""
        values: Data = {}
        if "prompt" in keys:
            values["prompt"] = words_of(answer.get("prompt"), 600)
            if len(values["prompt"]) < 8:
                raise Unusable("The prompt should be one sentence of at most 40 words.")
            if values["prompt"] == earlier:
                raise Unusable("The prompt was the rejected one.")
        if "cast" in keys:
            values["cast"] = self._cast_in(answer)
        if "shot" in keys:
            shot = words_of(answer.get("shot"), 60).lower()
            values["shot"] = shot if shot in SHOTS else None
        if "states" in keys:
            values["states"] = None
        scene = with_values(self._draft.scene(index), values, PROPOSED)
        try:
            resolved = self._draft.with_only(scene).resolved_scenes[0]
        except StoryloomError as error:
            raise Unusable(error.problem.sentence) from None
        named = self._names.names_in(values.get("prompt", ""))
        unseen = [name for name in named if name not in resolved.cast]
        if unseen and not is_last:
            raise Unusable(f"The prompt names {listed(unseen)}, but the cast does not.")
        if "states" not in keys:
            return scene
        states = self._states_in(answer, index, [*resolved.cast, *resolved.others])
        return with_values(scene, {"states": states or None}, PROPOSED)

    def _cast_in(self, answer: Json) -> list[str]:
        if not isinstance(answer.get("cast"), list):
            raise Unusable("The cast should be a list of names.")
        characters = self._story.characters
        cast = []
        for item in answer["cast"]:
            typed = words_of(item, 200)
            name = spelling_of(typed, self._story.members) or fuller_or_shorter(typed, characters)
            if name in characters and name not in cast:
                cast.append(name)
        return cast

    def _states_in(self, answer: Json, index: int, present: list[str]) -> dict[str, str]:
        described_here = map(self._names.find, self._story.scenes[index].characters)
        set_by_user = {*self._lasting[index], *described_here}
        states = {}
        for item in objects_in(answer.get("states")):
            name = spelling_of(words_of(item.get("name"), 200), present)
            if name and name not in set_by_user:
                state = spelling_of(words_of(item.get("state"), 200), self._states_of(name))
                if state:
                    states[name.lower()] = state  # as a story file's reader gives this key
        return states


def _within(words: dict[str, str], room: int) -> Json:
    """Cuts the longest texts, so that all fit."""
    shortened = {}
    by_length = sorted(words, key=lambda key: len(words[key]))
    for done, key in enumerate(by_length):
        share = room // (len(words) - done) - size_of({key: ""})
        shortened[key] = cut(words[key], share)
        room -= size_of({key: shortened[key]})
    return {key: shortened[key] for key in words}
