"""The jobs that the page can ask for. Each makes the calls that its command does."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from PIL.Image import Image

from storyloom.backends.backend import Options
from storyloom.drawing import previews
from storyloom.drawing.enlarging import enlarge_with_model
from storyloom.drawing.fixes import draw_fix
from storyloom.drawing.projects import draw_project, draw_retakes
from storyloom.drawing.runner import Runner
from storyloom.errors import counted
from storyloom.export.assembly import print_widths
from storyloom.export.project_sheets import refresh_sheet
from storyloom.files import atomic
from storyloom.project.editor import ProjectEditor
from storyloom.story import Settings, Story
from storyloom.story.paper import DPI
from storyloom.studio.jobs import Job
from storyloom.studio.looks import look_folder
from storyloom.studio.requests import Mend, Retake
from storyloom.studio.workspace import Workspace, picture_named

COMPARED_SCENES = 6
_LOOKS = 8


class Work:
    def __init__(self, workspace: Workspace, device: str | None, dtype: str | None) -> None:
        self._workspace = workspace
        self._options = Options(device, dtype)
        self._checker = lru_cache(1)(self._new_checker)

    def check(self) -> None:
        """Plans the story, which raises and warns as drawing would. It loads no weights."""
        manifest = self._workspace.manifest()
        story = manifest.effective_story
        # A story that has no model yet would be checked against one from the hub.
        if story.settings.model or manifest.model.requested is not None:
            self._checker(story.settings.model_dump_json(exclude={"seed", "method"})).plan(story)

    def draw(self, job: Job) -> str:
        with self._project(job) as (runner, project):
            count = len(draw_project(runner, runner.plan(project.story), project))
        return f"Drew {counted(count, 'picture')}." if count else "Nothing needed drawing."

    def retake(self, job: Job, task: Retake) -> str:
        with self._project(job) as (runner, project):
            which = picture_named(project, task.picture)
            draw_retakes(runner, project, which, task.takes, task.vary)
        return "Click the take to keep."

    def mend(self, job: Job, task: Mend, mask: Path | None) -> str:
        with self._project(job) as (runner, project):
            which = picture_named(project, task.picture)
            draw_fix(runner, project, which, task.take, task.prompt, mask)
        return "Mended. The picture as it was is among the takes."

    def enlarge(self, job: Job, page: str | None) -> str:
        with self._project(job) as (runner, project):
            widths = print_widths(project, page, DPI)
            enlarged, _ = enlarge_with_model(runner, project, widths, None)
        return f"Enlarged {enlarged}."

    def looks(self, job: Job, name: str) -> str:
        runner, story = self._runner(job)
        name = story.cast().find(name)
        folder = look_folder(self._workspace.folder, story, name)
        first = 1 + max((int(file.stem) for file in folder.glob("[0-9]*.png")), default=0)

        def keep(name: str, seed: int, image: Image) -> None:
            with atomic.writing(folder / f"{seed}.png", self._workspace.folder) as stream:
                image.save(stream, "PNG")
            folder.parent.touch()  # the page watches this folder's time

        previews.audition(runner, story, [name], range(first, first + _LOOKS), keep)
        return "Click the look to keep."

    def compare(
        self, job: Job, methods: Sequence[str], show: Callable[[str, list[Image]], None]
    ) -> str:
        runner, whole = self._runner(job)
        data = whole.model_dump()
        story = whole.parse(data | {"scenes": data["scenes"][:COMPARED_SCENES], "text_pages": ()})
        for method in methods:
            show(method, [image for image, _ in previews.comparison(runner, story, [method])])
        return "The story's own pictures are unchanged."

    @contextmanager
    def _project(self, job: Job) -> Iterator[tuple[Runner, ProjectEditor]]:
        workspace = self._workspace
        workspace.tie_pictures_to_ids()
        try:
            with workspace.lock, workspace.opened() as project, workspace.sharing(project):
                options = replace(self._options, note=job.say)
                model = project.manifest.model
                yield Runner.open(project.story.settings, options, model, job.progress), project
                refresh_sheet(project)
        finally:
            workspace.record_if_possible()

    def _runner(self, job: Job) -> tuple[Runner, Story]:
        manifest = self._workspace.manifest()
        story = manifest.effective_story
        options = replace(self._options, note=job.say)
        return Runner.open(story.settings, options, manifest.model, job.progress), story

    def _new_checker(self, settings: str) -> Runner:
        recorded = self._workspace.manifest().model
        return Runner.open(Settings.model_validate_json(settings), Options("cpu"), recorded)
