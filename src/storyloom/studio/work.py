"""The jobs that the page can ask for. Each makes the calls that its command does."""

import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import mkdtemp

from storyloom import trials
from storyloom.errors import StoryloomError
from storyloom.export.formats import export
from storyloom.export.sheet import save_sheet
from storyloom.project.pages import book_of, refresh_sheet
from storyloom.project.project import Project, Which
from storyloom.studio.desk import Desk
from storyloom.studio.jobs import Job


def draw(desk: Desk, job: Job) -> str:
    commission = desk.commission()
    artist = desk.artist(commission, job)
    shots = artist.plan(commission.settled)
    with commission.project(artist.model) as project:
        job.shown = lambda: project
        drawn = artist.draw(project, shots)
        refresh_sheet(project)
    return f"Drew {len(drawn)}, kept {len(project.everything) - len(set(drawn))}."


def retake(desk: Desk, key: str, job: Job) -> str:
    with Project.editing(desk.folder) as project:
        job.shown, which = lambda: project, _found(project, key)
        desk.artist(desk.commission(), job).retake(project, which)
        refresh_sheet(project)
    return f"Drew take {project.state(which).takes[-1].number} of {project.label(which)}."


def pick(desk: Desk, key: str, take: int, _: Job) -> str:
    with Project.editing(desk.folder) as project:
        project.pick(which := _found(project, key), take)
        project.save()
        refresh_sheet(project)
    return f"Picked take {take} of {project.label(which)}."


def lock(desk: Desk, key: str, locked: bool, _: Job) -> str:
    with Project.editing(desk.folder) as project:
        (project.lock if locked else project.unlock)(which := _found(project, key))
        project.save()
        refresh_sheet(project)
    return f"{'Locked' if locked else 'Unlocked'} {project.label(which)}."


def audition(desk: Desk, name: str, seeds: range, job: Job) -> str:
    commission, panels = desk.commission(), list[trials.Panel]()
    story, job.shown = commission.settled, panels.copy
    artist = desk.artist(commission, job)
    for panel in trials.audition(artist, story, [story.cast().find(name)], seeds):
        panels.append(panel)  # the page shows each as it comes
    return "Choose the look to keep."


def compare(desk: Desk, methods: Sequence[str], scratch: Path, job: Job) -> str:
    if not methods:
        raise StoryloomError("Choose the methods to compare.")
    commission, sheet = desk.commission(), Path(mkdtemp(dir=scratch), "compare.png")
    story = commission.settled
    panels = trials.comparison(desk.artist(commission, job), story, methods)
    save_sheet(sheet, story.title, panels, columns=len(story.scenes))
    job.shown = lambda: sheet
    return "Each row is a method. The project's own pictures are unchanged."


def exported(desk: Desk, ending: str, scratch: Path) -> Path:
    if not (project := desk.project()):
        raise StoryloomError("There are no pictures yet. Draw the story first.")
    name = "-".join(re.findall(r"\w+", project.story.title))[:60] or "story"
    export(book_of(project), file := Path(mkdtemp(dir=scratch), name + ending))
    return file


def _found(project: Project, key: str) -> Which:
    """By its folder of takes, since another tab may have moved it."""
    for which in project.everything:
        if project.key(which) == key:
            return which
    raise StoryloomError("Choose a scene that is still in the story.")
