"""Tells `draw_story` what a project lacks, and keeps what is drawn as takes."""

from collections.abc import Iterable, Mapping, Sequence

from storyloom.backends.backend import Drawn
from storyloom.drawing.faces import earlier_take, made_from
from storyloom.drawing.runner import Runner
from storyloom.drawing.stories import Job
from storyloom.files.pictures import open_picture
from storyloom.planning.found_words import FoundWords
from storyloom.planning.groups import takes_wanted
from storyloom.planning.ids import PictureId, PortraitId, SceneId
from storyloom.planning.portraits import InputPicture, Portrait, open_given
from storyloom.project.editor import ProjectEditor
from storyloom.project.recipe import Recipe, TakeRecord
from storyloom.project.take import encode


class ProjectStore:
    def __init__(
        self,
        runner: Runner,
        project: ProjectEditor,
        best_of: int = 1,
        keeps_faces: bool | None = None,
    ) -> None:
        """Each scene gets `best_of` takes. `keeps_faces` is as for `earlier_take`."""
        self.drawn: list[PictureId] = []
        """The picture of each new take."""
        self._runner = runner
        self._project = project
        self._takes_wanted = takes_wanted(project.story, best_of)
        self._keeps_faces = keeps_faces

    def still_to_draw(self, wanted: Job, has_new_portrait: bool = False) -> Sequence[Job]:
        which = wanted.which
        state = self._project.states[which]
        is_held = state.locked or (state.shown is not None and state.shown.is_own)
        is_outdated = state.needs_drawing or (has_new_portrait and not is_held)
        jobs = [self.keeping_face(wanted)] if is_outdated else []
        if isinstance(which, SceneId) and (is_outdated or not state.is_settled):
            have = 1 if is_outdated else len(state.fresh_takes)
            first = self._project.next_take(which) + len(jobs)
            for number in range(first, first + self._takes_wanted[which.index] - have):
                jobs.append(wanted.varied(number, 1))
        return jobs

    def keeping_face(self, job: Job) -> Job:
        """The job, or one that makes its portrait from an earlier take."""
        if not isinstance(job.which, PortraitId):
            return job
        take = earlier_take(self._project, job.which, self._keeps_faces)
        if take is None:
            return job
        plan = self._project.plan
        portrait = made_from(plan.portraits[job.which], take)
        shot = self._runner.backend.prepare_fix(plan.strategy.portrait_shot(portrait))
        return Job(job.which, shot, plan.strategy.portrait_sources(portrait), take.number)

    def portrait(self, which: PortraitId) -> InputPicture:
        return InputPicture.of(open_picture(self._project.shown(which).file))

    def given(self, portraits: Iterable[Portrait]) -> dict[PortraitId, InputPicture]:
        pictures = open_given(portraits)
        for which in pictures:
            mended = self._project.mended(which)
            if mended:
                pictures[which] = InputPicture.of(open_picture(mended.file))
        return pictures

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
            made_from=job.made_from,
            details=drawn.details,
        )
        png = encode(drawn.image, TakeRecord(recipe=recipe), drawn.parameters, drawn.png)
        project.thumbnails.note(project.add(job.which, png), drawn.image)
        self.drawn.append(job.which)
