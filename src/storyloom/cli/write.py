"""The commands that help to write a story file."""

import json
from pathlib import Path
from shlex import quote
from typing import Annotated

from typer import Argument

from storyloom.cli import console
from storyloom.cli.direct import LanguageModelFlags, directing, takes_language_model
from storyloom.cli.machine import Machine, takes_machine
from storyloom.cli.options import option
from storyloom.cli.remedies import explained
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


@takes_machine(without=("device", "dtype"))
@takes_language_model
def import_(
    file: Annotated[Path, Argument(metavar="FILE", help="A manuscript, screenplay or shot list.")],
    out: Annotated[
        Path | None, option("STORY", "The .yaml file to write or update. Default: FILE's name.")
    ] = None,
    pages: Annotated[
        int | None,
        option("N", "Divide prose into N pages. Default: at its breaks.", min=1, max=1000),
    ] = None,
    kind: Annotated[
        str | None, option("KIND", "prose, screenplay, shots, prompts or brackets. Default: found.")
    ] = None,
    *,
    language_model: LanguageModelFlags,
    machine: Machine,
) -> None:
    """Make a story file from a manuscript, a screenplay or a shot list."""
    from storyloom.importing.importer import import_file

    out = out or Path(f"{file.stem}.yaml")
    with directing(language_model, machine, out) as director:
        report = import_file(file, out, kind.lower() if kind else None, pages, director)
    console.say(report.summary)
    for heading, lines in report.sections.items():
        if lines:
            console.say(f"\n{heading}", "bold")
        for line in lines:
            console.say(f"  {line if isinstance(line, str) else explained(line)}")
    console.say(f"\nNext: storyloom check {quote(str(out))}")


def schema() -> None:
    """Print the JSON Schema of story files, for an editor."""
    from storyloom.story import Story

    story_schema = Story.model_json_schema()
    story_schema["properties"]["$schema"] = {"type": "string"}
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    console.say(json.dumps(dialect | story_schema, indent=1))
