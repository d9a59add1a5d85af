"""Rebuilds a lost or damaged manifest, from its copy or else from the takes and frames."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import count, islice
from pathlib import Path

from storyloom.errors import StoryloomError, warn
from storyloom.export.assembly import refresh_sheet
from storyloom.files import atomic
from storyloom.files.digests import Digests
from storyloom.files.pictures import open_picture, pixel_digest
from storyloom.planning.portrait_shots import portrait_shot
from storyloom.planning.portraits import Portraits
from storyloom.planning.scenes import scene_shots
from storyloom.planning.shot import Shot
from storyloom.project import manifest as manifests
from storyloom.project.folder import exclusive
from storyloom.project.frames import Frames, frame_digests
from storyloom.project.inference import flags_of, model_of, story_of
from storyloom.project.manifest import DamagedManifest, Manifest, Slot
from storyloom.project.matching import Edit, match
from storyloom.project.model_info import ModelInfo
from storyloom.project.origin import origin_of
from storyloom.project.portrait_matching import portrait_keys
from storyloom.project.project import Project
from storyloom.project.take import Take, is_intact, takes_in
from storyloom.story import Settings, Story
from storyloom.story.readers.formats import STORY_ENDINGS

Folders = Mapping[str, Sequence[Take]]
"""Takes by the key of their folder."""


def repair(
    folder: Path,
    file: Path | None,
    choice: str | None,
    flags: Settings,
    model_info: Callable[[Settings], ModelInfo],
) -> str:
    """Returns a sentence that says what was done. `model_info` inspects a model."""
    with suppress(DamagedManifest):
        manifests.load(folder)
        advice = f" To use that story: {_draw_command(file, folder)}" if file else ""
        return f"{folder / manifests.NAME} is not damaged, so nothing was changed.{advice}"
    with exclusive(folder):
        try:
            copy = manifests.load(folder, manifests.COPY)
        except DamagedManifest:
            project = _rebuilt(folder, file or _story_in(folder), choice, flags, model_info)
            _set_aside(folder)
            project.save()
            refresh_sheet(project)
            return (
                "Rebuilt the project from its takes. Takes do not record locks, so only the "
                "pictures that would be drawn again are locked."
            )
        if flags.model_dump(exclude_defaults=True):
            warn("The flags are not used, since the project's copy of its record has its own.")
        if file:
            Story.read(file, story=choice)
            copy = copy.model_copy(update={"origin": origin_of(file, choice, folder)})
        _set_aside(folder)
        manifests.save(folder, copy)
    return "Restored the project from the copy of its record, with its picks and locks."


def _draw_command(file: Path | str, folder: Path) -> str:
    return shlex.join(["storyloom", "draw", str(file), "--out", str(folder)])


def _story_in(folder: Path) -> Path | None:
    others = (file for file in folder.glob("[!.]*") if file.name != manifests.NAME)
    files = [file for file in others if file.suffix.lower() in STORY_ENDINGS]
    return files[0] if len(files) == 1 else None


def _set_aside(folder: Path) -> None:
    if (damaged := folder / manifests.NAME).is_file():
        names = (folder / f"{manifests.NAME}.damaged{f'-{n}' * (n > 1)}" for n in count(1))
        atomic.write(next(name for name in names if not name.exists()), damaged.read_bytes())


def _rebuilt(
    folder: Path,
    file: Path | None,
    choice: str | None,
    given: Settings,
    model_info: Callable[[Settings], ModelInfo],
) -> Project:
    keys = (path.name for path in sorted(folder.glob("takes/*")))
    folders = {k: takes_in(folder / "takes" / k) for k in keys if re.fullmatch("[0-9a-f]{8}", k)}
    of_portraits = set(islice(portrait_keys(), len(folders) + 1000))
    portraits = {key: takes for key, takes in folders.items() if takes and key in of_portraits}
    scenes = {key: takes for key, takes in folders.items() if takes and key not in of_portraits}
    frames = {k: frame_digests(frame) for k, frame in Frames(folder).files().items()}
    shown = _shown_takes(scenes, {k: digests.picture for k, digests in frames.items()})
    usual = [*(shown.values() or (takes[-1] for takes in scenes.values()))]
    newest_portraits = [takes[-1] for takes in portraits.values()]
    if not (recipes := [take.recipe for take in (*usual, *newest_portraits) if take.recipe]):
        raise StoryloomError(f"No take in {folder} has a recipe to rebuild the project from.")

    story = Story.read(file, story=choice) if file else story_of(usual, scenes)
    if not file:
        order = "" if shown else " The frames are gone too, so the scenes may be out of order."
        warn(
            f"Without the story file, the title, names and captions are lost.{order} If you find "
            f"it, run this with the flags that you drew with: {_draw_command('STORY', folder)}"
        )
    flags = model_of(story, recipes).with_flags(given)
    model = model_info(story.with_flags(flags, 0).settings)
    flags = flags_of(story, flags, model, recipes)
    effective = story.with_flags(flags, 0)
    method = effective.settings.chosen_method(model.defaults.method)
    shots = scene_shots(effective, model.defaults, method, Digests(model.digests))
    picks = {take.file.parent.name: take.number for take in shown.values()}
    unknown = [Slot(key=key, prompt=_words(takes), cast=()) for key, takes in scenes.items()]
    slots, shelf = match(story, (), unknown, Edit(story, _scene_keys(shots, scenes, shown)))
    held = {"locked": True, "unplaced": True}
    manifest = Manifest(
        story=story,
        origin=origin_of(file, choice, folder),
        flags=flags,
        model=model,
        metadata=not frames or any(digests.text for digests in frames.values()),
        slots=tuple(slot.model_copy(update={"picked": picks.get(slot.key)}) for slot in slots),
        shelf=tuple(
            s.model_copy(update=held | {"picked": picks[s.key]}) if s.key in picks else s
            for s in shelf
        ),
        portraits=_portrait_slots(
            Portraits(effective, method, model.defaults), model, portraits, usual
        ),
    )
    project = Project(folder, manifest, file)
    picks |= {slot.key: slot.picked for slot in manifest.portraits if slot.picked}
    for which in project.picture_ids:
        if number := picks.get(project.key(which)):
            project.pick(which, number)
    return project


def _shown_takes(scenes: Folders, frames: Mapping[int, str]) -> dict[int, Take]:
    """The take that each frame is a copy of. Identical scenes have identical takes."""
    copies: dict[str, dict[str, Take]] = {}
    for key, takes in scenes.items():
        for take in takes:
            copies.setdefault(take.digests.picture, {})[key] = take
    return {k: copies[frame].popitem()[1] for k, frame in frames.items() if copies.get(frame)}


def _scene_keys(
    shots: Sequence[Shot], scenes: Folders, shown: Mapping[int, Take]
) -> tuple[str | None, ...]:
    """Each scene's folder: one with a take of its prompt, or else the one that its frame shows."""
    by_prompt: dict[object, list[str]] = {}
    for take in (*shown.values(), *(take for takes in scenes.values() for take in takes)):
        if take.recipe:
            by_prompt.setdefault(take.recipe.shot.scene_prompt, []).append(take.file.parent.name)
    in_frames = {k: take.file.parent.name for k, take in shown.items()}
    on_show, keys = set(in_frames.values()), dict[str, int]()
    for only_shown in (True, False):
        for index in sorted(set(range(len(shots))) - set(keys.values())):
            free = (key for key in by_prompt.get(shots[index].prompt, ()) if key not in keys)
            if key := next((key for key in free if key in on_show or not only_shown), None):
                keys[key] = index
        # Frames are in the story's order unless it has been edited since they were written.
        if len(shown) == len(shots) and all(in_frames.get(k) == key for key, k in keys.items()):
            return tuple(in_frames.get(index) for index in range(len(shots)))
    by_index = {index: key for key, index in keys.items()}
    return tuple(map(by_index.get, range(len(shots))))


