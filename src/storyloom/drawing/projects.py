"""Draws into a project folder. The command line, the studio and `bench` all do it through here."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context

from storyloom.backends.backend import Drawn
from storyloom.drawing.runner import Runner
from storyloom.drawing.stories import Job, draw_jobs, draw_story
from storyloom.errors import StoryloomError, warn
from storyloom.files.pictures import open_picture
from storyloom.planning.found_words import FoundWords
from storyloom.planning.groups import takes_wanted
from storyloom.planning.ids import PictureId, PortraitId, SceneId
from storyloom.planning.plan import Plan
from storyloom.planning.portraits import InputPicture, open_given
from storyloom.project.editor import ProjectEditor
from storyloom.project.problems import ProjectProblem
from storyloom.project.recipe import Recipe, TakeRecord
from storyloom.project.take import encode


def draw_project(
    runner: Runner, plan: Plan, project: ProjectEditor, best_of: int = 1
) -> list[PictureId]:
    """Draws what is missing or stale, and returns the picture of each new take.

    `plan` is the runner's plan of the project's story. Each scene gets `best_of` takes.
    """
    begin_work(runner, project)
    for which in project.states:
        loss = project.loss(which)
        if loss and isinstance(which, PortraitId) and project.states[which].locked:
            raise StoryloomError.of(loss)  # its scenes cannot be drawn without it
    store = _ProjectStore(project, best_of)
    draw_story(runner, plan, store)
    project.save()
    return store.drawn


def draw_retakes(
    runner: Runner, project: ProjectEditor, which: PictureId, takes: int = 1, strength: float = 0.5
) -> None:
    """Adds takes of one scene or portrait, each from varied noise."""
    story = project.story
    project.check_unlocked(which)
    plan = runner.plan(story)
    begin_work(runner, project)
    sources = plan.sources[which]
    for source in sources:
        state = project.states.get(source.id)
        if state and (state.needs_drawing or not state.shown):
            sentence = f"{source.label} is {state.status}."
            raise StoryloomError(sentence, ProjectProblem.NOT_DRAWN, folder=project.folder)
    shot = plan.shots[which]
    if any(shot in other.leads for other in plan.shots.values()):
        warn("Later scenes attend to this one as its seed draws it, and not to a retake.")
    first = project.next_take(which)
    numbers = range(first, first + takes)
    jobs = [Job(which, shot.with_variation(number, strength)) for number in numbers]
    store = _ProjectStore(project)
    draw_jobs(runner, plan, jobs, open_given(sources) | store.drawn_portraits(), store)
    project.save()


def begin_work(runner: Runner, project: ProjectEditor) -> None:
    """Records the model, and saves the project so that its frames are in the story's order."""
    project.record_model(runner.model_info)
    project.check_placed()
    project.save()


class _ProjectStore:
    def __init__(self, project: ProjectEditor, best_of: int = 1) -> None:
        self._project = project
        self._takes_wanted = takes_wanted(project.story, best_of)
        self.drawn: list[PictureId] = []

    def lacks(self, which: PictureId) -> bool:
        return self._project.states[which].needs_drawing

    def still_to_draw(self, wanted: Sequence[Job]) -> Sequence[Job]:
        jobs = []
        for job in wanted:
            state = self._project.states[job.which]
            if state.needs_drawing:
                jobs.append(job)
            if isinstance(job.which, SceneId) and not state.is_settled:
                have = 1 if state.needs_drawing else len(state.fresh_takes)
                first = self._project.next_take(job.which) + int(state.needs_drawing)
                for number in range(first, first + self._takes_wanted[job.which.index] - have):
                    jobs.append(Job(job.which, job.shot.with_variation(number, 1)))
        return jobs

    def keep(
        self, jobs: Sequence[Job], drawn: Iterable[Drawn], portraits: Mapping[PortraitId, str]
    ) -> None:
        """Saves each picture while the next is drawn, so that a GPU does not wait for the disk."""
        saving: Future[None] | None = None
        with ThreadPoolExecutor(1) as saver:
            for job, picture in zip(jobs, drawn, strict=True):
                if saving:
                    saving.result()
                saving = saver.submit(copy_context().run, self._save, job, picture, portraits)
        if saving:
            saving.result()

    def drawn_portraits(self) -> dict[PortraitId, InputPicture]:
        return {
            which: InputPicture.of(open_picture(state.shown.file))
            for which, state in self._project.states.items()
            if isinstance(which, PortraitId) and state.shown
        }

    def found_words(self) -> dict[str, FoundWords]:
        found: dict[str, FoundWords] = {}
        for which, state in self._project.states.items():
            if isinstance(which, PortraitId) and state.shown and state.shown.recipe:
                found |= state.shown.recipe.found_words
        return found

    def _save(self, job: Job, drawn: Drawn, portraits: Mapping[PortraitId, str]) -> None:
        project = self._project
        recipe = Recipe(
            inputs=project.given.inputs(job.which, portraits),
            model=project.story.settings.public_model_name,
            is_retake=job.shot.variation is not None,
            details=drawn.details,
        )
        project.add(job.which, encode(drawn.image, TakeRecord(recipe=recipe), drawn.parameters))
        self.drawn.append(job.which)
