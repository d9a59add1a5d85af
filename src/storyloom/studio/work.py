"""The jobs that the page can ask for. Each makes the calls that its command does."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from tempfile import mkdtemp

from storyloom.drawing import previews
from storyloom.drawing.projects import ProjectDrawer, draw_retakes
from storyloom.errors import StoryloomError
from storyloom.export.formats import export
from storyloom.export.sheet import save_sheet
from storyloom.planning.shot import PictureId
from storyloom.project.book import project_book, refresh_sheet
from storyloom.project.project import Project
from storyloom.studio.desk import Desk
from storyloom.studio.jobs import Job


def draw(desk: Desk, job: Job) -> str:
    def watched(project: Project) -> AbstractContextManager[None]:
        job.shown = lambda: project
        return nullcontext()

    commission = desk.commission()
    drawer = ProjectDrawer(desk.runner(commission, job), commission)
    return drawer.summary(drawer.run(while_drawing=watched))


def retake(desk: Desk, key: str, job: Job) -> str:
    with Project.editing(desk.folder) as project:
        job.shown, which = lambda: project, _found(project, key)
        draw_retakes(desk.runner(desk.commission(), job), project, which)
    return f"Drew take {project.state(which).takes[-1].number} of {project.story.label(which)}."


def pick(desk: Desk, key: str, take: int, _: Job) -> str:
    with Project.editing(desk.folder) as project:
        project.pick(which := _found(project, key), take)
        project.save()
        refresh_sheet(project)
    return f"Picked take {take} of {project.story.label(which)}."


def lock(desk: Desk, key: str, locked: bool, _: Job) -> str:
    with Project.editing(desk.folder) as project:
        (project.lock if locked else project.unlock)(which := _found(project, key))
        project.save()
        refresh_sheet(project)
    return f"{'Locked' if locked else 'Unlocked'} {project.story.label(which)}."


def audition(desk: Desk, name: str, seeds: range, job: Job) -> str:
    commission, panels = desk.commission(), list[previews.Panel]()
    story, job.shown = commission.effective_story, panels.copy
    runner = desk.runner(commission, job)
    for panel in previews.audition(runner, story, [story.cast().find(name)], seeds):
        panels.append(panel)  # the page shows each as it comes
    return "Choose the look to keep."


def compare(desk: Desk, methods: Sequence[str], scratch: Path, job: Job) -> str:
    if not methods:
        raise StoryloomError("Choose the methods to compare.")
    commission, sheet = desk.commission(), Path(mkdtemp(dir=scratch), "compare.png")
    story = commission.effective_story
    panels = previews.comparison(desk.runner(commission, job), story, methods)
    save_sheet(sheet, story.title, panels, columns=len(story.scenes))
    job.shown = lambda: sheet
    return "Each row is a method. The project's own pictures are unchanged."


def exported(desk: Desk, ending: str, scratch: Path) -> Path:
    if not (project := desk.project()):
        raise StoryloomError("There are no pictures yet. Draw the story first.")
    name = "-".join(re.findall(r"\w+", project.story.title))[:60] or "story"
    export(project_book(project), file := Path(mkdtemp(dir=scratch), name + ending))
    return file


def _found(project: Project, key: str) -> PictureId:
    """By its folder of takes, since another tab may have moved it."""
    for which in project.picture_ids:
        if project.key(which) == key:
            return which
    raise StoryloomError("Choose a scene that is still in the story.")
