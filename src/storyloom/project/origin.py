"""The story file that a project was drawn from."""

import os
from contextlib import suppress
from pathlib import Path

from storyloom.project.manifest import Manifest, Origin
from storyloom.story import Story


def origin_of(file: Path | None, choice: str | None, folder: Path) -> Origin:
    if file is None or not file.is_file():  # flags, or a pipe
        return Origin()
    paths = [str(file.resolve())]
    with suppress(ValueError):  # on Windows, another drive has no relative path
        paths.insert(0, Path(os.path.relpath(file.resolve(), folder.resolve())).as_posix())
    return Origin(paths=tuple(paths), choice=choice)


def latest_story(folder: Path, manifest: Manifest) -> tuple[Story, Path | None]:
    """The story file as it is now, or the project's own copy if that file is gone."""
    files = [(folder.resolve() / path).resolve() for path in manifest.origin.paths]
    for file in files:
        if file.is_file():
            story = Story.read(file, story=manifest.origin.choice)
            # A moved project may find a stranger's story.yaml where its own used to be.
            if file == files[-1] or _related(story, manifest.story):
                return story, file
    return manifest.story, None


def _related(one: Story, other: Story) -> bool:
    prompts = {scene.prompt for scene in other.scenes}
    same_people = not one.characters.keys().isdisjoint(other.characters)
    return same_people and any(scene.prompt in prompts for scene in one.scenes)
