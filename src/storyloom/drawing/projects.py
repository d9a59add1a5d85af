"""Draws into a project folder. The command line, the studio and `bench` all do it through here."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from storyloom.backends.backend import Drawn
from storyloom.drawing.runner import Runner
from storyloom.drawing.stories import Job, StoryTasks, draw_story, expected_of, upcoming_jobs
from storyloom.drawing.tasks import Expected
from storyloom.errors import StoryloomError, warn
from storyloom.files.pictures import open_picture
from storyloom.planning.found_words import FoundWords
from storyloom.planning.groups import takes_wanted
from storyloom.planning.ids import PictureId, PortraitId, SceneId
from storyloom.planning.plan import Plan
from storyloom.planning.portraits import InputPicture, open_given
from storyloom.planning.shot import Shot
from storyloom.project.editor import ProjectEditor
from storyloom.project.problems import ProjectProblem
from storyloom.project.recipe import Recipe, TakeRecord
from storyloom.project.take import Take, encode
from storyloom.services.problems import ServiceProblem

_USUAL_STRENGTH = 0.5


def draw_project(
    runner: Runner, plan: Plan, project: ProjectEditor, best_of: int = 1
) -> list[PictureId]:
    """Draws what is missing or stale, and returns the picture of each new take.

    `plan` is the runner's plan of the project's story. Each scene gets `best_of` takes.
    """
    expected = expected_in(runner, plan, project, best_of)
    for which in project.states:
        loss = project.loss(which)
        if loss and isinstance(which, PortraitId) and project.states[which].locked:
            raise StoryloomError.of(loss)  # its scenes cannot be drawn without it
    store = _ProjectStore(project, best_of)
    with working(runner, project, expected):
        draw_story(runner, plan, store)
    return store.drawn


def expected_in(
    runner: Runner, plan: Plan, project: ProjectEditor, best_of: int = 1
) -> list[Expected]:
    """What `draw_project` will ask for. It saves nothing."""
    project.record_model(runner.model_info)
    project.check_placed()
    return expected_of(plan, upcoming_jobs(plan, _ProjectStore(project, best_of)))


def draw_retakes(
    runner: Runner,
    project: ProjectEditor,
    which: PictureId,
    takes: int = 1,
    strength: float | None = None,
) -> None:
    """Adds takes of one scene or portrait, each from varied noise."""
    story = project.story
    project.check_unlocked(which)
    if runner.remote and strength not in (None, 1):
        raise StoryloomError(
            "On a service or server a retake always starts afresh. To change a little, mend it.",
            ServiceProblem.NOT_FOR_MODEL,
            option="vary",
        )
    plan = runner.plan(story)
    project.record_model(runner.model_info)
    project.check_placed()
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
    jobs = [
        Job(which, shot.with_variation(number, strength or _USUAL_STRENGTH)) for number in numbers
    ]
    store = _ProjectStore(project)
    tasks = StoryTasks(plan, store, open_given(sources), is_in_order=not runner.remote)
    for source in sources:
        if not source.file:
            tasks.note_finished(source.id)
    with working(runner, project, expected_of(plan, jobs)):
        runner.render(list(map(tasks.task, jobs)))


def expected_edit(shot: Shot, take: Take) -> Expected:
    """A picture that is made by changing that take."""
    return Expected(shot, len(shot.images), (str(take.file),) if take.is_own else ())


@contextmanager
def working(runner: Runner, project: ProjectEditor, expected: Sequence[Expected]) -> Iterator[None]:
    """Saves the project before and after drawing. If the user declines to pay, it is unchanged."""
    project.record_model(runner.model_info)
    project.check_placed()
    with runner.paying(expected):
        project.save()  # which puts its frames in the story's order
        yield
    project.save()


class _ProjectStore:
    def __init__(self, project: ProjectEditor, best_of: int = 1) -> None:
        self._project = project
        self._takes_wanted = takes_wanted(project.story, best_of)
        self.drawn: list[PictureId] = []

    def still_to_draw(self, wanted: Job, has_new_portrait: bool = False) -> Sequence[Job]:
        which = wanted.which
        state = self._project.states[which]
        is_held = state.locked or (state.shown is not None and state.shown.is_own)
        is_outdated = state.needs_drawing or (has_new_portrait and not is_held)
        jobs = [wanted] if is_outdated else []
        if isinstance(which, SceneId) and (is_outdated or not state.is_settled):
            have = 1 if is_outdated else len(state.fresh_takes)
            first = self._project.next_take(which) + len(jobs)
            for number in range(first, first + self._takes_wanted[which.index] - have):
                jobs.append(Job(which, wanted.shot.with_variation(number, 1)))
        return jobs

    def portrait(self, which: PortraitId) -> InputPicture:
        return InputPicture.of(open_picture(self._project.shown(which).file))

    def found_words(self) -> dict[str, FoundWords]:
        found: dict[str, FoundWords] = {}
        for portrait in self._project.plan.drawn_portraits:
            state = self._project.states[portrait.id]
            if state.shown and state.shown.recipe:
                found |= state.shown.recipe.found_words
        return found

    def keep(self, job: Job, portraits: Mapping[PortraitId, str], drawn: Drawn) -> None:
        project = self._project
        recipe = Recipe(
            inputs=project.given.inputs(job.which, portraits),
            model=project.story.settings.public_model_name,
            is_retake=job.shot.variation is not None,
            details=drawn.details,
        )
        png = encode(drawn.image, TakeRecord(recipe=recipe), drawn.parameters, drawn.png)
        project.thumbnails.note(project.add(job.which, png), drawn.image)
        self.drawn.append(job.which)
