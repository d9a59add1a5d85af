"""Makes a folder's first story, or updates an imported one."""

from dataclasses import replace
from pathlib import Path

from storyloom.errors import StoryloomError, counted
from storyloom.files import atomic
from storyloom.importing.importer import import_file
from storyloom.importing.report import Report, change_sentence
from storyloom.importing.revisions.record import record_of
from storyloom.story import STARTER, Story
from storyloom.story.editing.problems import EditingProblem
from storyloom.story.editing.story_yaml import Data, as_written, yaml_text
from storyloom.story.readers.collections import choose_story
from storyloom.story.readers.formats import read_document, read_text
from storyloom.studio.messages import scene_name, text_of
from storyloom.studio.workspace import Workspace

_EARLIER_RECORD = ".storyloom-earlier-import"


def swap_import_records(workspace: Workspace) -> None:
    """Goes with undoing or redoing an import, so that the same file can be imported again."""
    with workspace.lock:
        record = record_of(workspace.text.file)
        earlier = workspace.folder / _EARLIER_RECORD
        newer_content = record.read_bytes()
        atomic.write(record, earlier.read_bytes())
        atomic.write(earlier, newer_content, workspace.folder)


def start_from_example(workspace: Workspace) -> None:
    with workspace.lock:
        atomic.write(_new_file(workspace), STARTER.read_bytes())


def start_from_file(workspace: Workspace, file: Path, pages: int | None) -> list[str]:
    """Returns what the import has to say."""
    ending = file.suffix.lower()
    with workspace.lock:
        if ending not in (".yaml", ".yml", ".json"):
            return _import(workspace, file, pages)
        # The file's relative paths, such as its series, will start from the project's folder.
        document = choose_story(read_document(file), None)
        story = Story.of_document(replace(document, path=workspace.folder / file.name))
        text = yaml_text(as_written(story)) if ending == ".json" else read_text(file)
        atomic.write(_new_file(workspace), text.encode())
        return []


def _import(workspace: Workspace, file: Path, pages: int | None) -> list[str]:
    record = record_of(workspace.text.file)
    if record.exists():
        earlier_content = record.read_bytes()
        report = import_file(file, workspace.text.file, pages=pages)
        atomic.write(workspace.folder / _EARLIER_RECORD, earlier_content, workspace.folder)
    else:
        report = import_file(file, _new_file(workspace), pages=pages)
    if report.update:
        workspace.text.add_conflicts(report.update.conflicts)
    return _lines(report, workspace.text.document)


def _lines(report: Report, story: Data) -> list[str]:
    lines = []
    if report.update:
        for change in report.update.changes:
            sentence = change_sentence(change, lambda scene_id: scene_name(story, scene_id))
            lines.append(f"Changed: {sentence}")
        if not report.update.changes:
            lines.append("Changed: Nothing.")
        if report.update.conflicts:
            edits = counted(len(report.update.conflicts), "edit")
            lines.append(f"Kept: {edits} of yours. Choose at the top of the page.")
    lines += report.guesses
    lines += [f"Left out: {sentence}" for sentence in report.left_out]
    for problem in report.left_to_fill_in:
        if problem.kind != EditingProblem.NO_STYLE:  # its box is at the top of the page
            lines.append(f"To fill in: {text_of(problem)}")
    return lines


def _new_file(workspace: Workspace) -> Path:
    if workspace.text.document["scenes"]:
        raise StoryloomError("This folder has a story already. Open the studio on a new folder.")
    return workspace.text.file
