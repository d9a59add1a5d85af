"""Writes an imported story as commented YAML, and marks what is left to fill in."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from storyloom.errors import KeyPath
from storyloom.story.editing.rewriting import dumped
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


def new_story_text(data: dict[str, Any], record: Path) -> str:
    lines = [
        "# Made by `storyloom import`. Edit it freely: importing a revised file keeps your edits,",
        f"# as long as {ascii(record.name)[1:-1]} stays beside it.",
    ]
    for key, value in data.items():
        lines += ["", f"# {_COMMENTS[key]}"] if key in _COMMENTS else []
        if key != "scenes":
            lines += dumped({key: value}, flow=False)
            continue
        lines.append("scenes:")
        for number, scene in enumerate(value):
            lines += [""] * bool(number)
            for place, (name, own) in enumerate(scene.items()):
                first, *rest = dumped({name: own}, flow=name == "cast")
                lines += [
                    f"  {' ' if place else '-'} {first}",
                    *(f"    {r}".rstrip() for r in rest),
                ]
    return "\n".join(lines) + "\n"


def marked(text: str, path: Path, new: Collection[KeyPath], to_mark: Collection[KeyPath]) -> str:
    """Removes the marks from the `new` values' lines, and marks those that are in `to_mark`."""
    numbers, lines = parse_yaml(text, path).lines, text.split("\n")
    for location in new:
        mark, index = MARKS[str(location[0])], numbers[location] - 1
        lines[index] = lines[index].removesuffix(mark) + mark * (location in to_mark)
    return "\n".join(lines)
