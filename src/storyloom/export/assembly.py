"""Builds a project's book for export, and its contact sheet."""

import hashlib
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from PIL import Image

from storyloom.errors import StoryloomError, listed, warn
from storyloom.export.book import Book, Page
from storyloom.export.sheet import save_sheet
from storyloom.project.project import Project
from storyloom.story import Story
from storyloom.story.book_layouts import BOOK_PAGE
from storyloom.story.editions import edition
from storyloom.story.regions import columns

SHEET = "story.png"


def refresh_sheet(project: Project) -> None:
    story, file = project.story, project.folder / SHEET
    pairs = enumerate(zip(story.scenes, project.scenes, strict=True), 1)
    panels = [(t.shown.file, f"{n}. {s.caption or s.prompt}") for n, (s, t) in pairs if t.shown]
    # Decoding every picture takes seconds, so the sheet records what it shows.
    shown = [state.shown and state.shown.digests.picture for state in project.scenes]
    contents = repr((story.title, shown, [label for _, label in panels]))
    digest = hashlib.sha256(contents.encode()).hexdigest()[:16]
    if panels and _digest_in(file) != digest:
        save_sheet(file, story.title, panels, digest=digest)


def _digest_in(sheet: Path) -> object:
    with suppress(OSError), Image.open(sheet) as image:
        return image.info.get("contents")
    return None


def scene_pages(project: Project, story: Story) -> list[Page]:
    """Each scene's picture, with its prompt as `alt`. `story` is an edition of the project's.

    It raises for a missing picture, and warns of stale ones.
    """
    project.check_placed()
    states, pages = project.scenes, []
    for index, state in enumerate(states):
        if loss := project.loss(index):
            if state.shown is None:
                raise StoryloomError(loss)
            warn(loss)
    missing, stale = (
        [story.label(k) for k, s in enumerate(states) if s.needs_drawing and s.status == status]
        for status in ("missing", "stale")
    )
    if missing:
        raise StoryloomError(f"There is no picture yet for {listed(missing, 3)}. Draw it first.")
    if stale:
        warn(f"The picture is out of date for {listed(stale, 3)}. Draw again to mend that.")
    drafts = []
    for index, (scene, state) in enumerate(zip(story.scenes, states, strict=True)):
        assert state.shown
        shot = state.shown.recipe and state.shown.recipe.shot
        if shot and shot.is_draft:
            drafts.append(story.label(index))
        # The prompts of `reference` speak of numbered pictures that a reader does not see.
        describes = shot and not shot.method.reference
        alt = shot.scene_prompt.words().text if shot and describes else story.scene_text(index)
        resolved = story.resolved_scenes[index]
        boxes = resolved.regions or columns(len(resolved.cast))
        regions = dict(zip(resolved.cast, boxes, strict=True))
        drawn_width = state.shown.enlargement.width if state.shown.enlargement else None
        words, layout = (scene.caption or "", scene.prompt, alt), story.layout_of(index)
        pages.append(Page(state.shown.file, *words, scene, regions, layout, drawn_width))
    if drafts:
        warn(f"The picture is only a draft for {listed(drafts, 3)}.")
    return pages


def project_book(project: Project, language: str | None = None) -> Book:
    story = edition(project.story, language)
    # With no cast, the style's last word would give `a picture of in the desert`.
    pages = [
        replace(page, alt=page.scene.alt or re.sub(r" of(?= (?:in|at|by|on|under) )", "", page.alt))
        for page in scene_pages(project, story)
    ]
    has_layouts = any(page.layout for page in pages)
    return Book(
        story.title,
        tuple(page for page in pages if page.layout != "cover"),
        project.manifest.metadata,
        author=story.author,
        language=story.language or "",
        dedication=story.dedication,
        copyright=story.copyright,
        blurb=story.blurb,
        page=story.page or (BOOK_PAGE if has_layouts else None),
        cover=next((page for page in pages if page.layout == "cover"), None),
        text_pages=story.text_pages,
    )
