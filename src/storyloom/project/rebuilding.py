"""Rebuilds a project from its takes and frames alone."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from statistics import mode

from storyloom.errors import StoryloomError, warn
from storyloom.files.pictures import file_pixel_digest
from storyloom.methods import Method
from storyloom.planning.capabilities import Capabilities
from storyloom.planning.ids import PictureId, scene_ids
from storyloom.planning.plan import plan_story
from storyloom.project.editor import ProjectEditor
from storyloom.project.frames import Frames, frame_digests
from storyloom.project.given import Given
from storyloom.project.inference import flags_of, has_same_words, story_of
from storyloom.project.inputs import Inputs
from storyloom.project.manifest import Choice, Manifest, Slot
from storyloom.project.matching import portrait_keys, scene_slots, supplied_slot
from storyloom.project.model_info import ModelInfo, RecordedDigests
from storyloom.project.origin import origin_of
from storyloom.project.problems import ProjectProblem
from storyloom.project.take import Take, is_intact, takes_in
from storyloom.story import Settings, Story

Folders = Mapping[str, Sequence[Take]]
"""Takes by the key of their folder."""


def rebuilt(
    folder: Path,
    file: Path | None,
    choice: str | None,
    given_flags: Settings,
    model_info: Callable[[Settings], ModelInfo],
) -> ProjectEditor:
    """The folder must be locked."""
    scenes, portraits = _takes_by_key(folder, _supplied_keys(file, choice))
    frames = {index: frame_digests(frame) for index, frame in Frames(folder).files().items()}
    shown = _shown_takes(scenes, {index: digests.picture for index, digests in frames.items()})
    likely = list(shown.values()) or [takes[-1] for takes in scenes.values()]
    newest_portraits = [takes[-1] for takes in portraits.values()]
    recipes = [take.recipe for take in (*likely, *newest_portraits) if take.recipe]
    if not recipes:
        raise StoryloomError(f"No take in {folder} has a recipe to rebuild the project from.")

    if file:
        story = Story.read(file, story=choice)
    else:
        story = story_of([(take, *reversed(scenes[_key(take)])) for take in likely])
        _warn_of_lost_story(folder, has_frames=bool(shown))
    drawn_with = mode(recipe.model for recipe in recipes)
    if drawn_with != story.settings.public_model_name:
        given_flags = Settings(model=drawn_with).with_flags(given_flags)
    model = model_info(story.with_flags(given_flags, 0).settings)
    flags = flags_of(story, given_flags, model, [recipe.inputs for recipe in recipes])
    plan = plan_story(story.with_flags(flags, 0), model.capabilities)
    given = Given(plan, model, RecordedDigests(model.digests))
    wanted = {which: given.inputs(which, {}) for which in plan.shots}

    picks = {_key(take): take.number for take in shown.values()}
    if not frames:
        picks = {
            _key(take): take.number for takes in scenes.values() for take in takes if take.is_own
        }
    keys = _scene_keys([wanted.pop(scene) for scene in scene_ids(story)], scenes, shown)
    slots = scene_slots(story)
    manifest = Manifest(
        story=story,
        origin=origin_of(file, choice, folder),
        flags=flags,
        model=model,
        metadata=not frames or any(digests.text for digests in frames.values()),
        scenes=tuple(
            slots[index].model_copy(update={"key": keys[index]}) for index in sorted(keys)
        ),
        removed_scenes=tuple(
            _unclaimed(key, takes, picks.get(key))
            for key, takes in scenes.items()
            if key not in keys.values()
        ),
        portraits=tuple(_portrait_slots(wanted, portraits, likely)),
    )
    project = ProjectEditor(folder, manifest)
    picks |= {slot.key: slot.choice.picked for slot in manifest.portraits if slot.choice.picked}
    for which in list(project.states):
        number = picks.get(project.key(which))
        if number and project.states[which].take(number):
            project.pick(which, number)
    return project


def _supplied_keys(file: Path | None, choice: str | None) -> set[str]:
    """The folders of mended copies of the user's own portraits, which are found by their pixels."""
    if file is None:
        return set()
    story = Story.read(file, story=choice)
    plan = plan_story(story, Capabilities(), Method.named("reference"))
    files = [Path(portrait.file) for portrait in plan.portraits.values() if portrait.file]
    return {supplied_slot(file_pixel_digest(file)).key for file in files if file.is_file()}


