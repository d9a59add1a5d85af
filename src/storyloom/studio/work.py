"""The jobs that the page can ask for. Each makes the calls that its command does.

Importing this imports torch.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from PIL.Image import Image

from storyloom.backends.diffusers.enlargers import DEFAULT_STRENGTH, ModelEnlarger
from storyloom.drawing import previews
from storyloom.drawing.enlarging import enlarge_pictures
from storyloom.drawing.fixes import draw_fix
from storyloom.drawing.projects import ProjectDrawer, draw_retakes
from storyloom.drawing.runner import LazyRunner, ModelCache
from storyloom.errors import StoryloomError, counted
from storyloom.export.printers import DPI
from storyloom.files import atomic
from storyloom.project.project import Project
from storyloom.project.request import DrawRequest
from storyloom.story import Settings
from storyloom.studio.jobs import Job
from storyloom.studio.looks import look_folder
from storyloom.studio.requests import Mend, Retake
from storyloom.studio.workspace import Workspace, picture_named

COMPARED_SCENES = 6
_LOOKS = 8


class Work:
    def __init__(self, workspace: Workspace, device: str | None, dtype: str | None) -> None:
        self._workspace = workspace
        self._machine = (device, dtype)
        self._cache = ModelCache()
        self._checker = lru_cache(1)(self._new_checker)

    def check(self) -> None:
        """Plans the story, which raises and warns as drawing would. It loads no weights."""
        story = self._workspace.request().effective_story
        self._checker(story.settings.model_dump_json(exclude={"seed", "method"})).plan(story)

    def start_project(self, job: Job) -> str:
        self._workspace.record(self._runner(job)[0].model_info)
        return ""

    def draw(self, job: Job) -> str:
        drawer = ProjectDrawer(*self._runner(job))
        workspace = self._workspace
        try:
            with workspace.lock:
                drawer.run(while_drawing=workspace.sharing)
        finally:
            with suppress(StoryloomError):
                workspace.record()
        count = len(drawer.drawn)
        return f"Drew {counted(count, 'picture')}." if count else "Nothing needed drawing."

    def retake(self, job: Job, task: Retake) -> str:
        with self._project(job) as (runner, project):
            draw_retakes(
                runner, project, picture_named(project, task.picture), task.takes, task.vary
            )
        return "Click the take to keep."

    def mend(self, job: Job, task: Mend, mask: Path | None) -> str:
        with self._project(job) as (runner, project):
            which = picture_named(project, task.picture)
            shown = project.state(which).shown
            if shown is None or shown.number != task.take:
                raise StoryloomError("Another take is shown now, so nothing was mended. Try again.")
            draw_fix(runner, project, which, task.prompt, mask)
        return "Mended. The picture as it was is among the takes."

    def enlarge(self, job: Job, page: str | None) -> str:
        with self._project(job) as (runner, project):
            enlarger = ModelEnlarger(runner, project.story, DEFAULT_STRENGTH)
            enlarged, _ = enlarge_pictures(project, enlarger, (), page, DPI, job.progress)
        return f"Enlarged {enlarged}."

    def looks(self, job: Job, name: str) -> str:
        runner, request = self._runner(job)
        story = request.effective_story
        name = story.cast().find(name)
        folder = look_folder(self._workspace.folder, story, name)
        first = 1 + max((int(file.stem) for file in folder.glob("[0-9]*.png")), default=0)
        seeds = range(first, first + _LOOKS)
        auditions = previews.audition(runner, story, [name], seeds)
        for seed, (image, _) in zip(seeds, auditions, strict=True):
            _save(image, folder / f"{seed}.png")
            folder.parent.touch()  # the page watches this folder's time
        return "Click the look to keep."

    def compare(
        self, job: Job, methods: Sequence[str], show: Callable[[str, list[Image]], None]
    ) -> str:
        runner, request = self._runner(job)
        whole = request.effective_story
        data = whole.model_dump()
        story = whole.parse(data | {"scenes": data["scenes"][:COMPARED_SCENES], "text_pages": ()})
        for method in methods:
            show(method, [image for image, _ in previews.comparison(runner, story, [method])])
        return "The story's own pictures are unchanged."

    @contextmanager
    def _project(self, job: Job) -> Iterator[tuple[LazyRunner, Project]]:
        workspace = self._workspace
        runner, _ = self._runner(job)
        try:
            with workspace.lock, workspace.opened() as project, workspace.sharing(project):
                yield runner, project
        finally:
            with suppress(StoryloomError):
                workspace.record()

    def _runner(self, job: Job) -> tuple[LazyRunner, DrawRequest]:
        self._workspace.tie_pictures_to_ids()
        request = self._workspace.request()
        settings, recorded = request.effective_story.settings, request.recorded_model
        return LazyRunner(
            settings, *self._machine, recorded, job.say, job.progress, self._cache
        ), request

    def _new_checker(self, settings: str) -> LazyRunner:
        recorded = self._workspace.request().recorded_model
        return LazyRunner(Settings.model_validate_json(settings), "cpu", None, recorded)


def _save(image: Image, file: Path) -> None:
    with atomic.writing(file) as stream:
        image.save(stream, "PNG")
