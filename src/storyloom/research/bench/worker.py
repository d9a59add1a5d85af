"""Draws and scores jobs, loading the diffusion model and the metrics' models only once."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch

from storyloom.backends.diffusers.hardware import choose_device
from storyloom.drawing.projects import ProjectDrawer
from storyloom.drawing.runner import LazyRunner, ModelCache
from storyloom.errors import Problem, StoryloomError, first_line, listed, warn, warnings_to
from storyloom.files import atomic
from storyloom.project.project import Project
from storyloom.project.recovery import recover_takes
from storyloom.project.request import DrawRequest
from storyloom.research.bench.cost import Cost, measuring, memory_in_use
from storyloom.research.bench.jobs import Job, Outcome, Setup
from storyloom.research.evaluate.best_of import BestOfPicker
from storyloom.research.evaluate.pictures import as_drawn, picture_files, shown_in
from storyloom.research.evaluate.scorer import Scorer
from storyloom.research.problems import ResearchProblem


class Worker:
    def __init__(self, setup: Setup) -> None:
        if not setup.mark.exists():
            raise StoryloomError(
                f"A worker cannot see {setup.mark.parent}. "
                "It must be on storage that every machine mounts at the same path.",
                ResearchProblem.OUTPUT_NOT_SHARED,
            )
        self._setup = setup
        self._cache = ModelCache()
        device = choose_device(setup.device)
        self._defaults = self._runner.spec.defaults if setup.draws else None
        before = memory_in_use(device)
        self._scorer = Scorer(setup.scoring, device)
        self._scorer_bytes = max(0, memory_in_use(device) - before)
        self._load_error: StoryloomError | None = None

    def describe(self) -> dict[str, Any]:
        return {"defaults": self._defaults, "scoring": self._scorer.provenance}

    def run(self, job: Job) -> Outcome:
        """Reports a failed story in its outcome, but raises if the model itself cannot load."""
        warnings: list[Problem] = []
        with _one_thread(), warnings_to(warnings.append):
            try:
                if job.trained or job.is_outside:
                    outcome = self._without_project(job)
                else:
                    outcome = self._draw_and_score(job)
            except StoryloomError as error:
                if error is self._load_error:
                    raise
                outcome = Outcome(job.row, job.number, error=error.problem)
            except Exception as error:
                problem = Problem(f"{type(error).__name__}: {first_line(error)}.")
                outcome = Outcome(job.row, job.number, error=problem)
        return replace(outcome, warnings=tuple(warnings))

    def _draw_and_score(self, job: Job) -> Outcome:
        runner = self._runner
        request = DrawRequest.for_story(job.story, None, None, job.folder, job.flags)
        drawer = ProjectDrawer(runner, request)
        # The file is named by a hash of the inputs, so that a later run finds its pictures' cost.
        inputs = hashlib.sha256(repr(runner.fingerprint).encode())
        for shot in drawer.shots:
            inputs.update(shot.model_dump_json(exclude_defaults=True).encode())
        file = job.folder / f"cost-{inputs.hexdigest()[:8]}.json"

        def pick(project: Project) -> None:  # A story that was finished earlier keeps its picks.
            if job.best_of > 1 and (drawer.drawn or not file.exists()):
                self._picker.pick(project)

        recording_cost = partial(self._recording_cost, file)
        project = drawer.run(best_of=job.best_of, pick=pick, while_drawing=recording_cost)
        scores = self._scorer.score(shown_in(project))
        takes = [state.shown for state in project.scenes if state.shown]
        recipes = [take.recipe for take in takes if take.recipe]
        if any(take.is_own or take.parent for take in takes):
            warn(f"{job.folder} shows your own picture or a fix, which is what is scored.")
        retaken = job.best_of == 1 and any(recipe.shot.variation for recipe in recipes)
        if retaken or any(state.changes for state in project.scenes):
            warn(f"{job.folder} shows a retake or a stale locked take, which is what is scored.")
        if drawer.shots[0].is_draft and not all(recipe.shot.is_draft for recipe in recipes):
            raise StoryloomError(
                "Its pictures are finished ones, and not drafts.", ResearchProblem.DRAWN_DIFFERENTLY
            )
        choice = drawer.shots[0].method.plugin
        plugin = choice.info() if choice else None
        if any(recipe.plugin != plugin for recipe in recipes if recipe.plugin):
            raise StoryloomError(
                "Another version of this method drew its pictures.",
                ResearchProblem.DRAWN_DIFFERENTLY,
            )
        drawn_on = frozenset(
            _hardware(recipe.device, recipe.dtype, recipe.compile) for recipe in recipes
        )
        current = _hardware(runner.device.type, runner.dtype_name, runner.source.settings.compile)
        others = sorted(drawn_on - {current})
        if others:
            warn(f"Pictures drawn on {listed(others)} are kept.", ResearchProblem.DRAWN_DIFFERENTLY)
        if plugin:
            drawn_on |= {f"{plugin.package} {plugin.version}"}
        cost = dict(Cost.model_validate_json(file.read_bytes())) if file.exists() else {}
        return Outcome(job.row, job.number, scores, drawn_on=drawn_on, **cost)

    def _without_project(self, job: Job) -> Outcome:
        """Another tool's pictures, or a trained method's, which no recipe describes."""
        cost = {}
        drawn_on = frozenset[str]()
        if job.trained:
            self.__dict__.pop("_runner", None)  # it would keep a second model in memory
            runner = self._new_runner()
            story = job.story.with_flags(job.flags, 0)
            portraits = [
                runner.resolver.digests.digest(character.portrait)
                for character in story.characters.values()
                if character.portrait
            ]
            machine = (runner.device.type, runner.dtype_name)
            inputs = repr((runner.fingerprint, job.trained, story, portraits, machine))
            file = job.folder / f"cost-{hashlib.sha256(inputs.encode()).hexdigest()[:8]}.json"
            if not file.exists() or len(picture_files(job.folder)) != len(story.scenes):
                with measuring(len(story.scenes), runner.device, self._scorer_bytes) as measured:
                    images = job.trained.draw(story, runner)
                for earlier in (*job.folder.glob("cost-*.json"), *picture_files(job.folder)):
                    earlier.unlink()
                for number, image in enumerate(images, 1):
                    with atomic.writing(job.folder / f"{number:04}.png") as stream:
                        image.save(stream, "PNG")
                atomic.write(file, measured.result().model_dump_json().encode())
            cost = dict(Cost.model_validate_json(file.read_bytes()))
            drawn_on |= {_hardware(runner.device.type, runner.dtype_name, story.settings.compile)}
        # With this, `score` finds the prompts.
        words = job.story.model_dump_json(exclude_defaults=True, exclude={"settings"})
        atomic.write(job.folder / "story.json", words.encode())
        scores = self._scorer.score(as_drawn(job.folder, picture_files(job.folder), job.story))
        return Outcome(job.row, job.number, scores, drawn_on=drawn_on, **cost)

    @cached_property
    def _runner(self) -> LazyRunner:
        return self._new_runner()

    def _new_runner(self) -> LazyRunner:
        setup = self._setup
        return LazyRunner(setup.settings, setup.device, setup.dtype, cache=self._cache)

    @cached_property
    def _picker(self) -> BestOfPicker:
        return BestOfPicker(self._runner.device)

    @contextmanager
    def _recording_cost(self, file: Path, project: Project) -> Iterator[None]:
        """Writes what the drawing cost, unless it resumes a story and so has no fair cost."""
        recover_takes(project)
        if any(state.needs_drawing for state in project.scenes):
            try:
                _ = self._runner.renderer  # Loading the weights is not part of the cost.
            except StoryloomError as error:
                self._load_error = error
                raise
        count = len(project.scenes)
        resumes = any(map(project.fresh_takes, range(count)))
        with measuring(count, self._runner.device, self._scorer_bytes) as cost:
            yield
        if not resumes:
            atomic.write(file, cost.result().model_dump_json().encode())


def _hardware(device: str, dtype: str, compile: bool | None) -> str:
    if compile:
        return f"{device} in {dtype} (compiled)"
    return f"{device} in {dtype}"


@contextmanager
def _one_thread() -> Iterator[None]:
    """Limits torch to one thread, because the thread count changes rounding and so some pixels."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
