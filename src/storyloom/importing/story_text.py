"""Writes an imported story as commented YAML, and marks what is left to fill in."""

from collections.abc import Mapping
from pathlib import Path

from storyloom.errors import KeyPath
from storyloom.story.editing.dumping import dumped
from storyloom.story.editing.story_yaml import Data
from storyloom.story.readers.yaml_file import parse_yaml

MARKS = {
    "characters": "  # TODO: say how they look",
    "scenes": "  # TODO: rewrite as what the picture shows",
}
_COMMENTS = {
    "style": "The look of every picture, such as: a watercolour illustration of",
    "characters": "The model gets these descriptions, never the names. Say all that matters.",
    "places": "A prompt that names a place gets its description.",
    "scenes": "The model sees only `shot` and `prompt`. Each `id` ties a scene to its pictures.",
    "settings": "With a GPU, add `model: klein`. Without one, `model: builtin` draws cartoons.",
}


def new_story_text(data: Data, record: Path) -> str:
    record_name = ascii(record.name)[1:-1]  # so that no name can end the comment
    lines = [
        "# This story was imported. Edit it freely: importing a revised file keeps your edits,",
        f"# as long as {record_name} stays beside it.",
    ]
    for key, value in data.items():
        if key in _COMMENTS:
            lines += ["", f"# {_COMMENTS[key]}"]
        if key == "scenes":
            lines += ["scenes:", "\n\n".join(_scene_text(scene) for scene in value)]
        else:
            lines += dumped({key: value}, flow=False)
    return "\n".join(lines) + "\n"


def marked(text: str, path: Path, needs_mark: Mapping[KeyPath, bool]) -> str:
    """Adds or removes the mark on the line of each value in `needs_mark`."""
    line_numbers = parse_yaml(text, path).lines
    lines = text.split("\n")
    for key, is_needed in needs_mark.items():
        mark = MARKS[str(key[0])]
        index = line_numbers[key] - 1
        lines[index] = lines[index].removesuffix(mark)
        if is_needed:
            lines[index] += mark
    return "\n".join(lines)


def _scene_text(scene: Data) -> str:
    lines = []
    for key, value in scene.items():
        lines += dumped({key: value}, flow=key == "cast")
    first, *rest = lines
    return "\n".join([f"  - {first}", *(f"    {line}".rstrip() for line in rest)])
