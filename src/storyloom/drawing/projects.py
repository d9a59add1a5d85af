"""Draws into a project folder. The command line, the studio and `bench` all do it through here."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from contextvars import copy_context

from PIL.Image import Image

from storyloom.drawing.runner import LazyRunner
from storyloom.drawing.stories import Jobs, draw_story, progress_label, with_portraits
from storyloom.errors import StoryloomError, warn
from storyloom.export.assembly import refresh_sheet
from storyloom.files.pictures import open_picture
from storyloom.planning.portraits import open_given
from storyloom.planning.scenes import takes_wanted
from storyloom.planning.shot import PictureId, Shot
from storyloom.project.project import Project
from storyloom.project.recovery import recover_takes
from storyloom.project.request import DrawRequest
from storyloom.project.take import Recipe, encode


class ProjectDrawer:
    """Draws a story into its project. It plans first, so bad input never touches the folder."""

    def __init__(self, runner: LazyRunner, request: DrawRequest) -> None:
        self._runner, self._request = runner, request
        self.shots = runner.plan(request.effective_story)
        self.drawn: list[PictureId] = []

    def run(
        self,
        *,
        best_of: int = 1,
        pick: Callable[[Project], None] | None = None,
        metadata: bool | None = None,
        while_drawing: Callable[[Project], AbstractContextManager[object]] = nullcontext,
    ) -> Project:
        """Opens the project, draws what is missing or stale, and writes its sheet.

        Each scene gets `best_of` takes, among which `pick` chooses.
        """
        with self._request.open_project(self._runner.model_info, metadata) as project:
            for name, state in project.portraits.items():
                if state.locked and state.lost:  # its scenes cannot be drawn without it
                    raise StoryloomError(str(project.loss(name)))
            store = _ProjectStore(project, self._runner, best_of)
            self.drawn = store.drawn
            with while_drawing(project):
                draw_story(self._runner, project.story, self.shots, store)
                if pick:
                    pick(project)
            refresh_sheet(project)
        return project

    def summary(self, project: Project) -> str:
        return project.summary(self.drawn)


def draw_retakes(
    runner: LazyRunner, project: Project, which: PictureId, takes: int = 1, strength: float = 0.5
) -> None:
    """Adds takes of one scene or portrait, each from varied noise, and writes the sheet."""
    story, store = project.story, _ProjectStore(project, runner)
    project.check_unlocked(which)
    shots = runner.plan(story)
    project.record_model(runner.model_info)
    project.save()
    portraits = project.portrait_plan
    inputs = portraits.inputs(which)
    for name in (portrait.id for portrait in inputs if not portrait.file):
        if project.state(name).needs_drawing or not project.state(name).shown:
            raise StoryloomError(
                f"{story.label(name)} is {project.state(name).status}. "
                f"Run `storyloom draw {project.folder}` first."
            )
    if isinstance(which, str):
        shot = runner.portrait_shot(portraits, portraits.by_id[which])
    elif any((shot := shots[which]) in other.leads for other in shots):
        warn("Later scenes attend to this one as its seed draws it, and not to a retake.")
    first = project.next_take(which)
    jobs: Jobs = [(which, shot.with_variation(n, strength)) for n in range(first, first + takes)]
    jobs, pictures = with_portraits(portraits, jobs, open_given(inputs) | store.drawn_portraits())
    store.keep(jobs, runner.render([(progress_label(story, w), s) for w, s in jobs], pictures))
    refresh_sheet(project)


class _ProjectStore:
    def __init__(self, project: Project, runner: LazyRunner, best_of: int = 1) -> None:
        self._project, self._runner = project, runner
        self._takes_wanted = takes_wanted(project.story, best_of)
        self.drawn: list[PictureId] = []

    def lacks(self, which: PictureId) -> bool:
        return self._project.state(which).needs_drawing

    def still_to_draw(self, wanted: Jobs) -> Jobs:
        project, jobs = self._project, list[tuple[PictureId, Shot]]()
        if any(isinstance(which, int) for which, _ in wanted):
            recover_takes(project)
        for which, shot in wanted:
            if isinstance(which, str):
                jobs += [(which, shot)] * project.state(which).needs_drawing
            elif not project.state(which).is_settled:
                have, first = len(project.fresh_takes(which)), project.next_take(which)
                for k in range(self._takes_wanted[which] - have):
                    jobs.append((which, shot.with_variation(first + k, 1) if have + k else shot))
        return jobs

    def keep(self, jobs: Jobs, images: Iterable[Image]) -> None:
        """Saves each picture while the next is drawn, so that a GPU does not wait for the disk."""
        saving: Future[None] | None = None
        with ThreadPoolExecutor(1) as saver:
            for (which, shot), image in zip(jobs, images, strict=True):
                if saving:
                    saving.result()
                recipe = self._runner.recipe(shot)
                saving = saver.submit(copy_context().run, self._save, which, image, recipe)
        if saving:
            saving.result()

    def drawn_portraits(self) -> dict[str, Image]:
        states = self._project.portraits.items()
        return {name: open_picture(state.shown.file) for name, state in states if state.shown}

    def _save(self, which: PictureId, image: Image, recipe: Recipe) -> None:
        self._project.add(which, encode(image, recipe))
        self.drawn.append(which)
