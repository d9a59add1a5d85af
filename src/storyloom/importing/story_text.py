"""Writes an imported story as commented YAML."""

from pathlib import Path

from storyloom.story.editing.dumping import dumped
from storyloom.story.editing.long_form import SECTIONS
from storyloom.story.editing.story_yaml import Data
from storyloom.story.guesses import SOURCES

_ON_ONE_LINE = ("cast", "states", *SOURCES)
_COMMENTS = {
    "style": "The look of every picture, such as: a watercolour illustration of",
    "characters": "The model gets these descriptions, never the names. Say all that matters.",
    "places": "A prompt that names a place gets its description.",
    "scenes": "The model sees only `shot` and `prompt`. Each `id` ties a scene to its pictures.",
    "settings": "Add a `model`: klein with a GPU, or openrouter:AUTHOR/MODEL with a key.",
}


def new_story_text(data: Data, record: Path) -> str:
    record_name = ascii(record.name)[1:-1]  # so that no name can end the comment
    lines = [
        "# This story was imported. Edit it freely: importing a revised file keeps your edits,",
        f"# as long as {record_name} stays beside it.",
        "# `guessed` and `proposed` mark the values to read over. Edit one, or delete its mark, to",
        "# make it yours. The code beside it only tells storyloom whether you have edited it.",
    ]
    for key, value in data.items():
        if key in _COMMENTS:
            lines += ["", f"# {_COMMENTS[key]}"]
        if key == "scenes":
            lines += ["scenes:", "\n\n".join(_scene_text(scene) for scene in value)]
        elif key in SECTIONS:
            lines.append(f"{key}:")
            for name, member in value.items():
                lines += _member_lines(name, member)
        else:
            lines += dumped({key: value}, flow=False)
    return "\n".join(lines) + "\n"


def _entry_lines(entry: Data) -> list[str]:
    lines = []
    for key, value in entry.items():
        lines += dumped({key: value}, flow=key in _ON_ONE_LINE)
    return lines


def _member_lines(name: str, member: str | Data) -> list[str]:
    if isinstance(member, str):
        return [f"  {line}" for line in dumped({name: member}, flow=False)]
    heading = dumped({name: "x"}, flow=False)[0].removesuffix(" x")
    return [f"  {heading}", *(f"    {line}".rstrip() for line in _entry_lines(member))]


def _scene_text(scene: Data) -> str:
    first, *rest = _entry_lines(scene)
    return "\n".join([f"  - {first}", *(f"    {line}".rstrip() for line in rest)])
