"""Reads ViStoryBench's stories, and writes pictures in the layout that its own tools score."""

import io
import re
import shutil
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel, Field, ValidationError

from storyloom.errors import StoryloomError, Where, listed, warn
from storyloom.files import atomic
from storyloom.importing.characters import as_prompt
from storyloom.research.evaluate.pictures import picture_files, read_folder
from storyloom.story import Story
from storyloom.story.cast import Cast
from storyloom.story.readers.formats import read_text

Value = TypeVar("Value")


class _Translated(BaseModel, Generic[Value]):
    en: Value


class _Character(BaseModel):
    prompt_en: str


class _Shot(BaseModel):
    index: int = Field(ge=0)
    setting: _Translated[str] = Field(alias="Setting Description")
    plot: _Translated[str] = Field(alias="Plot Correspondence")
    cast: _Translated[list[str]] = Field(alias="Characters Appearing")
    action: _Translated[str] = Field(alias="Static Shot Description")
    camera: _Translated[str] = Field(alias="Shot Perspective Design")


class _StoryFile(BaseModel):
    characters: dict[str, _Character] = Field(alias="Characters")
    shots: list[_Shot] = Field(alias="Shots")


def story_folders(folder: Path) -> list[Path]:
    numbered = (file.parent for file in folder.glob("*/story.json") if file.parent.name.isdecimal())
    return sorted(numbered, key=lambda own: int(own.name))


def read_story(folder: Path) -> Story:
    """A character's first reference picture is its portrait. A scene's id is its shot's index."""
    try:
        data = _StoryFile.model_validate_json(read_text(file := folder / "story.json"))
    except ValidationError as error:
        where, why = error.errors()[0]["loc"], error.errors()[0]["msg"]
        place = "".join(f"{part}: " for part in where)
        raise StoryloomError(f"{file} is not as in ViStoryBench: {place}{why}.") from None
    characters, everyone = {}, [key.strip() for key in data.characters]
    names = Cast(dict.fromkeys(everyone, "?"))
    for key, own in data.characters.items():
        pictures = (
            p for found in folder.glob("image/*") if found.name == key for p in picture_files(found)
        )
        characters[key.strip()] = {
            "description": _without(set(everyone) - {key.strip()}, names, own.prompt_en),
            "portrait": next((str(picture.resolve()) for picture in pictures), None),
        }
    scenes, spelt = [], {name.casefold(): name for name in everyone}
    for shot in data.shots:
        found = {name: spelt.get(name.strip().casefold()) for name in shot.cast.en}
        if unknown := [name for name, key in found.items() if key is None]:
            warn(f"{file}, shot {shot.index}: left out {listed(unknown)}, not under Characters.")
        cast = [key for key in dict.fromkeys(found.values()) if key]
        absent = characters.keys() - set(cast)
        words = (_without(absent, names, own.en) for own in (shot.action, shot.setting))
        keys = {"shot": _without(absent, names, shot.camera.en), "caption": shot.plot.en}
        scenes.append(
            {"id": str(shot.index), "prompt": ", ".join(filter(None, words)), "cast": cast, **keys}
        )
    return Story.parse({"characters": characters, "scenes": scenes}, lambda _: Where(str(file)))


def _without(absent: Iterable[str], names: Cast, text: str) -> str:
    """A story may name only those who are in the picture, so the others become `someone`."""
    for name in absent:
        text = names.renamed(text, name, "\0")
    return as_prompt(re.sub(r"(?i)(?:\b(?:the|an?) )?\0", "someone", text)).rstrip(".")


def write_for_scoring(row: Path, stories: Sequence[tuple[str, Story, Path]]) -> None:
    """Writes each story's name, story and folder of pictures under `row`, as one dated run."""
    shutil.rmtree(row, ignore_errors=True)  # or an earlier run's stories would be scored with these
    run = row / "base/en" / f"{datetime.now():%Y%m%d_%H%M%S}"
    for name, story, folder in stories:
        for scene, frame in zip(story.scenes, read_folder(folder).frames, strict=True):
            frame.open().save(png := io.BytesIO(), "PNG", compress_level=1)
            atomic.write(run / name / "shots" / f"shot_{int(scene.id or 0):02}.png", png.getvalue())
