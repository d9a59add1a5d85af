"""Builds a project's book for export, and its contact sheet."""

from storyloom.errors import StoryloomError, listed, warn
from storyloom.export.book import Book, Page
from storyloom.export.sheet import save_sheet
from storyloom.project.project import Project

SHEET = "story.png"


def refresh_sheet(project: Project) -> None:
    story, file = project.story, project.folder / SHEET
    pairs = enumerate(zip(story.scenes, project.scenes, strict=True), 1)
    panels = [(t.shown.file, f"{n}. {s.caption or s.prompt}") for n, (s, t) in pairs if t.shown]
    if panels:
        save_sheet(file, story.title, panels)


def project_book(project: Project) -> Book:
    """Returns the project as a book. It raises for a missing picture, and warns of stale ones."""
    story, states, pages = project.story, project.scenes, []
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
        pages.append(Page(state.shown.file, scene.caption or "", scene.prompt, alt))
    if drafts:
        warn(f"The picture is only a draft for {listed(drafts, 3)}.")
    return Book(story.title, tuple(pages), project.manifest.metadata)
