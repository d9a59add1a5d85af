"""Draw and score jobs, with the model and the metrics' models loaded once."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from operator import lt
from typing import Any

import torch

from storyloom import atomic
from storyloom.artist import Artist
from storyloom.bench.cost import Cost, measured, memory_in_use
from storyloom.bench.jobs import Job, Outcome, Setup
from storyloom.best_of import Chooser
from storyloom.conditioning.casting import takes_wanted
from storyloom.errors import StoryloomError, first_line, listed, warn, warnings_to
from storyloom.evaluate.pictures import shown_in
from storyloom.evaluate.scorer import Scorer
from storyloom.project.guard import check_usable
from storyloom.project.manifest import Manifest
from storyloom.project.pages import refresh_sheet
from storyloom.project.project import Project


class Worker:
    def __init__(self, setup: Setup) -> None:
        if not setup.mark.exists():
            raise StoryloomError(
                f"A worker cannot see {setup.mark.parent}. "
                "--out must be on storage that every machine mounts at the same path."
            )
        self._artist = Artist(setup.settings, setup.device, setup.dtype)
        device = self._artist.device
        before = memory_in_use(device)
        self._scorer = Scorer(setup.scoring, device)
        self._scorer_bytes = max(0, memory_in_use(device) - before)
        self._load_fault: StoryloomError | None = None

    def describe(self) -> dict[str, Any]:
        return {"defaults": self._artist.model.defaults, "scoring": self._scorer.provenance}

    def run(self, job: Job) -> Outcome:
        """A story that fails is an outcome. A model that cannot load is raised: all would fail."""
        warnings: list[str] = []
        with _one_thread(), warnings_to(warnings.append):
            try:
                outcome = self._draw_and_score(job)
            except Exception as error:
                if error is self._load_fault:
                    raise
                ours = isinstance(error, StoryloomError)
                why = str(error) if ours else f"{type(error).__name__}: {first_line(error)}."
                outcome = Outcome(job.row, job.number, error=why)
        return replace(outcome, warnings=tuple(warnings))

    def _draw_and_score(self, job: Job) -> Outcome:
        artist = self._artist
        shots = artist.plan(job.story.with_settings(job.story.settings.under(job.flags)))
        check_usable(job.folder, None)
        # Named by what was drawn, so that a later run finds the cost of the pictures it keeps.
        drawn = hashlib.sha256(repr(artist.fingerprint).encode())
        for shot in shots:
            drawn.update(shot.model_dump_json(exclude_defaults=True).encode())
        file = job.folder / f"cost-{drawn.hexdigest()[:8]}.json"
        wanted = Manifest(story=job.story, flags=job.flags, model=artist.model)
        with Project.drawing(job.folder, wanted, None) as project:
            project.recover()
            have = [len(project.fresh_takes(index)) for index in range(len(shots))]

            def work() -> None:
                artist.draw(project, shots, job.best_of)
                if job.best_of > 1:
                    self._chooser.pick(project)

            if any(map(lt, have, takes_wanted(job.story, job.best_of))) or not file.exists():
                self._load()
                spent = measured(work, len(shots), artist.device, self._scorer_bytes)
                if not any(have):  # a story that was stopped midway has no fair cost
                    atomic.write(file, spent.model_dump_json().encode())
                refresh_sheet(project)
            scores = self._scorer.score(shown_in(project))
        recipes = [state.shown.recipe for state in project.scenes if state.shown]
        retaken = job.best_of == 1 and any(recipe.shot.variation for recipe in recipes)
        if retaken or any(s.changes for s in project.scenes):
            warn(f"{job.folder} shows a retake or a stale locked take, which is what is scored.")
        if shots[0].is_draft and not all(recipe.shot.is_draft for recipe in recipes):
            raise StoryloomError("Its pictures are finished ones. For drafts, use a new --out.")
        drawn_on = frozenset(_hardware(own.device, own.dtype, own.compile) for own in recipes)
        here = _hardware(artist.device.type, artist.dtype_name, artist.source.settings.compile)
        if others := drawn_on - {here}:
            warn(
                f"Pictures drawn on {listed(sorted(others))} are kept. To redraw, use a new --out."
            )
        cost = dict(Cost.model_validate_json(file.read_bytes())) if file.exists() else {}
        return Outcome(job.row, job.number, scores, drawn_on=drawn_on, **cost)

    @cached_property
    def _chooser(self) -> Chooser:
        return Chooser(self._artist.device)

    def _load(self) -> None:
        try:
            _ = self._artist.backbone
        except StoryloomError as error:
            self._load_fault = error
            raise


def _hardware(device: str, dtype: str, compile: bool | None) -> str:
    return f"{device} in {dtype}" + " (compiled)" * bool(compile)


@contextmanager
def _one_thread() -> Iterator[None]:
    """The number of threads changes torch's rounding, and so a pixel here and there."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