def _portrait_slots(
    plan: Portraits, model: ModelInfo, folders: Folders, shown: Sequence[Take]
) -> tuple[Slot, ...]:
    """Finds each portrait by its prompt, and picks the take that the scenes were drawn from."""
    shots = [take.recipe.shot for take in shown if take.recipe]
    used = {d for shot in shots for d in (*shot.images, *(role.portrait for role in shot.cast))}
    wanted = {
        key: portrait_shot(plan, portrait, model.defaults, Digests(model.digests)).prompt
        for key, portrait in plan.to_draw.items()
    }
    slots = []
    for key, takes in folders.items():
        prompts = {take.recipe.shot.prompt for take in takes if take.recipe}
        name = next((name for name in wanted if wanted[name] in prompts), key)
        wanted.pop(name, None)
        intact = filter(is_intact, takes)
        numbers = (t.number for t in intact if pixel_digest(open_picture(t.file)) in used)
        picked = next(numbers, None)
        is_unclear = name == key and picked is not None
        slot = Slot(key=key, id=name, prompt=_words(takes), cast=(), picked=picked)
        slots.append(slot.model_copy(update={"locked": is_unclear, "unplaced": is_unclear}))
    return tuple(slots)


def _words(takes: Sequence[Take]) -> str:
    texts = (take.recipe.shot.scene_prompt.text for take in reversed(takes) if take.recipe)
    return next(texts, "your own picture")
