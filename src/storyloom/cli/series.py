"""The command that saves a cast for the next book."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument

from storyloom.cli import console, options
from storyloom.errors import listed


def save_cast(
    folder: options.Folder,
    cast_folder: Annotated[
        Path, Argument(metavar="FOLDER", help="Where to save it. An earlier cast is updated.")
    ],
) -> None:
    """Save the cast, its portraits and the style, for other stories."""
    from storyloom.export import cast_folder as saving
    from storyloom.project import paths
    from storyloom.project.project import Project
    from storyloom.story.editing.story_yaml import yaml_text

    project = Project.open(folder)
    saved = saving.save_cast(project, cast_folder)
    console.say(f"Saved the cast in {cast_folder}.")
    if saved.with_portraits:
        console.say(f"With a portrait: {listed(saved.with_portraits)}.")
    if saved.as_words:
        console.say(f"As words, with no portrait yet: {listed(saved.as_words)}.")

    story_file = project.manifest.story_file
    base = story_file.parent if story_file else Path()
    path = paths.relative(os.path.realpath(cast_folder), base).removeprefix("./")
    place = f"beside {story_file.name}" if story_file else "in this folder"
    console.say(f"Put this line in the next story. The path is for a story {place}:")
    console.say(yaml_text({"series": path}).rstrip())
