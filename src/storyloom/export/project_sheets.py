"""Writes the two contact sheets that a project's folder holds."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from PIL import Image

from storyloom.export.sheet import save_sheet
from storyloom.planning.ids import PictureId
from storyloom.project.folder import SHEET, TAKES_SHEET
from storyloom.project.frames import keep_copy
from storyloom.project.project import Project
from storyloom.project.take import Take
from storyloom.story.styled_text import plain_words


def refresh_sheet(project: Project) -> None:
    """Shows each scene's picture."""
    panels = []
    for index, (scene, state) in enumerate(zip(project.story.scenes, project.scenes, strict=True)):
        if state.shown:
            words = plain_words(scene.caption) if scene.caption else scene.prompt
            panels.append((state.shown, f"{index + 1}. {words}"))
    if panels:
        _write(project, project.folder / SHEET, project.story.title, panels)


def write_takes_sheet(project: Project, which: PictureId) -> Path:
    """Shows the takes of one picture."""
    file = project.folder / TAKES_SHEET
    panels = [(take, f"take {take.number}") for take in project.states[which].takes]
    _write(project, file, which.label(project.story), panels)
    return file


def _write(project: Project, file: Path, title: str, panels: Sequence[tuple[Take, str]]) -> None:
    # Decoding every picture takes seconds, so the sheet records what it shows.
    contents = repr((title, [(take.digests.picture, label) for take, label in panels]))
    digest = hashlib.sha256(contents.encode()).hexdigest()[:16]
    recorded = _digest_in(file)
    if recorded == digest:
        return
    if recorded is None and file.is_file():  # another program has saved it
        keep_copy(file, file.parent)
    pictures = [(project.thumbnails.or_file(take), label) for take, label in panels]
    save_sheet(file, title, pictures, digest=digest)


def _digest_in(sheet: Path) -> object:
    with suppress(OSError), Image.open(sheet) as image:
        return image.info.get("contents")
    return None
