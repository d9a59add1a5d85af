"""The requests with which the page reads and changes the story, and starts jobs."""

from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Request
from pydantic import Field

from storyloom.errors import StoryloomError
from storyloom.files.pictures import open_in_srgb
from storyloom.planning.ids import PictureId
from storyloom.project.editor import ProjectEditor
from storyloom.story.editing import cast_edits
from storyloom.studio import requests, starting, uploads
from storyloom.studio.exports import ExportChoices, exported
from storyloom.studio.jobs import Report
from storyloom.studio.looks import look_folder
from storyloom.studio.scratch import Scratch
from storyloom.studio.session import Session


def api(session: Session) -> APIRouter:
    router = APIRouter(prefix="/api")
    router.include_router(_story_routes(session))
    router.include_router(_picture_routes(session))
    router.include_router(_job_routes(session))
    router.include_router(_export_routes(session))
    return router


def _story_routes(session: Session) -> APIRouter:
    """An answer that holds the story has no model, since pydantic cannot write half an emoji."""
    router = APIRouter()
    workspace = session.workspace

    @router.get("/state", response_model=None)
    def state(version: str = "", revision: str = "") -> Any:
        if version:  # the first page does not wait for what the check imports
            session.check_soon()
        return session.state(version, revision)

    @router.get("/machine")
    def machine() -> Any:
        return session.machine()

    @router.put("/story", response_model=None)
    def save(save: requests.Save) -> Any:
        with workspace.lock:
            with workspace.editing() as text:
                text.save(save.base, save.document)
            return session.story_state()

    @router.post("/conflicts/{key}")
    def settle(key: str, settlement: requests.Settlement) -> None:
        with workspace.editing() as text:
            text.settle(key, settlement.takes_other)

    @router.delete("/flags/{name}")
    def drop_flag(name: Literal["model", "method", "draft", "fast", "size"]) -> None:
        workspace.drop_flag(name)

    @router.post("/cast", response_model=None)
    def edit_cast(edit: requests.CastEdit) -> Any:
        new = " ".join((edit.new or "").split())
        series = workspace.text.series_of(edit.document)
        if edit.old is None:
            return cast_edits.added(edit.document, edit.section, new, series)
        if edit.old not in edit.document[edit.section]:
            raise StoryloomError("That has left the story.")
        if edit.new is None:
            return cast_edits.removed(edit.document, edit.section, edit.old, series)
        return cast_edits.renamed(edit.document, edit.section, edit.old, new, series)

    @router.post("/example")
    def example() -> None:
        starting.start_from_example(workspace)

    @router.post("/import")
    def import_(
        file: Annotated[Path, _received(session.scratch, "manuscript")],
        pages: Annotated[int | None, Field(ge=1)] = None,
    ) -> Any:
        return starting.start_from_file(workspace, file, pages)

    @router.post("/swap-import")
    def swap_import() -> None:
        starting.swap_import_records(workspace)

    return router


def _picture_routes(session: Session) -> APIRouter:
    router = APIRouter()
    workspace = session.workspace

    @router.post("/choose")
    def choose(choice: requests.Choice) -> None:
        def change(project: ProjectEditor, which: PictureId) -> None:
            shown = project.states[which].shown
            if choice.locked is False:
                project.unlock(which)
            if choice.take is None:
                return
            if choice.locked:
                project.lock(which, choice.take)
            # Unlocking names the take on the screen, which must not make it a pick.
            elif choice.locked is None or (shown and shown.number != choice.take):
                project.pick(which, choice.take)

        workspace.change(choice.picture, change)

    @router.post("/release")
    def release() -> None:
        with workspace.lock, workspace.opened() as project:
            for key, slot in project.spare_slots().items():
                if slot.unplaced:
                    project.release(key)
            project.save()

    @router.post("/own-picture")
    def own_picture(
        file: Annotated[Path, _received(session.scratch, "picture")], picture: str
    ) -> None:
        image = open_in_srgb(file)
        workspace.change(picture, lambda project, which: project.add_own(which, image))

    def keep_for_story(file: Path) -> str:
        """Returns the path by which the story file names it."""
        kept = uploads.keep_picture(file, workspace.folder)
        if workspace.text.file.parent == workspace.folder:
            kept = kept.relative_to(workspace.folder)
        return kept.as_posix()

    @router.post("/picture")
    def picture(file: Annotated[Path, _received(session.scratch, "picture")]) -> str:
        return keep_for_story(file)

    @router.post("/look")
    def look(chosen: requests.KeptLook) -> str:
        story = workspace.manifest().effective_story
        folder = look_folder(workspace.folder, story, story.cast().find(chosen.name))
        file = (folder / f"{chosen.number}.png").resolve()
        if not file.is_relative_to(workspace.folder) or not file.is_file():
            raise StoryloomError("That look is no longer here.")
        return keep_for_story(file)

    @router.post("/mask")
    def mask(file: Annotated[Path, _received(session.scratch, "picture")]) -> str:
        return session.scratch.key_of(file)

    return router


def _job_routes(session: Session) -> APIRouter:
    """Each request that starts a job returns the job's number."""
    router = APIRouter()

    @router.post("/jobs/draw")
    def draw() -> int:
        return session.submit(lambda work, job: work.draw(job)).number

    @router.post("/jobs/retake")
    def retake(task: requests.Retake) -> int:
        return session.submit(lambda work, job: work.retake(job, task)).number

    @router.post("/jobs/mend")
    def mend(task: requests.Mend) -> int:
        mask = session.scratch.upload(task.mask) if task.mask else None
        return session.submit(lambda work, job: work.mend(job, task, mask)).number

    @router.post("/jobs/enlarge")
    def enlarge(task: requests.Enlarge) -> int:
        return session.submit(lambda work, job: work.enlarge(job, task.page)).number

    @router.post("/jobs/looks")
    def looks(task: requests.Looks) -> int:
        return session.submit(lambda work, job: work.looks(job, task.name)).number

    @router.post("/jobs/compare")
    def compare(task: requests.Compare) -> int:
        session.comparison = {}
        show = session.show_compared
        return session.submit(lambda work, job: work.compare(job, task.methods, show)).number

    @router.post("/jobs/{number}/answer")
    def answer(number: int, given: requests.Answer) -> None:
        session.queue.answer(number, given.agrees)

    @router.post("/cancel")
    def cancel() -> None:
        session.queue.cancel()

    return router


def _export_routes(session: Session) -> APIRouter:
    router = APIRouter()

    @router.post("/font")
    def font(file: Annotated[Path, _received(session.scratch, "font")]) -> str:
        return session.scratch.key_of(file)

    @router.post("/profile")
    def profile(file: Annotated[Path, _received(session.scratch, "profile")]) -> str:
        return session.scratch.key_of(file)

    @router.post("/export")
    def export(choices: ExportChoices) -> Any:
        report = Report()
        with report.listening():
            project = session.workspace.view(session.workspace.manifest())
            result = exported(project, choices, session.scratch, report.warnings)
        report.raise_any_error()
        return result

    return router


def _received(scratch: Scratch, kind: str) -> Any:
    """A parameter that is given the request's body, as a file."""

    async def file(request: Request, name: str = "") -> Path:
        return scratch.add_upload(name, await uploads.body_within_limit(request, kind))

    return Depends(file)
