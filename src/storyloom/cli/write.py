"""The commands that help to write a story file."""

import json
from pathlib import Path
from shlex import quote
from typing import Annotated

from typer import Argument

from storyloom.cli import console
from storyloom.errors import StoryloomError
from storyloom.files import atomic


def new(file: Annotated[Path, Argument(metavar="[FILE]")] = Path("story.yaml")) -> None:
    """Write a commented story file to start from."""
    from storyloom.story import STARTER

    if file.suffix.lower() not in (".yaml", ".yml"):
        raise StoryloomError(f"The starter is YAML, so its name should end in .yaml, not {file}.")
    if file.exists():
        raise StoryloomError(f"{file} exists already. Give another name.")
    atomic.write(file, STARTER.read_bytes())
    draw = f"storyloom draw {quote(str(file))} --out book --model"
    console.say(f"Wrote {file}. To draw it:")
    console.say(f"  with a GPU (a 16 GB download): {draw} klein")
    console.say(f"  on any computer (tiny cartoons): {draw} builtin")


def schema() -> None:
    """Print the JSON Schema of story files, for an editor."""
    from storyloom.story import Story

    story_schema = Story.model_json_schema()
    story_schema["properties"]["$schema"] = {"type": "string"}
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    console.say(json.dumps(dialect | story_schema, indent=1))