def _takes_by_key(folder: Path, others: Collection[str]) -> tuple[Folders, Folders]:
    """Returns those of the scenes, and those of the portraits, but none of the `others`."""
    paths = [
        path for path in sorted(folder.glob("takes/*")) if re.fullmatch("[0-9a-f]{8}", path.name)
    ]
    of_portraits = set(islice(portrait_keys(), len(paths) + 1000))
    scenes: dict[str, list[Take]] = {}
    portraits: dict[str, list[Take]] = {}
    for path in paths:
        takes = takes_in(path)
        if takes and path.name not in others:
            (portraits if path.name in of_portraits else scenes)[path.name] = takes
    return scenes, portraits


def _warn_of_lost_story(folder: Path, has_frames: bool) -> None:
    sentence = "Without the story file, the title, names and captions are lost."
    if not has_frames:
        sentence += " The frames are gone too, so the scenes may be out of order."
    warn(sentence, ProjectProblem.STORY_LOST, folder=folder)


def _shown_takes(scenes: Folders, frames: Mapping[int, str]) -> dict[int, Take]:
    """The take that each frame is a copy of. Identical scenes have identical takes."""
    copies: dict[str, dict[str, Take]] = {}
    for key, takes in scenes.items():
        for take in takes:
            copies.setdefault(take.digests.picture, {})[key] = take
    return {
        index: copies[frame].popitem()[1] for index, frame in frames.items() if copies.get(frame)
    }


def _scene_keys(
    wanted: Sequence[Inputs], scenes: Folders, shown: Mapping[int, Take]
) -> dict[int, str]:
    """Each scene's folder: one with a take of its words, or else the one that its frame shows."""
    in_frames = {index: _key(take) for index, take in shown.items()}
    keys: dict[int, str] = {}
    for candidates in (in_frames.values(), scenes):
        free = {key: scenes[key] for key in candidates if key not in keys.values()}
        for index, inputs in enumerate(wanted):
            if index not in keys:
                key = next((key for key in free if _was_drawn_for(free[key], inputs)), None)
                if key:
                    keys[index] = key
                    del free[key]
        # Frames are in the story's order unless it has been edited since they were written.
        if in_frames.keys() == set(range(len(wanted))) and keys.items() <= in_frames.items():
            return in_frames
    return keys


def _portrait_slots(
    wanted: Mapping[PictureId, Inputs], folders: Folders, scenes: Sequence[Take]
) -> Iterator[Slot]:
    """Finds each portrait by its words, and picks the take that the scenes were drawn from."""
    used = {digest for inputs in _inputs_of(scenes) for digest in inputs.portraits.values()}
    free = dict(wanted)
    for key, takes in folders.items():
        intact = filter(is_intact, takes)
        picked = next(
            (take.number for take in intact if file_pixel_digest(take.file) in used), None
        )
        which = next((which for which in free if _was_drawn_for(takes, free[which])), None)
        if which is None:
            yield _unclaimed(key, takes, picked).model_copy(update={"id": key})
        else:
            del free[which]
            yield Slot(key=key, id=str(which), prompt="", choice=Choice(picked=picked))


def _unclaimed(key: str, takes: Sequence[Take], picked: int | None) -> Slot:
    """A picture that was in use may have been locked, so the user is asked whose it is."""
    words = next((inputs.text for inputs in _inputs_of(reversed(takes))), "your own picture")
    was_in_use = picked is not None
    return Slot(
        key=key, prompt=words, choice=Choice(picked=picked, locked=was_in_use), unplaced=was_in_use
    )


def _was_drawn_for(takes: Sequence[Take], wanted: Inputs) -> bool:
    return any(has_same_words(drawn, wanted) for drawn in _inputs_of(takes))


def _inputs_of(takes: Iterable[Take]) -> Iterator[Inputs]:
    return (take.recipe.inputs for take in takes if take.recipe)


def _key(take: Take) -> str:
    return take.file.parent.name
