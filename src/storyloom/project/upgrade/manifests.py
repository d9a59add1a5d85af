"""Converts an old `storyloom.json`. Format 2 only added keys to format 1."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from storyloom.errors import StoryloomError, warnings_to
from storyloom.methods import PRESETS
from storyloom.planning.capabilities import Capabilities
from storyloom.planning.ids import PictureId, SceneId
from storyloom.planning.plan import plan_story
from storyloom.project import paths
from storyloom.project.frames import Frames, frame_digests
from storyloom.project.given import Given
from storyloom.project.inputs import Inputs
from storyloom.project.manifest import FORMAT, Choice, Manifest, Origin, Slot
from storyloom.project.matching import scene_slots
from storyloom.project.model_info import ModelInfo, RecordedDigests
from storyloom.project.take import takes_in
from storyloom.project.upgrade.comparison import StoredStory
from storyloom.project.upgrade.takes import is_old
from storyloom.story import Settings, Story
from storyloom.story.text import MAX_SCENES

Data = dict[str, Any]


def upgraded_manifest(data: Data, folder: Path) -> Manifest:
    with warnings_to(lambda _: None):  # opening the project gives those that still hold
        manifest = Manifest.parse(
            {
                "format": FORMAT,
                "story": data["story"],
                "origin": _origin(data.get("origin", {}), folder),
                "flags": data.get("flags"),
                "model": _model(data["model"]),
                "metadata": data.get("metadata"),
                "random_seed": data.get("chance"),
                "removed_scenes": [_slot(slot) for slot in data["shelf"]],
                "portraits": [_slot(slot) for slot in data["portraits"]],
                "frames": _frames(folder, len(data["slots"])),
            },
            stored=True,
        )
        scenes = tuple(
            now.model_copy(update={"key": old.key, "choice": old.choice})
            for now, old in zip(scene_slots(manifest.story), map(_slot, data["slots"]), strict=True)
        )
        story = manifest.effective_story
        inputs: dict[str, Inputs] = {}
        for stored_story, slots in (*_removed_scenes(story, data["shelf"]), (story, data["slots"])):
            inputs |= dict(
                _take_inputs(folder, manifest, _stored(data, manifest, stored_story, slots))
            )
    return manifest.model_copy(update={"scenes": scenes, "inputs": inputs})


def _slot(old: Data) -> Slot:
    choice = Choice(picked=old.get("picked"), locked=old.get("locked", False))
    kept = {key: old.get(key) for key in ("key", "id", "prompt", "cast", "caption", "unplaced")}
    return Slot.parse(kept | {"choice": choice})


def _origin(old: Data, folder: Path) -> Origin | None:
    """It had a relative path and an absolute one, which agree unless the project has moved."""
    if not old.get("paths"):
        return None
    beside = (folder.resolve() / old["paths"][0]).resolve()
    former = (folder.resolve() / old["paths"][-1]).resolve()
    return Origin(
        path=paths.relative(str(beside), folder),
        place=paths.place_of(folder) if beside == former else "",
        choice=old.get("choice"),
        former_path=str(former),
    )


def _model(old: Data) -> ModelInfo:
    defaults = old["defaults"]
    clip_skip = defaults.get("clip_skip", 0)
    adapter = defaults.get("guides", {}).get("reference")
    if adapter and not clip_skip:  # format 1 lacks it, but its IP-Adapter tells SDXL from SD 1.5
        clip_skip = 2 if "sdxl" in adapter else 1
    takes_references = defaults.get("max_references", 0) > 0
    cannot_run = ("anchor",) if takes_references else ("reference",)
    capabilities = Capabilities(
        size=defaults["size"],
        steps=defaults["steps"],
        guidance=defaults["guidance"],
        max_references=defaults.get("max_references", 0),
        clip_skip=clip_skip,
        edits_text=True,
        methods=tuple(name for name in PRESETS if name not in cannot_run),
        settings=tuple(Settings.model_fields),
        detected_settings=old["reading"]["found"],
    )
    requested = json.loads(old["reading"]["asked"])
    return ModelInfo(capabilities=capabilities, digests=old.get("digests", {}), requested=requested)


def _frames(folder: Path, count: int) -> list[str]:
    """Format 2 kept a log of the frames that it wrote. In format 1, only they have text."""
    log = folder / ".storyloom-frames"
    lines = log.read_text(errors="replace").splitlines() if log.exists() else None
    written = [""] * count
    for index, file in Frames(folder).files().items():
        digests = frame_digests(file)
        is_ours = digests.text if lines is None else f"{index + 1} {digests.picture}" in lines
        if is_ours and index < count:
            written[index] = digests.picture
    return written


def _removed_scenes(story: Story, shelf: list[Data]) -> Iterator[tuple[Story, list[Data]]]:
    """Yields a story of each scene that had left, so that it is done if it is put back."""
    keys = {name: getattr(story, name) for name in Story.model_fields}
    for slot in shelf[-MAX_SCENES:]:
        with suppress(StoryloomError, json.JSONDecodeError):  # its cast may have left too
            extras, end = json.JSONDecoder().raw_decode(slot["extras"])
            scene = extras | {"prompt": slot["prompt"], "cast": slot["cast"]}
            scene["shot"] = slot["extras"][end:] or None
            yield Story.parse(keys | {"scenes": [scene], "text_pages": ()}), [slot]


def _stored(data: Data, manifest: Manifest, story: Story, slots: list[Data]) -> StoredStory:
    plan = plan_story(story, manifest.model.capabilities)
    digests = RecordedDigests(manifest.model.digests)
    changes = dict(story.settings.set)
    for settings in (data["story"].get("settings", {}), data.get("flags", {})):
        if "anchor.tracing" in settings.get("set", {}):
            changes["anchor.tracing"] = settings["set"]["anchor.tracing"]
    adapters = data["model"]["defaults"].get("guides", {})
    return StoredStory(
        plan, Given(plan, manifest.model, digests), digests, slots, changes, adapters
    )


def _take_inputs(
    folder: Path, manifest: Manifest, stored: StoredStory
) -> Iterator[tuple[str, Inputs]]:
    portrait_keys = {slot.id: slot.key for slot in manifest.portraits}

    def key_of(which: PictureId) -> str | None:
        if isinstance(which, SceneId):
            return str(stored.slots[which.index]["key"])
        return portrait_keys.get(str(which))

    for which in stored.plan.shots:
        key = key_of(which)
        for take in takes_in(folder / "takes" / key) if key else ():
            if take.recipe and is_old(take.recipe):
                old = take.recipe.details
                yield f"{key} {take.digests.text}", stored.inputs(which, old, old["shot"])
