"""Where a character's auditions are kept, so that they are there after a reload."""

import hashlib
from pathlib import Path

from storyloom.story import Story

LOOKS = ".storyloom-looks"


def look_folder(project: Path, story: Story, name: str) -> Path:
    """Its name is a digest of all that decides the looks, so those of an old description go."""
    described = (story.characters | story.places | story.things)[name].description
    inputs = repr((described, story.style, story.settings.model_dump(exclude={"seed", "draft"})))
    return project / LOOKS / hashlib.sha256(inputs.encode()).hexdigest()[:8]


def looks_by_name(project: Path, story: Story) -> dict[str, list[dict[str, str]]]:
    found = {}
    for name in (*story.characters, *story.places, *story.things):
        folder = look_folder(project, story, name)
        seeds = sorted(int(file.stem) for file in folder.glob("[0-9]*.png"))
        found[name] = [{"seed": str(seed), "url": f"looks/{folder.name}/{seed}?"} for seed in seeds]
    return found
