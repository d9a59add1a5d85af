"""Finds and reads a project's story file."""

import json
from pathlib import Path

from storyloom.errors import StoryloomError, listed, warn
from storyloom.methods.method import FIELDS, PORTRAITS, PRESETS
from storyloom.project import manifest_file, paths
from storyloom.project.manifest import Manifest, Origin
from storyloom.project.problems import ProjectProblem
from storyloom.story import Story
from storyloom.story.problems import StoryProblem
from storyloom.story.readers.collections import choose_story
from storyloom.story.readers.formats import STORY_ENDINGS, read_document


def origin_of(file: Path | None, choice: str | None, folder: Path) -> Origin | None:
    if file is None or not file.is_file():  # flags, or a pipe
        return None
    path = paths.relative(str(file.resolve()), folder)
    return Origin(path=path, place=paths.place_of(folder), choice=choice)


def story_file_in(folder: Path) -> Path | None:
    """The folder's one story file. A text file counts only if there is no YAML or JSON."""
    files = _stories_in(folder) or sorted(folder.glob("[!.]*.[tT][xX][tT]"))
    if len(files) > 1:
        names = listed((file.name for file in files), 3)
        raise StoryloomError(f"{folder} holds several stories ({names}), so it is not a project.")
    return files[0] if files else None


def _stories_in(folder: Path) -> list[Path]:
    """The folder's YAML and JSON files."""
    endings = set(STORY_ENDINGS) - {".txt"}
    files = sorted(folder.glob("[!.]*"))
    return [
        file for file in files if file.suffix.lower() in endings and file.name != manifest_file.NAME
    ]


def reread_story(folder: Path, manifest: Manifest) -> tuple[Story, Path] | None:
    """Returns the story as its file now has it, and that file, if it can be found."""
    origin = manifest.origin
    if origin is None:
        return None
    beside = Path(paths.absolute(origin.path, folder))
    has_moved = origin.place != paths.place_of(folder)
    known = dict.fromkeys([beside, Path(origin.former_path or beside)])
    files = [file for file in known if file.is_file()] or _stories_in(folder.resolve())
    for file in files:
        try:
            document = choose_story(read_document(file, already_drawn=True), origin.choice)
            story = Story.of_document(document, stored=_uses_plugin(manifest))
        except StoryloomError as error:
            if file in known and error.problem.kind is StoryProblem.SERIES_MISSING:
                warn(f"{error} Until then, the story is used as it was last read.")
                return manifest.story, file
            if file in known:
                raise
            warn(f"{file} is not read as the project's story: {error}")
            continue
        # Once the project has moved, a path that leads out of it may find some other story.yaml.
        is_sure = file in known and (not has_moved or file.is_relative_to(folder.resolve()))
        if is_sure or _is_same_story(story, manifest.story):
            return story, file
        warn(
            f"{file} looks like another story, so it is not read.",
            ProjectProblem.ANOTHER_STORY,
            story=file,
            folder=folder,
        )
    return None


def removed_by_import(story_file: Path | None) -> set[str]:
    """The ids of the shots that were cut from the script that the story is imported from."""
    if story_file is None:
        return set()
    try:
        record = json.loads(story_file.with_suffix(".imported").read_bytes())
        return {scene["id"] for scene in record["removed"]}
    except (OSError, ValueError, LookupError, TypeError):  # most stories were never imported
        return set()


def _uses_plugin(manifest: Manifest) -> bool:
    return any(
        settings.method not in (None, PORTRAITS, *PRESETS) or settings.set.keys() - FIELDS
        for settings in (manifest.story.settings, manifest.flags)
    )


def _is_same_story(one: Story, other: Story) -> bool:
    prompts = {scene.prompt for scene in other.scenes}
    shared = sum(scene.prompt in prompts for scene in one.scenes)
    if one.characters.keys() & other.characters.keys():
        return shared > 0 or (bool(one.title) and one.title == other.title)
    return 2 * shared >= len(prompts) and one.title == other.title
